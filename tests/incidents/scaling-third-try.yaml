# The group is growing again, and only the events of the status ConfigMap show that its machines never join.
expect:
  cause: NodesFull
  autoscaler: Backoff
  summaryHas: [never join]
  never: [Wait]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "2"}}}]}}
afterwards:
- {apiVersion: v1, kind: Event, metadata: {name: first, namespace: kube-system}, involvedObject: {apiVersion: v1, kind: ConfigMap, name: cluster-autoscaler-status, namespace: kube-system}, reason: ScaleUpTimedOut, message: "Nodes added to group apps failed to register within 15m2s", type: Warning, source: {component: cluster-autoscaler}, lastTimestamp: "{now}"}
- {apiVersion: v1, kind: Event, metadata: {name: second, namespace: kube-system}, involvedObject: {apiVersion: v1, kind: ConfigMap, name: cluster-autoscaler-status, namespace: kube-system}, reason: ScaleUpTimedOut, message: "Nodes added to group apps failed to register within 15m7s", type: Warning, source: {component: cluster-autoscaler}, lastTimestamp: "{now}"}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: kube-system}, data: {status: "time: '{go-now}'\nautoscalerStatus: Running\nnodeGroups:\n- {name: apps, health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 2, maxSize: 9}, scaleUp: {status: InProgress}}\n"}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, eks.amazonaws.com/nodegroup: apps}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: filler, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 3500m}}}], nodeName: n0}, status: {phase: Running}}
