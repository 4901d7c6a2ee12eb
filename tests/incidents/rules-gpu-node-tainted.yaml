# The single GPU node has a taint that the pod lacks a toleration for.
expect:
  cause: UntoleratedTaint
  mentions: [accelerator]
  verifies: [AddToleration]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: train, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: "1", nvidia.com/gpu: "1"}, limits: {nvidia.com/gpu: "1"}}}]}}
objects:
- {apiVersion: v1, kind: Node, metadata: {name: n0, labels: {kubernetes.io/hostname: n0, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: n1, labels: {kubernetes.io/hostname: n1, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Node, metadata: {name: gpu, labels: {kubernetes.io/hostname: gpu, kubernetes.io/os: linux, kubernetes.io/arch: amd64}}, spec: {taints: [{key: accelerator, effect: NoSchedule, value: a100}]}, status: {capacity: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi, nvidia.com/gpu: "2"}, allocatable: {cpu: "4", memory: 16Gi, pods: "110", ephemeral-storage: 80Gi, nvidia.com/gpu: "2"}, conditions: [{type: Ready, status: "True"}]}}
