# The one node that the pod may use is cordoned. The rest belong to a database.
expect:
  cause: NodesCordoned
  eligible: 1
  summaryLacks: ["db=true"]
  verifies: [Uncordon]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: upgrader, namespace: default}, spec: {nodeSelector: {node-role.kubernetes.io/control-plane: ""}, containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: cp, labels: {kubernetes.io/hostname: cp, kubernetes.io/os: linux, kubernetes.io/arch: amd64, node-role.kubernetes.io/control-plane: ""}}, spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: w0, labels: {kubernetes.io/hostname: w0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: db0, labels: {kubernetes.io/hostname: db0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: db, effect: NoSchedule, value: "true"}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: db1, labels: {kubernetes.io/hostname: db1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: db, effect: NoSchedule, value: "true"}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: db2, labels: {kubernetes.io/hostname: db2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: db, effect: NoSchedule, value: "true"}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
