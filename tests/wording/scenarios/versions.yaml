# Rules that differ by release, or from the API's documentation. Each cause is what the real scheduler gives.
_fits: &fits {pod: db, said: "", spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
_1-30: &old-node {node: n0, status: {nodeInfo: {kubeletVersion: v1.30.3}}}
_1-31: &new-node {node: n0, status: {nodeInfo: {kubeletVersion: v1.31.4}}}
_class: &class {StorageClass: local, provisioner: kubernetes.io/no-provisioner, volumeBindingMode: WaitForFirstConsumer}
_claim: &claim {PersistentVolumeClaim: data, spec: {storageClassName: local}}
_gold: &gold {PersistentVolume: pv-1, spec: {storageClassName: local, volumeAttributesClassName: gold, capacity: {storage: 1Gi}}, status: {phase: Available}}
_portworx: &portworx {pod: db, said: "", spec: {volumes: [{name: data, portworxVolume: {volumeID: one}}]}}
_no-slots: &no-slots
  CSINode: n0
  metadata: {annotations: {storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/portworx-volume}}
  spec: {drivers: [{name: pxd.portworx.com, allocatable: {count: 0}}]}

"1.30 ignores a volume's attributes class":
  cause: SchedulerNotResponding
  pending: [*fits]
  objects: [*old-node, *class, *claim, *gold]
"1.31 matches a volume's attributes class":
  cause: VolumeClaimUnbound
  pending: [*fits]
  objects: [*new-node, *class, *claim, *gold]
"1.30 does not count Portworx volumes":
  cause: SchedulerNotResponding
  pending: [*portworx]
  objects: [*old-node, *no-slots]
"1.31 counts Portworx volumes":
  cause: VolumeLimitReached
  pending: [*portworx]
  objects: [*new-node, *no-slots]
"1.34 takes one device for All in a later alternative":
  cause: SchedulerNotResponding
  pending: [{pod: train, said: "", spec: {resourceClaims: [{name: gpu, resourceClaimName: model}]}}]
  objects:
  - {node: g0}
  - {DeviceClass: gpu}
  - {ResourceSlice: gpus, spec: {driver: gpu.example.com, nodeName: g0, pool: {name: g0, resourceSliceCount: 1}, devices: [{name: gpu-0}, {name: gpu-1}]}}
  - ResourceClaim: model
    spec:
      devices:
        requests:
        - {name: first, firstAvailable: [{name: none, deviceClassName: gpu, selectors: [{cel: {expression: "false"}}]}, {name: all, deviceClassName: gpu, allocationMode: All}]}
        - {name: second, exactly: {deviceClassName: gpu}}
a newer server has a feature that podfit does not judge:
  cause: Undetermined
  pending: [{pod: worker, said: "", spec: {schedulingGroup: {name: gang}}}]
  objects: [{node: n0, status: {nodeInfo: {kubeletVersion: v1.36.0}}}]
