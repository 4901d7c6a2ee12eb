- workload: docs/Deployment/wiki
  stage: Startup
  cause: VolumeMountFailed
  outlook: NeedsChange
  ready: 1/1
  held: 1
  first: ChangeRollout
  says:
  - 'the rollout waits for its own volume'
  - 'kubectl -n docs patch deployment wiki --type merge -p ''{"spec":{"strategy":{"rollingUpdate":null,"type":"Recreate"}}}'''
