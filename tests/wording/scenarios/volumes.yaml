_pod: &db {pod: db, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
_unbound: &unbound {PersistentVolumeClaim: data, spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}}
_bound: &bound {PersistentVolumeClaim: data, metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: pv-1}}
_volume: &in-zone-a
  PersistentVolume: pv-1
  spec: {csi: {driver: disk.csi.example.com, volumeHandle: one}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}]}]}}}
_delayed: &delayed {StorageClass: disk, provisioner: disk.csi.example.com, volumeBindingMode: WaitForFirstConsumer}
_static: &static {<<: *delayed, provisioner: kubernetes.io/no-provisioner}
_large: &large {storageClassName: disk, capacity: {storage: 200Gi}, accessModes: [ReadWriteOnce]}
_free: &free {PersistentVolume: local-1, spec: *large, status: {phase: Available}}
_a: &zone-a {node: a0, labels: {topology.kubernetes.io/zone: zone-a}}
_b: &zone-b {node: b0, labels: {topology.kubernetes.io/zone: zone-b}}

the claim's name is mistyped:
  cause: VolumeClaimMissing
  pending: [{pod: db, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: dataa}}]}}]
  objects: [*zone-a, *bound, *in-zone-a]
the claim is in another namespace:
  cause: VolumeClaimMissing
  pending: [*db]
  objects: [*zone-a, {<<: *unbound, ns: staging}]
the claim is missing and the pod too large:
  cause: VolumeClaimMissing
  pending: [{<<: *db, requests: {cpu: 9}}]
  objects: [*zone-a]
the claim is being deleted:
  cause: VolumeClaimMissing
  pending: [*db]
  objects: [*zone-a, {<<: *unbound, metadata: {deletionTimestamp: "2026-03-09T07:00:00Z"}}]
the claim's volume is gone:
  cause: VolumeClaimMissing
  pending: [*db]
  objects: [*zone-a, {<<: *bound, status: {phase: Lost}}]
there is no default class:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects: [*zone-a, {PersistentVolumeClaim: data}, {StorageClass: fast}, {StorageClass: slow}]
the class is mistyped:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects: [*zone-a, *unbound, {StorageClass: disks}]
provisioning fails:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects:
  - *zone-a
  - *unbound
  - {StorageClass: disk, provisioner: disk.csi.example.com}
  - {CSIDriver: disk.csi.example.com}
  - {event: ProvisioningFailed, about: PersistentVolumeClaim/data, message: "could not create volume for a0: quota exceeded"}
the provisioner is not installed:
  cause: VolumeClaimUnbound
  pending: [{<<: *db, said: ""}]
  objects: [*zone-a, *delayed, {<<: *unbound, metadata: {annotations: {volume.kubernetes.io/selected-node: a0}}}]
the local volumes are too small:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects:
  - *zone-a
  - *unbound
  - *static
  - {<<: *free, spec: {<<: *large, capacity: {storage: 50Gi}}}
the free volume lacks the access mode:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects: [*zone-a, *unbound, *static, {<<: *free, spec: {<<: *large, accessModes: [ReadOnlyMany]}}]
the free volume is a block device:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects: [*zone-a, *unbound, *static, {<<: *free, spec: {<<: *large, volumeMode: Block}}]
the volume was released:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects: [*zone-a, *unbound, *static, {<<: *free, spec: {<<: *large, claimRef: {namespace: shop, name: data, uid: old}}, status: {phase: Released}}]
the free volume is in another zone:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects:
  - *zone-b
  - *unbound
  - *static
  - <<: *free
    spec: {<<: *large, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}]}]}}}
two claims want the one volume:
  cause: VolumeClaimUnbound
  pending: [{pod: db, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: log, persistentVolumeClaim: {claimName: log}}]}}]
  objects: [*zone-a, *unbound, {<<: *unbound, PersistentVolumeClaim: log}, *static, *free]
the class is confined to another zone:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects: [*zone-a, *unbound, {<<: *delayed, allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [zone-c]}]}]}]
the driver has too little storage:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects:
  - *zone-a
  - *unbound
  - *delayed
  - {CSIDriver: disk.csi.example.com, spec: {storageCapacity: true}}
  - {CSIStorageCapacity: room, storageClassName: disk, nodeTopology: {}, capacity: 20Gi}
the volume's zone is full:
  cause: NodesFull
  pending: [{<<: *db, requests: {cpu: 2}}]
  objects: [*zone-a, *zone-b, *bound, *in-zone-a, {pod: batch, at: a0, requests: {cpu: 3}}]
the volume's zone has no node:
  cause: VolumeTopologyConflict
  pending: [*db]
  objects: [*zone-b, *bound, *in-zone-a]
the selector and the volume disagree:
  cause: VolumeTopologyConflict
  pending: [{pod: db, spec: {nodeSelector: {topology.kubernetes.io/zone: zone-b}, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}]
  objects: [*zone-a, *zone-b, *bound, *in-zone-a]
the node can attach no more:
  cause: VolumeLimitReached
  pending: [*db]
  objects:
  - *zone-a
  - *bound
  - *in-zone-a
  - {CSINode: a0, spec: {drivers: [{name: disk.csi.example.com, allocatable: {count: 1}}]}}
  - {pod: other, at: a0, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: other}}]}}
  - {<<: *bound, PersistentVolumeClaim: other, spec: {volumeName: pv-2}}
  - {PersistentVolume: pv-2, spec: {csi: {driver: disk.csi.example.com, volumeHandle: two}}}
another pod has the exclusive claim:
  cause: VolumeInUse
  pending: [*db]
  objects: [*zone-a, {<<: *bound, spec: {volumeName: pv-1, accessModes: [ReadWriteOncePod]}}, *in-zone-a, {<<: *db, pod: backup, at: a0}]
the file has no claims:
  cause: Undetermined
  omits: [PersistentVolumeClaim]
  pending: [*db]
  objects: [*zone-a]
the volumes made by hand are too small:
  cause: VolumeClaimUnbound
  pending: [*db]
  objects: [*zone-a, *unbound, {<<: *free, spec: {<<: *large, capacity: {storage: 50Gi}}}]
the local volume's node is gone:
  cause: VolumeTopologyConflict
  pending: [*db]
  objects:
  - *zone-a
  - *bound
  - {PersistentVolume: pv-1, spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [old-7]}]}]}}}}
