# Advice whose condition podfit checks in the input, each kind with a near miss.
_pod: &ledger {pod: ledger, spec: {volumes: [{name: books, persistentVolumeClaim: {claimName: books}}]}}
_completed: &completed {annotations: {pv.kubernetes.io/bind-completed: "yes"}}
_bound: &bound {PersistentVolumeClaim: books, metadata: *completed, spec: {volumeName: disk-1, storageClassName: block}}
_wanted: &wanted {storageClassName: block, accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}
_unbound: &unbound {PersistentVolumeClaim: books, spec: *wanted}
_north: &north {node: fir, labels: {topology.kubernetes.io/zone: north, tier: web}}
_south: &south {node: oak, labels: {topology.kubernetes.io/zone: south, tier: data}}
_in-north: &in-north
  PersistentVolume: disk-1
  spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [north]}]}]}}}
_on-fir: &on-fir
  PersistentVolume: disk-1
  spec:
    claimRef: {namespace: shop, name: books}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [fir]}]}]}}
_immediate: &immediate {StorageClass: block, provisioner: block.csi.quarry.io, volumeBindingMode: Immediate}
_driver: &driver {CSIDriver: block.csi.quarry.io}
_spare: &spare {storageClassName: block, capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce]}
_control-plane: &control-plane
  node: head
  labels: {node-role.kubernetes.io/control-plane: ""}
  spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}
_general: &general {node: fir, labels: {eks.amazonaws.com/nodegroup: general, topology.kubernetes.io/zone: south}}
_groups: &groups
  ConfigMap: cluster-autoscaler-status
  ns: kube-system
  data:
    status: |
      autoscalerStatus: Running
      nodeGroups:
      - {name: general, health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: 5}}
      - {name: render, health: {cloudProviderTarget: 0, maxSize: 5}}
      - {name: archive, health: {cloudProviderTarget: 0, maxSize: 5}}
_one-group: &one-group
  <<: *groups
  data:
    status: |
      autoscalerStatus: Running
      nodeGroups:
      - {name: general, health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: 5}}
_frames: &frames {pod: frames, requests: {cpu: 1, ephemeral-storage: 40Gi}, spec: {nodeSelector: {purpose: render}}}
_refusal: &refusal {event: NotTriggerScaleUp, about: Pod/frames}

two volumes are in different zones:
  cause: VolumeTopologyConflict
  first: FixStorage
  has: [VolumeMadeFirst]
  lacks: [AddNode]
  pending:
  - pod: ledger
    spec: {volumes: [{name: books, persistentVolumeClaim: {claimName: books}}, {name: journal, persistentVolumeClaim: {claimName: journal}}]}
  objects:
  - *north
  - *south
  - *immediate
  - *bound
  - *in-north
  - {PersistentVolumeClaim: journal, metadata: *completed, spec: {volumeName: disk-2, storageClassName: block}}
  - PersistentVolume: disk-2
    spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [south]}]}]}}}
the pod's pool has no node in its volume's zone:
  cause: VolumeTopologyConflict
  first: AddNode
  lacks: [VolumesApart, VolumeNodeGone]
  pending: [{pod: ledger, spec: {nodeSelector: {tier: data}, volumes: [{name: books, persistentVolumeClaim: {claimName: books}}]}}]
  objects: [*north, *south, *bound, *in-north]
the only node group is in another zone than the volume:
  cause: VolumeTopologyConflict
  autoscaler: NoGroupFits
  first: AddNode
  pending: [*ledger]
  objects: [*general, *bound, *in-north, *one-group]
a driver's local volume is on a node that is gone:
  cause: VolumeTopologyConflict
  first: FixStorage
  has: [VolumeNodeGone]
  lacks: [AddNode]
  pending: [*ledger]
  objects:
  - {node: oak, labels: {topology.quarry.io/node: oak}}
  - *bound
  - PersistentVolume: disk-1
    spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.quarry.io/node, operator: In, values: [elm]}]}]}}}
the node is in the volume's zone and has no driver:
  cause: VolumeTopologyConflict
  first: FixStorage
  has: [StorageDriverMissing]
  lacks: [AddNode]
  pending: [*ledger]
  objects:
  - *north
  - *bound
  - PersistentVolume: disk-1
    spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.quarry.io/zone, operator: In, values: [north]}]}]}}}
the node with the local volume is full:
  cause: NodesFull
  lacks: [UseLargerNodes, AddNode]
  pending: [{<<: *ledger, requests: {cpu: 2}}]
  objects: [*north, *south, *bound, *on-fir, {pod: busy, at: fir, requests: {cpu: 3}}]
an earlier claim of that name left its volume Released:
  cause: VolumeClaimUnbound
  has: [VolumeUnsuited]
  pending: [*ledger]
  objects:
  - *north
  - *immediate
  - *driver
  - {PersistentVolumeClaim: books, spec: {<<: *wanted, volumeName: disk-1}}
  - {PersistentVolume: disk-1, spec: {<<: *spare, claimRef: {namespace: shop, name: books, uid: earlier}}, status: {phase: Released}}
the volume that the claim names does not exist:
  cause: VolumeClaimUnbound
  pending: [*ledger]
  objects: [*north, *immediate, *driver, {PersistentVolumeClaim: books, spec: {<<: *wanted, volumeName: disk-1}}]
the free volume is of another class:
  cause: VolumeClaimUnbound
  has: [VolumeUnsuited]
  pending: [*ledger]
  objects:
  - *north
  - {PersistentVolumeClaim: books, spec: {resources: {requests: {storage: 8Gi}}}}
  - {PersistentVolume: disk-1, spec: *spare, status: {phase: Available}}
the cluster has no storage at all:
  cause: VolumeClaimUnbound
  pending: [*ledger]
  objects: [*north, {PersistentVolumeClaim: books}]
an in-tree class needs a driver that is not installed:
  cause: VolumeClaimUnbound
  outlook: NeedsChange
  pending: [*ledger]
  objects: [*north, *unbound, {<<: *immediate, provisioner: kubernetes.io/aws-ebs}, {CSIDriver: efs.csi.aws.com}]
the provisioner runs and a part of its storage system does not:
  cause: VolumeClaimUnbound
  outlook: NeedsChange
  has: [ProvisionerDown]
  pending: [*ledger]
  objects:
  - *north
  - *unbound
  - *immediate
  - *driver
  - {Deployment: quarry-csi, ns: quarry-system, spec: {template: {spec: {containers: [{name: main}]}}}}
  - {pod: quarry-csi-1, ns: quarry-system, at: fir, owner: Deployment/quarry-csi}
  - pod: monitor-a
    ns: quarry-system
    at: fir
    status: {conditions: [{type: Ready, status: "False"}], containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]}
the provisioner runs and has not answered:
  cause: VolumeClaimUnbound
  outlook: Unknown
  lacks: [ProvisionerDown]
  pending: [*ledger]
  objects:
  - *north
  - *unbound
  - *immediate
  - *driver
  - {Deployment: quarry-csi, ns: quarry-system, spec: {template: {spec: {containers: [{name: main}]}}}}
  - {pod: quarry-csi-1, ns: quarry-system, at: fir, owner: Deployment/quarry-csi}
the driver has no shared volumes:
  cause: VolumeClaimUnbound
  pending: [*ledger]
  objects:
  - *north
  - *immediate
  - *driver
  - {PersistentVolumeClaim: books, spec: {<<: *wanted, accessModes: [ReadWriteMany]}}
  - {event: ProvisioningFailed, about: PersistentVolumeClaim/books, message: "rpc error: code = InvalidArgument desc = unsupported access mode"}
the claim is promised to a node that is gone:
  cause: VolumeClaimUnbound
  outlook: NeedsChange
  pending: [*ledger]
  objects:
  - *north
  - *driver
  - {<<: *immediate, volumeBindingMode: WaitForFirstConsumer}
  - {<<: *unbound, metadata: {annotations: {volume.kubernetes.io/selected-node: elm}}}

the pod selects the control plane beside workers:
  cause: UntoleratedTaint
  first: AddToleration
  lacks: [AddNode]
  pending: [{pod: backup, spec: {nodeSelector: {node-role.kubernetes.io/control-plane: ""}}}]
  objects: [*control-plane, *north]
only the control plane has the label that the pod selects:
  cause: UntoleratedTaint
  first: AddNode
  pending: [{pod: gateway, spec: {nodeSelector: {edge: "true"}}}]
  objects: [{<<: *control-plane, labels: {edge: "true"}}, *north]
the pod selects a control plane that is managed:
  cause: NoMatchingNode
  lacks: [ProvideMatchingNode]
  pending: [{pod: backup, spec: {nodeSelector: {node-role.kubernetes.io/control-plane: ""}}}]
  objects: [*general]
the pod names a node that is gone:
  cause: NoMatchingNode
  first: FixSelector
  lacks: [ProvideMatchingNode]
  pending: [{pod: backup, spec: {nodeSelector: {kubernetes.io/hostname: larch}}}]
  objects: [*north]

an empty group's template lacks a disk:
  cause: NoMatchingNode
  autoscaler: NoGroupFits
  first: FixAutoscaler
  lacks: [RelaxConstraint, ProvideMatchingNode]
  pending: [*frames]
  objects:
  - *general
  - *groups
  - {<<: *refusal, message: "pod didn't trigger scale-up: 2 node(s) didn't match Pod's node affinity/selector, 1 Insufficient ephemeral-storage"}
an empty group's template lacks its label:
  cause: NoMatchingNode
  autoscaler: NoGroupFits
  first: FixAutoscaler
  pending: [*frames]
  objects:
  - *general
  - *groups
  - {<<: *refusal, message: "pod didn't trigger scale-up: 3 node(s) didn't match Pod's node affinity/selector"}
the groups with nodes explain the whole refusal:
  cause: RequestTooLarge
  autoscaler: NoGroupFits
  first: UseLargerNodes
  has: [FixAutoscaler]
  pending: [{pod: frames, requests: {cpu: 12}}]
  objects: [*general, *one-group, {<<: *refusal, message: "pod didn't trigger scale-up: 1 Insufficient cpu"}]
only an event blames a maximum, and no such node would do:
  cause: RequestTooLarge
  autoscaler: NoGroupFits
  first: UseLargerNodes
  pending: [{pod: frames, requests: {cpu: 12}}]
  objects: [*general, {<<: *refusal, message: "pod didn't trigger scale-up: 1 max node group size reached"}]
Karpenter's words end on the resources:
  cause: RequestTooLarge
  autoscaler: NoGroupFits
  pending: [{pod: frames, requests: {cpu: 14}}]
  objects:
  - {node: fir, labels: {karpenter.sh/nodepool: general}}
  - {NodePool: general, status: {conditions: [{type: Ready, status: "True"}]}}
  - event: FailedScheduling
    about: Pod/frames
    message: Failed to schedule pod, no instance type which met the scheduling requirements and the required offering had the required resources

the pod limit is the machine type's addresses:
  cause: NodesFull
  first: AddNode
  lacks: [FixConfiguration]
  pending: [{pod: ledger}]
  objects: [{<<: *general, size: {pods: "2"}}, {pod: one, at: fir}, {pod: two, at: fir}]
the pod limit is fixed with the pool:
  cause: NodesFull
  first: AddNode
  has: [FixConfiguration]
  pending: [{pod: ledger}]
  objects: [{node: fir, labels: {kubernetes.azure.com/agentpool: apps}, size: {pods: "2"}}, {pod: one, at: fir}, {pod: two, at: fir}]
the request is the machine's nominal size:
  cause: RequestTooLarge
  first: LowerRequests
  pending: [{pod: frames, requests: {cpu: 64}}]
  objects: [{node: fir, size: {cpu: 63770m}}]
the spread counts a zone that is down:
  cause: NodesUnhealthy
  first: RepairNode
  has: [RelaxConstraint]
  pending:
  - pod: till-2
    labels: {app: till}
    spec:
      topologySpreadConstraints:
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: till}}}
  objects:
  - *north
  - {pod: till-1, at: fir, labels: {app: till}}
  - <<: *south
    spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}
    status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: "2026-03-09T07:40:00Z"}]}
