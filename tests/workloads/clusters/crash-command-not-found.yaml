- workload: billing/Deployment/worker
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixConfiguration
  says:
  - 'its command /app/server is not in the image'
  never:
  - 'ReadLogs'
