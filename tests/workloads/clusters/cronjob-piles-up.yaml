- workload: ops/CronJob/sweeper
  stage: Startup
  cause: ImageUnavailable
  outlook: NeedsChange
  ready: 0/6
  held: 6
  first: FixImage
  says:
  - 'image housekeeping:4.1.7 does not exist'
  - 'kubectl -n ops delete job sweeper-29693330 sweeper-29693340 sweeper-29693350 sweeper-29693360 sweeper-29693370 sweeper-29693380'
