- workload: ml/Job/llama-eval
  stage: Queue
  cause: QueueMisconfigured
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixQueue
  says:
  - 'its queue does not select this namespace'
