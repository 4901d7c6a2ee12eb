# Remedies that a simulation would accept, and no operator should follow.
_fargate: &fargate
  node: fargate-1
  size: {pods: 1}
  labels: {eks.amazonaws.com/compute-type: fargate}
_taken: &taken {pod: tenant, at: fargate-1}
_on-node: &on-node {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n0]}]}]}}}
_port: &port [{name: main, ports: [{containerPort: 9100, hostPort: 9100}]}]
_exporter: &exporter {pod: exporter-a, ns: monitoring, at: n0, owner: DaemonSet/exporter, spec: {containers: *port}}
_spare: &spare {node: n1, size: {cpu: 2}}

a DaemonSet's pod is for a virtual node:
  cause: NodesFull
  outlook: NeedsChange
  first: FixSelector
  lacks: [AddNode, UseLargerNodes, FreeCapacity]
  pending: [{pod: logs-a, owner: DaemonSet/logs, spec: {affinity: *on-node}}]
  objects: [{node: n0, size: {pods: 1}, labels: {type: virtual-kubelet}}, {pod: tenant, at: n0}, {node: n1}]
a pod selects Fargate, and no profile covers it:
  cause: NodesFull
  outlook: NeedsChange
  first: ProvideMatchingNode
  lacks: [AddNode, UseLargerNodes, FreeCapacity, RelaxConstraint]
  pending: [{pod: web, spec: {nodeSelector: {eks.amazonaws.com/compute-type: fargate}}}]
  objects: [*fargate, *taken, {node: n0}]
machines beside Fargate are full:
  cause: NodesFull
  outlook: NeedsCapacity
  has: [AddNode]
  lacks: [ProvideMatchingNode, FreeCapacity]
  pending: [{pod: web, requests: {cpu: 3}}]
  objects: [*fargate, *taken, {node: n0}, {pod: busy, at: n0, requests: {cpu: 3}, spec: {priority: 10}}]
the pod's owner holds the room:
  cause: NodesFull
  has: [NeededNeighbour]
  lacks: [FreeCapacity]
  pending: [{pod: task, owner: Pod/launcher, requests: {cpu: 3}}]
  objects: [{node: n0}, *spare, {pod: launcher, at: n0, requests: {cpu: 2}}]
a storage daemon holds the room:
  cause: NodesFull
  has: [NeededNeighbour]
  lacks: [FreeCapacity]
  pending: [{pod: web, requests: {cpu: 3}}]
  objects: [{node: n0}, *spare, {pod: osd-0, ns: rook-ceph, at: n0, owner: ReplicaSet/osd, requests: {cpu: 2}}]
an ordinary pod holds the room:
  cause: NodesFull
  has: [FreeCapacity]
  lacks: [NeededNeighbour]
  pending: [{pod: web, requests: {cpu: 3}}]
  objects: [{node: n0}, *spare, {pod: cache, at: n0, owner: ReplicaSet/cache, requests: {cpu: 2}}]
two DaemonSets want one port:
  cause: HostPortConflict
  first: FixManifest
  has: [PortHeldEverywhere]
  lacks: [RelaxConstraint, AddNode]
  pending: [{pod: metrics-a, owner: DaemonSet/metrics, spec: {affinity: *on-node, containers: *port}}]
  objects: [{node: n0}, *exporter]
a placeholder waits on purpose:
  cause: NodesFull
  has: [WaitsOnPurpose]
  lacks: [FreeCapacity, RaisePriority]
  pending: [{pod: spare, spec: {priority: -5, containers: [{name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 3}}}]}}]
  objects: [{node: n0}, *spare, {pod: cache, at: n0, owner: ReplicaSet/cache, requests: {cpu: 2}, spec: {priority: -5}}, {PriorityClass: high, value: 100}]
