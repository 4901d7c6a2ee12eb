# The chosen node is both tainted and full. The scheduler names just the taint.
expect:
  cause: UntoleratedTaint
  blockers: {big: [TaintToleration, NodeResourcesFit], n0: [NodeAffinity, NodeResourcesFit]}
  verifies: [AddToleration]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: etl, namespace: default}, spec: {nodeSelector: {tier: big}, containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "6"}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: big, labels: {kubernetes.io/hostname: big, kubernetes.io/os: linux, kubernetes.io/arch: amd64, tier: big}}, spec: {taints: [{key: tier, effect: NoSchedule, value: big}]}, status: {capacity: {cpu: "8", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "8", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: busy, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "4"}}}], nodeName: big}, status: {phase: Running}}
