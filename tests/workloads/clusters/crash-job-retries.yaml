- workload: etl/Job/import
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: ReadLogs
  says:
  - 'code 1'
  - '5 pods have failed in a row'
  never:
  - '--previous'
