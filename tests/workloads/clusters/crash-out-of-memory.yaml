- workload: reports/Deployment/builder
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixConfiguration
  says:
  - 'OOM-killed at its memory limit of 32Mi'
  never:
  - 'RollBack'
