# One node has the device and no CPU, the other CPU and no device. Only the first can be helped.
expect:
  cause: NodesFull
  blockers: {n0: [NodeResourcesFit], n1: [DynamicResources]}
  verifies: [LowerRequests]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: llm, namespace: default}, spec: {resourceClaims: [{name: gpu, resourceClaimName: model}], containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "1"}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: busy, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 3500m}}}], nodeName: n0}, status: {phase: Running}}
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.example.com}, spec: {selectors: [{cel: {expression: "device.driver == \"gpu.example.com\""}}]}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n0-gpus}, spec: {driver: gpu.example.com, nodeName: n0, pool: {name: n0, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0, capacity: {memory: {value: 80Gi}}}]}}
- {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: model, namespace: default}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com, count: 1, selectors: [{cel: {expression: "device.capacity[\"gpu.example.com\"].memory.compareTo(quantity(\"80Gi\")) >= 0"}}]}}]}}}
