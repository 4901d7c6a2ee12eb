- workload: search/Deployment/indexer
  stage: Startup
  cause: NodeUnresponsive
  outlook: Unknown
  ready: 0/2
  held: 2
  incident: node-down/node-2
  first: RepairNode
  says:
  - 'node node-2 is silent'
  - 'kubectl -n search delete pod indexer-6f7bcb4bc9-drc8l indexer-6f7bcb4bc9-dx2fq --wait=false'
