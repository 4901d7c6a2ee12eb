# The pod names a claim one letter away from the real one.
expect:
  cause: VolumeClaimMissing
  summaryHas: [postgres-date]
  mentions: [postgres-data]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: db, namespace: default}, spec: {volumes: [{name: postgres-date, persistentVolumeClaim: {claimName: postgres-date}}], containers: [{name: main, image: "registry.example/app:1"}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: a0, labels: {kubernetes.io/hostname: a0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: zone-a}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: b0, labels: {kubernetes.io/hostname: b0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, topology.kubernetes.io/zone: zone-b}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-postgres-data}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, storageClassName: disk, csi: {driver: disk.csi.example.com, volumeHandle: pv-postgres-data}, claimRef: {namespace: default, name: postgres-data}}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: postgres-data, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, storageClassName: disk, volumeName: pv-postgres-data}, status: {phase: Bound}}
