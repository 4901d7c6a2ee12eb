- workload: orders/Deployment/api
  stage: Startup
  cause: InitNotFinished
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: ReadLogs
  says:
  - 'init container migrate keeps failing with exit code 3'
  - 'kubectl -n orders logs api-69fb5f76db-x4djv --container=migrate'
