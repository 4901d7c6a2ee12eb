# The effective request peaks while an init container and a sidecar overlap.
expect:
  cause: RequestTooLarge
  requests: {cpu: 4500m}
  mentions: [migrate, proxy]
  verifies: [LowerRequests]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: mesh, namespace: default}, spec: {initContainers: [{name: proxy, image: "registry.example/app:1", resources: {requests: {cpu: 1500m}}, restartPolicy: Always}, {name: migrate, image: "registry.example/app:1", resources: {requests: {cpu: "3"}}}], containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 500m}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
