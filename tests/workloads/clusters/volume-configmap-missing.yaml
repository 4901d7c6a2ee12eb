- workload: catalog/Deployment/browse
  stage: Startup
  cause: VolumeMountFailed
  outlook: NeedsChange
  ready: 0/2
  held: 2
  first: FixConfiguration
  says:
  - 'ConfigMap browse-settings does not exist'
