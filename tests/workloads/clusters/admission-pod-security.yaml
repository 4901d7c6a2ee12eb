- workload: tenant-7/Deployment/blog
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/2
  held: 2
  first: FixManifest
  says:
  - 'Pod Security level restricted refuses the pods'
