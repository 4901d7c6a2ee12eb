# What came with Kubernetes 1.35 to 1.37, and a release after those.
_1-36: &node {node: g0, status: {nodeInfo: {kubeletVersion: v1.36.2}}}
_1-40: &future {node: n0, status: {nodeInfo: {kubeletVersion: v1.40.0}}}
_plain: &plain {node: a0}
_class: &class {DeviceClass: gpu, spec: {extendedResourceName: example.com/gpu}}
_claimant: &claimant {pod: train, spec: {resourceClaims: [{name: gpu, resourceClaimName: model}]}}
_one: &one {ResourceClaim: model, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
_counters: &counters
  ResourceSlice: counters
  spec: {driver: gpu.example.com, nodeName: g0, pool: {name: g0, resourceSliceCount: 2}, sharedCounters: [{name: gpu-0, counters: {compute-slices: {value: 7}}}]}
_partitions: &partitions
  ResourceSlice: partitions
  spec:
    driver: gpu.example.com
    nodeName: g0
    pool: {name: g0, resourceSliceCount: 2}
    devices:
    - {name: gpu-0-3g-40gb, consumesCounters: [{counterSet: gpu-0, counters: {compute-slices: {value: 3}}}]}
    - {name: gpu-0-5g-60gb, consumesCounters: [{counterSet: gpu-0, counters: {compute-slices: {value: 5}}}]}
_shared: &shared
  ResourceSlice: gpus
  spec:
    driver: gpu.example.com
    nodeName: g0
    pool: {name: g0, resourceSliceCount: 1}
    devices: [{name: gpu-0, allowMultipleAllocations: true, capacity: {memory: {value: 40Gi, requestPolicy: {default: 8Gi, validRange: {min: 8Gi, step: 8Gi, max: 32Gi}}}}}]
_attaching: &attaching {driver: gpu.example.com, pool: fabric, device: gpu-7, bindingConditions: [Attached], bindingFailureConditions: [AttachFailed]}

a partition needs more of a counter than is left:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects:
  - *plain
  - *node
  - *class
  - *one
  - *counters
  - *partitions
  - {ResourceClaim: serving, ns: far, status: {allocation: {devices: {results: [{driver: gpu.example.com, pool: g0, device: gpu-0-5g-60gb}]}}}}
two partitions do not fit together:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects: [*node, *class, *counters, *partitions, {ResourceClaim: model, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, count: 2}}]}}}]
a pool lacks a slice:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects: [*node, *class, *one, *partitions]
a shared device is too full:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects:
  - *node
  - *class
  - *shared
  - {ResourceClaim: model, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, capacity: {requests: {memory: 10Gi}}}}]}}}
  - {ResourceClaim: serving, status: {allocation: {devices: {results: [{driver: gpu.example.com, pool: g0, device: gpu-0, shareID: a, consumedCapacity: {memory: 32Gi}}]}}}}
a share is above the device's policy:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects: [*node, *class, *shared, {ResourceClaim: model, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu, capacity: {requests: {memory: 36Gi}}}}]}}}]
the device behind an extended resource is tainted:
  cause: DeviceClaimUnmet
  pending: [{pod: train, requests: {example.com/gpu: 1}}]
  objects:
  - *node
  - *class
  - {ResourceSlice: gpus, spec: {driver: gpu.example.com, nodeName: g0, pool: {name: g0, resourceSliceCount: 1}, devices: [{name: gpu-0, taints: [{key: ecc-errors, effect: NoSchedule}]}]}}
a device takes more CPU than is free:
  cause: NodesFull
  pending: [{pod: train, spec: {resourceClaims: [{name: gpu, resourceClaimName: model}], containers: [{name: main, resources: {requests: {cpu: 1}, claims: [{name: gpu}]}}]}}]
  objects:
  - *node
  - *class
  - *one
  - {pod: web, at: g0, requests: {cpu: 2}}
  - {ResourceSlice: gpus, spec: {driver: gpu.example.com, nodeName: g0, pool: {name: g0, resourceSliceCount: 1}, devices: [{name: gpu-0, nodeAllocatableResourceMappings: {cpu: {allocationMultiplier: 2}}}]}}
a nominated pod waits for its device and has preempted nobody:
  cause: DeviceClaimUnmet
  pending: [{pod: train, said: "", spec: {priority: 9, resourceClaims: [{name: gpu, resourceClaimName: model}]}, status: {nominatedNodeName: g0}}]
  objects:
  - *node
  - {pod: old, at: g0, metadata: {deletionTimestamp: "2026-03-09T08:00:00Z"}}
  - {ResourceClaim: model, status: {reservedFor: [{name: train}], allocation: {allocationTimestamp: "2026-03-09T07:58:00Z", devices: {results: [*attaching]}}}}
a device never attaches:
  cause: DeviceClaimUnmet
  pending: [*claimant]
  objects: [*node, {ResourceClaim: model, status: {allocation: {allocationTimestamp: "2026-03-09T07:40:00Z", devices: {results: [*attaching]}}}}]
no kubelet declares a feature:
  cause: NodeFeatureMissing
  pending: [{pod: agent, said: "0/1 nodes are available: 1 node(s) didn't match Pod's required features.", spec: {hostNetwork: true, hostUsers: false}}]
  objects: [*node]
a CSI driver must be on the node first:
  cause: CsiDriverMissing
  pending: [{pod: db, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}]
  objects:
  - *node
  - {CSIDriver: disk.example.com, spec: {preventPodSchedulingIfMissing: true}}
  - {StorageClass: disk, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}
  - {PersistentVolumeClaim: data, spec: {storageClassName: disk}}
the scheduler of an unknown release refuses a pod that fits:
  cause: Undetermined
  pending: [{pod: web, said: "0/1 nodes are available: 1 node(s) failed a rule of the future."}]
  objects: [*future]
the scheduler of an unknown release agrees:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 5}, said: "0/1 nodes are available: 1 Insufficient cpu."}]
  objects: [*future]
the scheduler of an unknown release gives another reason:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 5}, said: "0/1 nodes are available: 1 node(s) failed a rule of the future."}]
  objects: [*future]
the scheduler's message shows a profile:
  cause: SchedulerDisagrees
  pending: [{pod: web, said: "0/1 nodes are available: 1 node(s) didn't match scheduler-enforced node affinity."}]
  objects: [*node]
