- workload: ml/Job/llama-eval
  stage: Queue
  cause: QueueMisconfigured
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: queue/reserch
  first: FixQueue
  says:
  - 'its ClusterQueue does not exist'
