- workload: ml/Job/llama-eval
  stage: Queue
  cause: TopologyUnmet
  outlook: NeedsChange
  ready: 0/3
  held: 3
  first: RelaxConstraint
  says:
  - 'the topology holds 2 of 3 pods'
