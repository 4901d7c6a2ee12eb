- workload: gateway/Deployment/edge
  stage: Startup
  cause: ImageUnavailable
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixImage
  says:
  - 'image tools:2.1 does not exist'
