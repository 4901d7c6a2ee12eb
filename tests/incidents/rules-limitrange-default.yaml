# The requests that do not fit come from a LimitRange, and appear nowhere in the Deployment.
expect:
  cause: NodesFull
  requests: {cpu: "2"}
  mentions: [LimitRange]
  verifies: [LowerRequests]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: worker-7b9c4-q2w8e, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: worker-7b9c4, uid: uid-worker-7b9c4, controller: true}], labels: {app: worker}}, spec: {containers: [{name: app, image: "registry.example/app:1"}, {name: helper, image: "registry.example/app:1"}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: busy, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 2500m}}}], nodeName: n0}, status: {phase: Running}}
- {apiVersion: v1, kind: LimitRange, metadata: {name: defaults, namespace: default}, spec: {limits: [{type: Container, defaultRequest: {cpu: "1"}}]}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: worker, namespace: default}, spec: {selector: {matchLabels: {app: worker}}, template: {metadata: {labels: {app: worker}}, spec: {containers: [{name: app, image: "registry.example/app:1"}, {name: helper, image: "registry.example/app:1"}]}}, replicas: 1}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: worker-7b9c4, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: worker, uid: uid-worker, controller: true}]}, spec: {selector: {matchLabels: {app: worker}}, template: {metadata: {labels: {app: worker}}, spec: {containers: [{name: app, image: "registry.example/app:1"}, {name: helper, image: "registry.example/app:1"}]}}, replicas: 1}}
