# The group that would take the pod has reached its maxSize.
expect:
  cause: NodesFull
  outlook: NeedsCapacity
  autoscaler: AtLimit
  offers: [FixAutoscaler]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "2"}}}]}}
afterwards:
- {apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: kube-system, annotations: {cluster-autoscaler.kubernetes.io/last-updated: "{go-now}"}}, data: {status: "time: '{go-now}'\nautoscalerStatus: Running\nclusterWide:\n  health:\n    status: Healthy\n    nodeCounts:\n      registered:\n        total: 2\n        ready: 2\n        notStarted: 0\n      longUnregistered: 0\n      unregistered: 0\n    lastProbeTime: '{now}'\n  scaleDown:\n    status: NoCandidates\n  scaleUp:\n    status: NoActivity\nnodeGroups:\n- name: eks-apps-1ac7e0b2-55d1-9f03-7be4-0c2d9a61f3e8\n  health:\n    status: Healthy\n    nodeCounts:\n      registered:\n        total: 2\n        ready: 2\n        notStarted: 0\n      longUnregistered: 0\n      unregistered: 0\n    cloudProviderTarget: 2\n    minSize: 0\n    maxSize: 2\n  scaleUp:\n    status: NoActivity\n  scaleDown:\n    status: NoCandidates\n"}}
- {apiVersion: v1, kind: Event, metadata: {name: web.nottriggerscaleup, namespace: default}, involvedObject: {apiVersion: v1, kind: Pod, name: web, namespace: default}, reason: NotTriggerScaleUp, message: "pod didn't trigger scale-up: 1 max node group size reached", type: Normal, count: 3, source: {component: cluster-autoscaler}, firstTimestamp: "{now}", lastTimestamp: "{now}"}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: app-0, labels: {kubernetes.io/hostname: app-0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, eks.amazonaws.com/nodegroup: apps}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: app-1, labels: {kubernetes.io/hostname: app-1, kubernetes.io/os: linux, kubernetes.io/arch: amd64, eks.amazonaws.com/nodegroup: apps}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-app-0, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 3500m}}}], nodeName: app-0}, status: {phase: Running}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler-app-1, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 3500m}}}], nodeName: app-1}, status: {phase: Running}}
