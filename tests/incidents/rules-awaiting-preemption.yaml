# Room is being made: the victim of a preemption is still terminating.
expect:
  cause: AwaitingPreemption
  outlook: Resolving
  mentions: [batch]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: api, namespace: default}, spec: {priorityClassName: urgent, containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "2"}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}
- {apiVersion: v1, kind: Pod, metadata: {name: batch, namespace: default}, spec: {terminationGracePeriodSeconds: 3600, containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "3"}}}], nodeName: n0}, status: {phase: Running}}
