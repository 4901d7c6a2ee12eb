- workload: web/Deployment/solo
  stage: Running
  cause: NodeUnresponsive
  outlook: Unknown
  ready: 0/1
  held: 1
  incident: node-down/general-b1
  first: RepairNode
  says:
  - 'Kubernetes replaces it at about 05:2'
