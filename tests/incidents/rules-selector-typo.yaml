# The selector's value is a near miss of the nodes' label.
expect:
  cause: NoMatchingNode
  outlook: NeedsChange
  eligible: 0
  summaryHas: [disktype]
  mentions: [ssd]
  verifies: [FixSelector]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: api, namespace: default}, spec: {nodeSelector: {disktype: sdd}, containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, disktype: ssd}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
