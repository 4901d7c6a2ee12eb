- workload: batch/CronJob/crunch
  stage: Scheduling
  cause: NodesFull
  outlook: NeedsCapacity
  ready: 0/4
  held: 2
  incident: pool-full/general
  never:
  - 'stuck'
  - 'delete job'
