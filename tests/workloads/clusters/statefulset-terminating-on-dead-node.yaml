- workload: ledger/StatefulSet/postgres
  stage: Creation
  cause: PredecessorStuck
  outlook: NeedsChange
  ready: 1/2
  held: 1
  incident: node-down/node-2
  first: RepairNode
  says:
  - 'postgres-0 is stuck terminating'
