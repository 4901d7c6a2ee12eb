- workload: feeds/Deployment/poller
  stage: Startup
  cause: SandboxFailed
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: network-plugin
  first: FixNetwork
  says:
  - 'a network plugin is missing on the node'
