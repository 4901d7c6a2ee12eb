- workload: ml/Job/llama-eval
  stage: Queue
  cause: QuotaInUse
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: queue/research
  first: Wait
  says:
  - 'needs 4 nvidia.com/gpu, queue has 2 unused'
