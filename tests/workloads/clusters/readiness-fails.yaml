- workload: catalog/Deployment/web
  stage: Running
  cause: NotReady
  outlook: Unknown
  ready: 0/1
  held: 1
  first: ReadLogs
  says:
  - 'fails its readiness probe'
  - '404'
