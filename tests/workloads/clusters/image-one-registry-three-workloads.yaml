- workload: store/DaemonSet/metrics
  stage: Startup
  cause: ImageUnavailable
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: registry/old-registry.test:5000
  first: FixNetwork
  says:
  - 'old-registry.test:5000 cannot be reached, or is down'
- workload: store/Deployment/front
  stage: Startup
  cause: ImageUnavailable
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: registry/old-registry.test:5000
  first: FixNetwork
  says:
  - 'old-registry.test:5000 cannot be reached, or is down'
- workload: store/StatefulSet/cache
  stage: Startup
  cause: ImageUnavailable
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: registry/old-registry.test:5000
  first: FixNetwork
  says:
  - 'old-registry.test:5000 cannot be reached, or is down'
