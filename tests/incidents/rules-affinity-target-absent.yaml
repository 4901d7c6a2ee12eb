# The pod that the affinity seeks exists, in a namespace outside the term's scope.
expect:
  cause: PodAffinityUnmet
  outlook: NeedsChange
  mentions: [infra]
  verifies: [RelaxConstraint]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: cache}}, topologyKey: kubernetes.io/hostname}]}}, containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Namespace, metadata: {name: infra}}
- {apiVersion: v1, kind: Pod, metadata: {name: cache, namespace: infra, labels: {app: cache}}, spec: {containers: [{name: main, image: "registry.example/app:1"}], nodeName: n0}, status: {phase: Running}}
