_gpu: &train {pod: train, requests: {nvidia.com/gpu: 1}}
_plugin: &plugin {DaemonSet: nvidia-device-plugin, ns: gpu-operator, spec: {template: {spec: {containers: [{name: main}]}}}}
_claimant: &claimant {pod: train, spec: {resourceClaims: [{name: gpu, resourceClaimName: model}]}}
_slice: &slice
  ResourceSlice: g0-gpus
  spec: {driver: gpu.example.com, nodeName: g0, pool: {name: g0, resourceSliceCount: 1}, devices: [{name: gpu-0, capacity: {memory: {value: 40Gi}}}]}
_claim: &claim {ResourceClaim: model, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com}}]}}}

no device plugin is installed:
  cause: ResourceNotOffered
  pending: [*train]
  objects: [{node: g0}]
the device plugin crashes:
  cause: ResourceNotOffered
  pending: [*train]
  objects:
  - {node: g0}
  - *plugin
  - {pod: plugin-x, ns: gpu-operator, owner: DaemonSet/nvidia-device-plugin, at: g0, status: {containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]}}
the device plugin is not on the node:
  cause: ResourceNotOffered
  pending: [*train]
  objects: [{node: g0}, *plugin]
the nodes offer slices of a GPU:
  cause: ResourceNotOffered
  pending: [*train]
  objects: [{node: g0, size: {nvidia.com/mig-1g.10gb: 7}}]
the selector excludes the GPU nodes:
  cause: ResourceNotOffered
  pending: [{<<: *train, spec: {nodeSelector: {pool: general}}}]
  objects: [{node: n0, labels: {pool: general}}, {node: g0, size: {nvidia.com/gpu: 1}}]
every GPU is taken:
  cause: NodesFull
  pending: [*train]
  objects: [{node: g0, size: {nvidia.com/gpu: 1}}, {node: n0}, {<<: *train, pod: notebook, ns: research, at: g0}]
huge pages are not reserved:
  cause: ResourceNotOffered
  pending: [{pod: db, requests: {hugepages-1Gi: 2Gi}}]
  objects: [{node: n0, size: {hugepages-2Mi: 1Gi}}]
the device class is mistyped:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects: [{node: g0}, *claim, {DeviceClass: gpus.example.com}]
the claim template is missing:
  cause: DeviceClaimUnmet
  pending: [{pod: train, said: "", spec: {resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]}}]
  objects: [{node: g0}]
the devices are too small:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects:
  - {node: g0}
  - *slice
  - {DeviceClass: gpu.example.com}
  - ResourceClaim: model
    spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.example.com, selectors: [{cel: {expression: "device.capacity['gpu.example.com'].memory.compareTo(quantity('80Gi')) >= 0"}}]}}]}}
the devices are taken:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects:
  - {node: g0}
  - *slice
  - {DeviceClass: gpu.example.com}
  - *claim
  - {ResourceClaim: notebook, ns: research, status: {allocation: {devices: {results: [{driver: gpu.example.com, pool: g0, device: gpu-0}]}}}}
no driver publishes devices:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects: [{node: g0}, {DeviceClass: gpu.example.com}, *claim]
a selector is beyond podfit:
  cause: Undetermined
  pending: [*claimant]
  objects: [{node: g0}, *slice, *claim, {DeviceClass: gpu.example.com, spec: {selectors: [{cel: {expression: "isURL(device.driver)"}}]}}]
a later alternative wants all devices of two slices:
  cause: Undetermined
  pending: [*claimant]
  objects:
  - {node: g0}
  - *slice
  - {ResourceSlice: links, spec: {driver: link.example.com, allNodes: true, pool: {name: links, resourceSliceCount: 1}, devices: [{name: link-0}]}}
  - {DeviceClass: any}
  - ResourceClaim: model
    spec: {devices: {requests: [{name: gpu, firstAvailable: [{name: three, deviceClassName: any, count: 3}, {name: all, deviceClassName: any, allocationMode: All}]}]}}
