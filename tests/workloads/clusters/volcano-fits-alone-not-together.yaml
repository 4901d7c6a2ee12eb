- workload: hpc/Job/cfd-solver
  stage: Scheduling
  cause: GangDoesNotFit
  outlook: NeedsCapacity
  ready: 0/6
  held: 6
