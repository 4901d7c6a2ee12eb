# The new replica needs the host port of the old one, which waits for the new one.
expect:
  cause: HostPortConflict
  workload: Deployment/edge
  summaryHas: ["8080"]
  mentions: [edge-aaa11-abcde]
  offers: [ChangeRollout]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: edge-bbb22-abcde, namespace: default, labels: {app: edge}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: edge-bbb22, uid: uid-edge-bbb22, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}, ports: [{containerPort: 8080, hostPort: 8080}]}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: edge, namespace: default}, spec: {selector: {matchLabels: {app: edge}}, template: {metadata: {labels: {app: edge}}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}, ports: [{containerPort: 8080, hostPort: 8080}]}]}}, replicas: 1}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: edge-bbb22, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: edge, uid: uid-edge, controller: true}]}, spec: {selector: {matchLabels: {app: edge}}, template: {metadata: {labels: {app: edge}}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}, ports: [{containerPort: 8080, hostPort: 8080}]}]}}, replicas: 1}}
- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: edge-aaa11, namespace: default, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: edge, uid: uid-edge, controller: true}]}, spec: {selector: {matchLabels: {app: edge}}, template: {metadata: {labels: {app: edge}}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}, ports: [{containerPort: 8080, hostPort: 8080}]}]}}, replicas: 1}}
- {apiVersion: v1, kind: Pod, metadata: {name: edge-aaa11-abcde, namespace: default, labels: {app: edge}, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: edge-aaa11, uid: uid-edge-aaa11, controller: true}]}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}, ports: [{containerPort: 8080, hostPort: 8080}]}], nodeName: n0}, status: {phase: Running}}
