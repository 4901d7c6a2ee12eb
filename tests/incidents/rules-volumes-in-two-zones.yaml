# No node can reach both of the pod's disks.
expect:
  cause: VolumeTopologyConflict
  outlook: NeedsChange
  mentions: [zone-a, zone-b, logs]
  never: [AddNode]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: db, namespace: default}, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: logs, persistentVolumeClaim: {claimName: logs}}], containers: [{name: main, image: "registry.example/app:1"}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: a0, labels: {kubernetes.io/hostname: a0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: zone-a}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: b0, labels: {kubernetes.io/hostname: b0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: zone-b}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-data}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, storageClassName: disk, csi: {driver: disk.csi.example.com, volumeHandle: pv-data}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}]}]}}, claimRef: {namespace: default, name: data}}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, storageClassName: disk, volumeName: pv-data}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-logs}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, storageClassName: disk, csi: {driver: disk.csi.example.com, volumeHandle: pv-logs}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-b]}]}]}}, claimRef: {namespace: default, name: logs}}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: logs, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, storageClassName: disk, volumeName: pv-logs}, status: {phase: Bound}}
