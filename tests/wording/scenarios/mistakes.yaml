# The likeliest mistake comes first.
_large: &large {node: n0, size: {cpu: 96}}
_control-plane: &control-plane
  node: n0
  labels: {node-role.kubernetes.io/control-plane: ""}
  spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}
_with-claim: &with-claim {pod: db, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
_bound: &bound {PersistentVolumeClaim: data, metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: pv-1}}
_local: &local
  PersistentVolume: pv-1
  spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n0]}]}]}}}

a missing m on large nodes:
  cause: RequestTooLarge
  first: LowerRequests
  has: [UnitSlip]
  lacks: [UseLargerNodes]
  pending: [{pod: web, requests: {cpu: 250}}]
  objects: [*large]
128 cores on large nodes are meant:
  cause: RequestTooLarge
  lacks: [UnitSlip]
  pending: [{pod: web, requests: {cpu: 128}}]
  objects: [*large]
16 cores on small nodes are meant:
  cause: RequestTooLarge
  lacks: [UnitSlip]
  pending: [{pod: web, requests: {cpu: 16}}]
  objects: [{node: n0, size: {cpu: 2}}]
an overhead has a capital M:
  cause: RequestTooLarge
  first: FixManifest
  lacks: [UseLargerNodes]
  pending: [{pod: web, spec: {runtimeClassName: kata, overhead: {cpu: 250M}}}]
  objects: [{node: n0}, {RuntimeClass: kata, overhead: {podFixed: {cpu: 250M}}}]
the pod limit binds on an idle node:
  cause: NodesFull
  first: FixConfiguration
  has: [PodLimitOnIdleNode]
  pending: [{pod: web}]
  objects: [{node: n0, size: {pods: 2}}, {pod: a, at: n0}, {pod: b, at: n0}]
the pod limit binds on a busy node:
  cause: NodesFull
  lacks: [PodLimitOnIdleNode]
  pending: [{pod: web}]
  objects: [{node: n0, size: {pods: 2}}, {pod: a, at: n0, requests: {cpu: 3}}, {pod: b, at: n0}]
an accelerator pool at zero is tainted, beside one that is not:
  cause: ResourceNotOffered
  autoscaler: NoGroupFits
  first: AddToleration
  lacks: [FixDevices]
  pending: [{pod: infer, requests: {aws.amazon.com/neuron: 1}}]
  objects:
  - {node: n0}
  - {NodePool: apps, status: {conditions: [{type: Ready, status: "True"}]}}
  - NodePool: inference
    spec: {template: {spec: {taints: [{key: aws.amazon.com/neuron, effect: NoSchedule}]}}}
    status: {conditions: [{type: Ready, status: "True"}]}
  - {event: FailedScheduling, about: Pod/infer, message: "Failed to schedule pod, no instance type has enough resources"}
a pod selects the control plane and does not tolerate it:
  cause: UntoleratedTaint
  first: AddToleration
  has: [MeantForSystemNodes]
  pending: [{pod: etcd-backup, spec: {nodeSelector: {node-role.kubernetes.io/control-plane: ""}}}]
  objects: [*control-plane, {node: n1}]
three control plane nodes and no worker:
  cause: UntoleratedTaint
  first: AddNode
  has: [AddToleration]
  lacks: [MeantForSystemNodes]
  pending: [{pod: web}]
  objects: [*control-plane, {<<: *control-plane, node: n1}, {<<: *control-plane, node: n2}]
the control plane is all that a selector leaves by chance:
  cause: UntoleratedTaint
  lacks: [AddToleration]
  pending: [{pod: web, spec: {nodeSelector: {disk: nvme}}}]
  objects: [{<<: *control-plane, labels: {disk: nvme}}, {node: n1}]
a local volume's node has another hostname label:
  cause: VolumeTopologyConflict
  has: [HostnameDiffers]
  lacks: [AddNode]
  pending: [*with-claim]
  objects: [{node: n0, labels: {kubernetes.io/hostname: n0.lan}}, *bound, *local]
a local volume's node is gone:
  cause: VolumeTopologyConflict
  lacks: [HostnameDiffers]
  pending: [*with-claim]
  objects: [{node: n1}, *bound, *local]
a restored claim is Lost by its UID:
  cause: VolumeClaimMissing
  first: FixStorage
  pending: [*with-claim]
  objects: [{node: n0}, {<<: *bound, status: {phase: Lost}}, {PersistentVolume: pv-1, spec: {claimRef: {namespace: shop, name: data, uid: before}}}]
