- workload: ml/Job/ddp-train
  stage: Scheduling
  cause: GangIncomplete
  outlook: NeedsChange
  ready: 0/3
  held: 3
