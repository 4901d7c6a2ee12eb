# After weeks of running, the Calico plugin on one worker is refused by the API server, as its token is no longer valid.
# calico-node is ready everywhere. On worker-2 the network plugin is unauthorized at the API server. Restart the calico-
# node pod there, which writes a new token; check the clock of that node.
- workload: billing/Deployment/invoices
  stage: Startup
  cause: SandboxFailed
  outlook: NeedsChange
  ready: 2/3
  held: 1
  incident: network-plugin
  first: FixNetwork
  says:
  - credential
  - network plugin
  - Restart
