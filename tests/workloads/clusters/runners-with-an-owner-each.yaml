- workload: default/EphemeralRunner/linux-runner-0
  stage: Scheduling
  cause: NodesFull
  outlook: NeedsCapacity
  ready: 0/30
  held: 30
  incident: pool-full/general
