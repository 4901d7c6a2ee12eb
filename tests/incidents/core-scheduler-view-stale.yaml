# The pod that filled the node is deleted while the scheduler is frozen, so its last word, a lack of memory, is false.
expect:
  cause: SchedulerDisagrees
  agreement: Disagrees
  fitting: 1
  requests: {cpu: 100m, memory: 400Mi}
  mentions: [etcd]
  offers: [CheckScheduler]
  never: [LowerRequests, AddNode]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: build, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "0.1", memory: 400Mi}, limits: {cpu: "1", memory: 1Gi}}}], nodeSelector: {runner: "true"}}}
deletedUnseen:
- {apiVersion: v1, kind: Pod, name: old-job, namespace: default}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, runner: "true"}}, spec: {}, status: {capacity: {cpu: "2", memory: 1950472Ki, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "2", memory: 1950472Ki, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "2", memory: 1950472Ki, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "2", memory: 1950472Ki, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n2, labels: {kubernetes.io/hostname: n2, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "2", memory: 1950472Ki, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "2", memory: 1950472Ki, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: dns, namespace: kube-system}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 150m, memory: 12Mi}}}], nodeName: n0}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: old-job, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m, memory: 1560Mi}}}], nodeName: n0}, status: {phase: Running}}
