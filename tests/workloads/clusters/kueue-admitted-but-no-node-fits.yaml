- workload: ml/Job/llama-eval
  stage: Scheduling
  cause: RequestTooLarge
  outlook: NeedsChange
  ready: 0/1
  held: 1
