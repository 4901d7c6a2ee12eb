- workload: ml/Job/llama-eval
  stage: Queue
  cause: QuotaTooSmall
  outlook: NeedsChange
  ready: 0/3
  held: 3
  first: RaiseQuota
  says:
  - 'needs 6 nvidia.com/gpu, queue allows 5'
