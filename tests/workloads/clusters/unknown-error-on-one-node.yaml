- workload: books/Deployment/report
  stage: Startup
  cause: ContainerConfigInvalid
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: node-fault/elm
  first: RepairNode
  says:
  - 'kubectl cordon elm'
  never:
  - 'RollBack'
  - 'FixConfiguration'
- workload: mail/Deployment/notify
  stage: Startup
  cause: ContainerConfigInvalid
  outlook: NeedsChange
  ready: 1/3
  held: 2
  incident: node-fault/elm
  first: RepairNode
  says:
  - 'kubectl cordon elm'
  never:
  - 'RollBack'
  - 'FixConfiguration'
- workload: shop/Deployment/orders
  stage: Startup
  cause: ContainerConfigInvalid
  outlook: NeedsChange
  ready: 2/3
  held: 1
  incident: node-fault/elm
  first: RepairNode
  says:
  - 'kubectl cordon elm'
  never:
  - 'RollBack'
  - 'FixConfiguration'
