- workload: crawl/Deployment/fetcher
  stage: Startup
  cause: SandboxFailed
  outlook: NeedsChange
  ready: 2/3
  held: 1
  incident: addresses/node-3
  first: FixNetwork
  says:
  - 'no pod IP address is left'
