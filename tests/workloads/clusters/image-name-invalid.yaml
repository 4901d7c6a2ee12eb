- workload: mail/Deployment/sender
  stage: Startup
  cause: ImageUnavailable
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixImage
  says:
  - 'image name is not valid'
