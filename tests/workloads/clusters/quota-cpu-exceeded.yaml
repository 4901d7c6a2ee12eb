- workload: team-a/Deployment/worker
  stage: Creation
  cause: ResourceQuotaExceeded
  outlook: NeedsChange
  ready: 2/4
  held: 2
  incident: quota/team-a/compute
  first: RaiseQuota
  says:
  - 'quota compute needs 800m requests.cpu, has 500m'
  - 'kubectl -n team-a patch resourcequota compute --type merge -p ''{"spec":{"hard":{"requests.cpu":"800m"}}}'''
