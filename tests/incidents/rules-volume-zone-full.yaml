# There is room, but only in the zone where the pod's disk is not.
expect:
  cause: NodesFull
  outlook: NeedsCapacity
  eligible: 1
  blockers: {a0: [NodeResourcesFit], b0: [VolumeBinding]}
  mentions: [zone-a]
  verifies: [AddNode]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: db, namespace: default}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}], containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "1"}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: a0, labels: {kubernetes.io/hostname: a0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: zone-a}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: b0, labels: {kubernetes.io/hostname: b0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: zone-b}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: busy, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 3500m}}}], nodeName: a0}, status: {phase: Running}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-data}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, storageClassName: disk, csi: {driver: disk.csi.example.com, volumeHandle: pv-data}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}]}]}}, claimRef: {namespace: default, name: data}}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, storageClassName: disk, volumeName: pv-data}, status: {phase: Bound}}
