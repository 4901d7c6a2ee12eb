- workload: telemetry/DaemonSet/collector
  stage: Startup
  cause: SandboxFailed
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: network-plugin
  first: FixNetwork
  says:
  - 'the network plugin is not set up'
