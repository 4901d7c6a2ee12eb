# The pod's schedulerName is misspelt, so nothing ever attempts it.
expect:
  cause: SchedulerNotResponding
  summaryHas: [default-schedular]
  mentions: [default-scheduler]
silent: true
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: job, namespace: default}, spec: {schedulerName: default-schedular, containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
