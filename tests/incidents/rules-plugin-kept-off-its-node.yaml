# The device plugin does not tolerate the taint of the node that has the hardware.
expect:
  cause: ResourceNotOffered
  summaryHas: [amdgpu-device-plugin, does not tolerate]
  offers: [FixDevices]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: train, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {limits: {amd.com/gpu: "1"}}}], tolerations: [{key: gpu, operator: Exists}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0}}, spec: {taints: [{key: gpu, effect: NoSchedule}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110"}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: amdgpu-device-plugin, namespace: kube-system}, spec: {selector: {matchLabels: {app: plugin}}, template: {metadata: {labels: {app: plugin}}, spec: {containers: [{name: main, image: "registry.example/app:1"}]}}}}
