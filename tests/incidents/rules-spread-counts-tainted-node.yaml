# Spread by host counts the control-plane node at zero, which caps every worker at one replica.
expect:
  cause: TopologySpreadUnmet
  blockers: {w0: [PodTopologySpread], cp: [TaintToleration]}
  mentions: [nodeTaintsPolicy]
  verifies: [RelaxConstraint]
  never: [AddToleration]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: dns-1, namespace: default, labels: {app: dns}}, spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: dns}}}], containers: [{name: main, image: "registry.example/app:1"}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: cp, labels: {kubernetes.io/hostname: cp, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: w0, labels: {kubernetes.io/hostname: w0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: dns-0, namespace: default, labels: {app: dns}}, spec: {topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: dns}}}], containers: [{name: main, image: "registry.example/app:1"}], nodeName: w0}, status: {phase: Running}}
