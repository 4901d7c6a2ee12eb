- workload: sessions/Deployment/store
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 0/1
  held: 1
  says:
  - 'its liveness probe fails'
  - 'connection refused'
  never:
  - 'memory'
