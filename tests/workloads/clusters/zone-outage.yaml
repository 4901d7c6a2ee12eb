- workload: default/Deployment/api
  stage: Scheduling
  cause: NodesUnhealthy
  outlook: NeedsCapacity
  ready: 4/6
  held: 2
  incident: zone-down/zone-b
- workload: default/Deployment/cache
  stage: Scheduling
  cause: PodAntiAffinityConflict
  outlook: NeedsChange
  ready: 2/3
  held: 1
  incident: zone-down/zone-b
- workload: default/StatefulSet/db
  stage: Creation
  cause: PredecessorStuck
  outlook: NeedsChange
  ready: 2/3
  held: 1
  incident: zone-down/zone-b
  first: RepairNode
  says:
  - 'db-2 is stuck terminating'
- workload: kube-system/DaemonSet/agent
  stage: Running
  cause: NodeUnresponsive
  outlook: Unknown
  ready: 2/3
  held: 1
  incident: zone-down/zone-b
