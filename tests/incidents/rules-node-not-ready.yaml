# The only node's network plugin is down, which shows as a not-ready taint.
expect:
  cause: NodesUnhealthy
  mentions: ["cni plugin not initialized"]
  offers: [RepairNode]
  never: [AddToleration]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "False", reason: KubeletNotReady, message: "container runtime network not ready: cni plugin not initialized"}]}}
