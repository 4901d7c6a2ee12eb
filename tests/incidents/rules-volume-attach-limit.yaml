# The CSI driver's attachments on the only node are used up.
expect:
  cause: VolumeLimitReached
  blockers: {n0: [NodeVolumeLimits]}
  mentions: [disk.csi.example.com]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: db-2, namespace: default}, spec: {volumes: [{name: d2, persistentVolumeClaim: {claimName: d2}}], containers: [{name: main, image: "registry.example/app:1"}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: n0}, spec: {drivers: [{name: disk.csi.example.com, nodeID: n0, allocatable: {count: 2}}]}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-d0}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, storageClassName: disk, csi: {driver: disk.csi.example.com, volumeHandle: pv-d0}, claimRef: {namespace: default, name: d0}}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d0, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, storageClassName: disk, volumeName: pv-d0}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-d1}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, storageClassName: disk, csi: {driver: disk.csi.example.com, volumeHandle: pv-d1}, claimRef: {namespace: default, name: d1}}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d1, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, storageClassName: disk, volumeName: pv-d1}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-d2}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 10Gi}, storageClassName: disk, csi: {driver: disk.csi.example.com, volumeHandle: pv-d2}, claimRef: {namespace: default, name: d2}}, status: {phase: Bound}}
- {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: d2, namespace: default, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}, storageClassName: disk, volumeName: pv-d2}, status: {phase: Bound}}
- {apiVersion: v1, kind: Pod, metadata: {name: db-0, namespace: default}, spec: {volumes: [{name: d0, persistentVolumeClaim: {claimName: d0}}], containers: [{name: main, image: "registry.example/app:1"}], nodeName: n0}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: db-1, namespace: default}, spec: {volumes: [{name: d1, persistentVolumeClaim: {claimName: d1}}], containers: [{name: main, image: "registry.example/app:1"}], nodeName: n0}, status: {phase: Running}}
