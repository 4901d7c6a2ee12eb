- workload: team/Deployment/web
  stage: Creation
  cause: ResourceQuotaExceeded
  outlook: NeedsChange
  ready: 0/3
  held: 3
  incident: quota/team/objects
  first: RaiseQuota
  says:
  - 'count/replicasets.apps'
  - 'patch resourcequota objects'
