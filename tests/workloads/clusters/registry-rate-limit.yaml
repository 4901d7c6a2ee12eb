- workload: ci/Deployment/builder
  stage: Startup
  cause: ImageUnavailable
  outlook: Unknown
  ready: 0/2
  held: 2
  incident: registry/docker.io
  first: FixImage
  says:
  - 'docker.io limits the rate of pulls'
- workload: ci/Deployment/tester
  stage: Startup
  cause: ImageUnavailable
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: registry/docker.io
  first: FixImage
  says:
  - 'docker.io limits the rate of pulls'
