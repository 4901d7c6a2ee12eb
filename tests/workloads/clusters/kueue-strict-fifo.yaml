- workload: ml/Job/gpt-pretrain
  stage: Queue
  cause: QuotaInUse
  outlook: Unknown
  ready: 0/2
  held: 2
  incident: queue/research
  first: Wait
  says:
  - 'needs 8 nvidia.com/gpu, queue has 4 unused'
- workload: ml/Job/llama-eval
  stage: Queue
  cause: BehindOthers
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: queue/research
  first: Wait
  says:
  - 'in line behind Job gpt-pretrain'
