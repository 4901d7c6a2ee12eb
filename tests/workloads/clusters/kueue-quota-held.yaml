- workload: ml/Job/llama-eval
  stage: Queue
  cause: QuotaInUse
  outlook: Unknown
  ready: 0/2
  held: 2
  incident: queue/research
  first: Wait
  says:
  - 'needs 4 nvidia.com/gpu, queue has 2 unused'
