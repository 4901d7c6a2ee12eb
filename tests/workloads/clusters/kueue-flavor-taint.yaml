- workload: ml/Job/llama-eval
  stage: Queue
  cause: NoFlavorFits
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: AddToleration
  says:
  - 'no flavor of its queue suits it'
