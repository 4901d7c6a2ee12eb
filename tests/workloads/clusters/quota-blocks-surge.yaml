- workload: team-c/Deployment/api
  stage: Creation
  cause: ResourceQuotaExceeded
  outlook: NeedsChange
  ready: 2/2
  held: 1
  incident: quota/team-c/budget
  first: RaiseQuota
  says:
  - 'quota budget needs 1536Mi requests.memory, has 1Gi'
  - 'kubectl -n team-c patch resourcequota budget --type merge -p ''{"spec":{"hard":{"requests.memory":"1536Mi"}}}'''
  - 'kubectl -n team-c patch deployment api --type merge -p ''{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}'''
