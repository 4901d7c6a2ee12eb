- workload: ml/Pod/notebook
  stage: Queue
  cause: QuotaInUse
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: queue/research
  first: Wait
  says:
  - 'needs 2 nvidia.com/gpu, queue has 1 unused'
