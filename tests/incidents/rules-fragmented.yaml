# The cluster has the CPU in total, but in pieces of 900m.
expect:
  cause: NodesFull
  outlook: NeedsCapacity
  free: {n0: {cpu: 900m}}
  summaryHas: [1678m, 900m]
  verifies: [AddNode, LowerRequests, FreeCapacity]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: report, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 1678m}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: svc-00, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: svc00-1a, uid: uid-svc00-1a, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 2300m}}}], nodeName: n0}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: svc-01, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: svc01-1a, uid: uid-svc01-1a, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 800m}}}], nodeName: n0}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: svc-10, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: svc10-1a, uid: uid-svc10-1a, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 2300m}}}], nodeName: n1}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: svc-11, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: svc11-1a, uid: uid-svc11-1a, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 800m}}}], nodeName: n1}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: svc-20, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: svc20-1a, uid: uid-svc20-1a, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 2300m}}}], nodeName: n2}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: svc-21, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: svc21-1a, uid: uid-svc21-1a, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 800m}}}], nodeName: n2}, status: {phase: Running}}
