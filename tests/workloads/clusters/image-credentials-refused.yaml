- workload: payments/Deployment/charger
  stage: Startup
  cause: ImageUnavailable
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: registry-login/registry.test
  first: FixImage
  says:
  - 'registry.test does not authorize the pull'
