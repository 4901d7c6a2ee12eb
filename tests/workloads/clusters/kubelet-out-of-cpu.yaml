- workload: render/Deployment/preview
  stage: Startup
  cause: RejectedByKubelet
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixSelector
  says:
  - 'node node-6 rejects it: OutOfcpu'
