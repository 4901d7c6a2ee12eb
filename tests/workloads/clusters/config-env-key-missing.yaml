- workload: billing/Deployment/invoicer
  stage: Startup
  cause: ContainerConfigInvalid
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixConfiguration
  says:
  - 'ConfigMap invoicer-settings has no key DATABASE_URL'
