- workload: ml/Job/resnet
  stage: Scheduling
  cause: GangIncomplete
  outlook: NeedsChange
  ready: 0/2
  held: 2
