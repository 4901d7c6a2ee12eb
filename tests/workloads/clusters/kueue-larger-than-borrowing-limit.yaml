- workload: ml/Job/llama-eval
  stage: Queue
  cause: QuotaTooSmall
  outlook: NeedsChange
  ready: 0/2
  held: 2
  first: RaiseQuota
  says:
  - 'needs 8 nvidia.com/gpu, queue allows 6'
