# 16 cores are asked of 940m nodes.
expect:
  cause: RequestTooLarge
  outlook: NeedsChange
  eligible: 4
  agreement: Agrees
  autoscaler: NotDetected
  free: {pool-1-0: {cpu: 32m}}
  summaryHas: ["16", 940m]
  verifies: [LowerRequests, UseLargerNodes]
  never: [AddNode]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: echo-657f6-wmgj5, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: echo-657f6, uid: uid-echo-657f6, controller: true}], labels: {app: echo}}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "16", memory: 64Mi}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: pool-1-0, labels: {kubernetes.io/hostname: pool-1-0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, cloud.google.com/gke-nodepool: pool-1}}, spec: {}, status: {capacity: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: pool-1-1, labels: {kubernetes.io/hostname: pool-1-1, kubernetes.io/os: linux, kubernetes.io/arch: amd64, cloud.google.com/gke-nodepool: pool-1}}, spec: {}, status: {capacity: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: pool-1-2, labels: {kubernetes.io/hostname: pool-1-2, kubernetes.io/os: linux, kubernetes.io/arch: amd64, cloud.google.com/gke-nodepool: pool-1}}, spec: {}, status: {capacity: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: pool-1-3, labels: {kubernetes.io/hostname: pool-1-3, kubernetes.io/os: linux, kubernetes.io/arch: amd64, cloud.google.com/gke-nodepool: pool-1}}, spec: {}, status: {capacity: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: 940m, memory: 2702164Ki, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-pool-1-0, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 908m, memory: 1227352Ki}}}], nodeName: pool-1-0}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-pool-1-1, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 908m, memory: 1227352Ki}}}], nodeName: pool-1-1}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-pool-1-2, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 908m, memory: 1227352Ki}}}], nodeName: pool-1-2}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-pool-1-3, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 908m, memory: 1227352Ki}}}], nodeName: pool-1-3}, status: {phase: Running}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: echo, namespace: default}, spec: {selector: {matchLabels: {app: echo}}, template: {metadata: {labels: {app: echo}}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "16", memory: 64Mi}}}]}}, replicas: 1}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: echo-657f6, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: echo, uid: uid-echo, controller: true}]}, spec: {selector: {matchLabels: {app: echo}}, template: {metadata: {labels: {app: echo}}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "16", memory: 64Mi}}}]}}, replicas: 1}}
