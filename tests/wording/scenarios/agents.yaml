# From what a node lacks to the DaemonSet or controller that is broken.
_fpga-pod: &fpga-pod {pod: encode, requests: {xilinx.com/fpga: 1}, spec: {tolerations: [{key: video, operator: Exists}]}}
_fpga-node: &fpga-node {node: n0, labels: {cloud.google.com/gke-nodepool: fpga}, spec: {taints: [{key: video, effect: NoSchedule}]}}
_fpga-plugin: &fpga-plugin {DaemonSet: xilinx-device-plugin, ns: devices, spec: {template: {spec: {containers: [{name: plugin}]}}}}
_crashing: &crashing {containerStatuses: [{name: main, state: {waiting: {reason: CrashLoopBackOff}}}]}
_no-network: &no-network
  node: n0
  spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}
  status: {conditions: [{type: Ready, status: "False", message: "NetworkReady=false reason:NetworkPluginNotReady"}]}
_anywhere: &anywhere {template: {spec: {containers: [{name: main}], tolerations: [{operator: Exists}]}}}
_uninitialized: &uninitialized {node: n0, spec: {taints: [{key: node.cloudprovider.kubernetes.io/uninitialized, value: "true", effect: NoSchedule}]}}
_with-claim: &with-claim {pod: db, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
_unbound: &unbound {PersistentVolumeClaim: data, spec: {storageClassName: block}}
_class: &class {StorageClass: block, provisioner: cinder.csi.openstack.org, volumeBindingMode: Immediate}
_provisioner: &provisioner {StatefulSet: cinder-csi-controller, ns: storage, spec: {replicas: 1, template: {spec: {containers: [{name: main}]}}}}
_provisioner-pod: &provisioner-pod {pod: cinder-csi-controller-0, ns: storage, at: n0, owner: StatefulSet/cinder-csi-controller}
_bound: &bound
  PersistentVolumeClaim: data
  metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {volumeName: pv-1}
_azure-volume: &azure-volume
  PersistentVolume: pv-1
  spec:
    csi: {driver: disk.csi.azure.com}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.disk.csi.azure.com/zone, operator: In, values: [westeurope-2]}]}]}}
_azure-driver:
- &azure-driver {DaemonSet: csi-azuredisk-node, ns: storage, spec: *anywhere}
- &azure-driver-pod {pod: csi-azuredisk-node-x, ns: storage, at: n0, owner: DaemonSet/csi-azuredisk-node, status: *crashing}
_silent: &silent
  spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}
  status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: "2026-03-09T07:49:00Z"}]}

a device plugin does not tolerate the node's taint:
  cause: ResourceNotOffered
  first: FixDevices
  has: [DevicePlugin]
  pending: [*fpga-pod]
  objects: [*fpga-node, *fpga-plugin]
devices are in the capacity and not allocatable:
  cause: ResourceNotOffered
  has: [DevicesUnhealthy]
  pending: [*fpga-pod]
  objects: [{<<: *fpga-node, status: {capacity: {xilinx.com/fpga: 2}}}]
one node of a pool has lost its devices:
  cause: NodesFull
  first: FixDevices
  has: [SiblingLacksResource]
  pending: [*fpga-pod]
  objects:
  - *fpga-node
  - {<<: *fpga-node, node: n1, size: {xilinx.com/fpga: 1}}
  - {<<: *fpga-pod, pod: other, at: n1}
  - {DaemonSet: card-agent, ns: devices, spec: *anywhere}
  - {pod: card-agent-a, ns: devices, at: n0, owner: DaemonSet/card-agent, status: *crashing}
  - {pod: card-agent-b, ns: devices, at: n1, owner: DaemonSet/card-agent}
a node of another pool never had the devices:
  cause: NodesFull
  lacks: [SiblingLacksResource, FixDevices]
  pending: [*fpga-pod]
  objects: [{node: n0}, {<<: *fpga-node, node: n1, size: {xilinx.com/fpga: 1}}, {<<: *fpga-pod, pod: other, at: n1}]
a resource that the pod requests too is no substitute:
  cause: ResourceNotOffered
  lacks: [SimilarResources]
  pending: [{pod: radio, requests: {intel.com/sriov_a: 1, intel.com/sriov_b: 1}}]
  objects: [{node: n0, size: {intel.com/sriov_a: 4}}]
the network plugin crashes on every node:
  cause: NodesUnhealthy
  outlook: NeedsChange
  first: RepairNode
  has: [NetworkPlugin, FaultOfAllSiblings]
  lacks: [AddNode]
  pending: [{pod: web}]
  objects:
  - *no-network
  - {<<: *no-network, node: n1}
  - {DaemonSet: kube-flannel-ds, ns: network, spec: *anywhere}
  - {pod: kube-flannel-ds-a, ns: network, at: n0, owner: DaemonSet/kube-flannel-ds, status: *crashing}
the cloud controller waits for the taint that it lifts:
  cause: NodesUnhealthy
  first: RepairNode
  has: [StartUpTaint]
  pending: [{pod: web}]
  objects:
  - *uninitialized
  - {Deployment: hcloud-cloud-controller-manager, ns: cloud, spec: {template: {spec: {containers: [{name: main}]}}}}
  - {ReplicaSet: ccm-1, ns: cloud, owner: Deployment/hcloud-cloud-controller-manager, spec: {template: {spec: {containers: [{name: main}]}}}}
  - {pod: ccm-1-a, ns: cloud, owner: ReplicaSet/ccm-1}
the agent that sets a selected label crashes:
  cause: NoMatchingNode
  has: [LabelNotSet]
  lacks: [ProvideMatchingNode]
  pending: [{pod: web, spec: {nodeSelector: {feature.node.kubernetes.io/cpu-cpuid.AVX512F: "true"}}}]
  objects:
  - {node: n0}
  - {DaemonSet: nfd-worker, ns: discovery, spec: *anywhere}
  - {pod: nfd-worker-a, ns: discovery, at: n0, owner: DaemonSet/nfd-worker, status: *crashing}
the storage system crashes:
  cause: VolumeClaimUnbound
  outlook: NeedsChange
  has: [ProvisionerDown]
  pending: [*with-claim]
  objects: [{node: n0}, *unbound, *class, {CSIDriver: cinder.csi.openstack.org}, *provisioner, {<<: *provisioner-pod, status: *crashing}]
the storage system runs:
  cause: VolumeClaimUnbound
  outlook: Unknown
  lacks: [ProvisionerDown]
  pending: [*with-claim]
  objects: [{node: n0}, *unbound, *class, {CSIDriver: cinder.csi.openstack.org}, *provisioner, *provisioner-pod]
a volume's driver crashes on the node in its zone:
  cause: VolumeTopologyConflict
  has: [StorageDriverMissing]
  pending: [*with-claim]
  objects: [{node: n0, labels: {topology.kubernetes.io/zone: westeurope-2}}, *bound, *azure-volume, *azure-driver, *azure-driver-pod]
a volume's driver crashes on a node in another zone:
  cause: VolumeTopologyConflict
  lacks: [StorageDriverMissing]
  pending: [*with-claim]
  objects: [{node: n0, labels: {topology.kubernetes.io/zone: westeurope-1}}, *bound, *azure-volume, *azure-driver, *azure-driver-pod]
a zone is down, and the rest is full:
  cause: NodesFull
  first: RepairNode
  has: [NodesDown]
  pending: [{pod: web, requests: {cpu: 3}}]
  objects:
  - {node: n0, labels: {topology.kubernetes.io/zone: fra-1}}
  - {pod: busy, at: n0, requests: {cpu: 3}}
  - {<<: *silent, node: n1, labels: {topology.kubernetes.io/zone: fra-2}}
  - {<<: *silent, node: n2, labels: {topology.kubernetes.io/zone: fra-2}}
a node is down that was too small anyway:
  cause: NodesFull
  lacks: [NodesDown, RepairNode]
  pending: [{pod: web, requests: {cpu: 3}}]
  objects: [{node: n0}, {pod: busy, at: n0, requests: {cpu: 3}}, {<<: *silent, node: n1, size: {cpu: 2}}]
