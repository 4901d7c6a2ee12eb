- workload: ml/Job/gpt-pretrain
  stage: Scheduling
  cause: GangDoesNotFit
  outlook: NeedsCapacity
  ready: 0/5
  held: 5
