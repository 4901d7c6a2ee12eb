# What looks like a familiar mistake, and is another or none.
_general: &general {node: n0, labels: {eks.amazonaws.com/nodegroup: general}}
_status: &status
  ConfigMap: cluster-autoscaler-status
  ns: kube-system
  data:
    status: |
      autoscalerStatus: Running
      nodeGroups:
      - {name: general, health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: 5}}
      - {name: eks-large-1ac7e0b2-55d1-9f03-7be4-0c2d9a61f3e8, health: {cloudProviderTarget: 0, maxSize: 5}}
_dedicated: &dedicated {taints: [{key: dedicated, effect: NoSchedule}]}
_with-claim: &with-claim {pod: db, spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}
_bound: &bound {PersistentVolumeClaim: data, metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: pv-1}}
_in-zone-a: &in-zone-a {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-a]}]}
_in-zone-b: &in-zone-b {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-b]}]}
_main: &main {name: main, resources: {requests: {cpu: 500m}}}

a mistyped key names a group that has nodes:
  cause: NoMatchingNode
  first: FixSelector
  has: [NearMiss]
  lacks: [NamesEmptyGroup, Wait]
  pending: [{pod: web, spec: {nodeSelector: {eks.amazonaws.com/nodegrop: general}}}]
  objects: [*general, *status]
a selector rules out the group at zero:
  cause: NoMatchingNode
  lacks: [NamesEmptyGroup]
  pending:
  - pod: web
    spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: eks.amazonaws.com/nodegroup, operator: NotIn, values: [general, large]}]}]}}}}
  objects: [*general, *status]
a pod that shuns Karpenter's nodes may use a group at zero:
  cause: RequestTooLarge
  autoscaler: Unknown
  pending:
  - pod: web
    requests: {cpu: 6}
    spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]}]}}}}
  objects: [*general, *status]
west is no typo for east:
  cause: NoMatchingNode
  lacks: [NearMiss, FixSelector]
  pending: [{pod: web, spec: {nodeSelector: {topology.kubernetes.io/zone: us-west-1a}}}]
  objects: [{node: n0, labels: {topology.kubernetes.io/zone: us-east-1a}}]
the nodes have more values than are shown:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {kubernetes.io/hostname: n9}}}]
  objects: [{node: n0}, {node: n1}, {node: n2}, {node: n3}, {node: n4}, {node: n5}, {node: n6}, {node: n7}]
512Gi are meant where a tainted node has them:
  cause: RequestTooLarge
  lacks: [UnitSlip]
  pending: [{pod: web, requests: {memory: 512Gi}}]
  objects: [{node: n0}, {node: n1, size: {memory: 1Ti}, spec: *dedicated}]
128 cores are meant where a tainted node has them:
  cause: RequestTooLarge
  lacks: [UnitSlip]
  pending: [{pod: web, requests: {cpu: 128}}]
  objects: [{node: n0}, {node: n1, size: {cpu: 192}, spec: *dedicated}]
a volume is in either of two zones:
  cause: VolumeTopologyConflict
  lacks: [FixAutoscaler]
  pending: [*with-claim]
  objects:
  - {node: n0, labels: {topology.kubernetes.io/zone: zone-c}}
  - *bound
  - {PersistentVolume: pv-1, spec: {nodeAffinity: {required: {nodeSelectorTerms: [*in-zone-a, *in-zone-b]}}}}
  - NodePool: general
    spec: {template: {spec: {requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [zone-b, zone-c]}]}}}
    status: {conditions: [{type: Ready, status: "True"}]}
a volume is anywhere but in one zone:
  cause: VolumeTopologyConflict
  pending: [*with-claim]
  objects:
  - {node: n0, labels: {topology.kubernetes.io/zone: zone-a}}
  - *bound
  - PersistentVolume: pv-1
    spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: NotIn, values: [zone-a]}]}]}}}
a stuck pod holds none of the room that is coming free:
  cause: NodesFull
  outlook: Resolving
  lacks: [NeighbourStuck]
  pending: [{pod: web, requests: {cpu: 2}}]
  objects:
  - {node: n0}
  - {pod: old, at: n0, requests: {cpu: 3}, metadata: {deletionTimestamp: "2026-03-09T08:00:20Z"}}
  - {pod: stuck, at: n0, metadata: {deletionTimestamp: "2026-03-09T06:00:00Z"}}
of two stuck pods the larger holds the room:
  cause: NodesFull
  has: [NeighbourStuck]
  pending: [{pod: web, requests: {cpu: 2}}]
  objects:
  - {node: n0}
  - {pod: a-small, at: n0, metadata: {deletionTimestamp: "2026-03-09T06:00:00Z"}}
  - {pod: b-large, at: n0, requests: {cpu: 3}, metadata: {deletionTimestamp: "2026-03-09T06:00:00Z"}}
the second of a neighbour's terms repels the pod:
  cause: PodAntiAffinityConflict
  has: [WhoseRule]
  pending: [{pod: web, labels: {app: web, tier: front}}]
  objects:
  - {node: n0}
  - pod: vault
    at: n0
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {tier: front}}}
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
a container was taken out of the template, not injected:
  cause: RequestTooLarge
  first: LowerRequests
  has: [DiffersFromTemplate]
  lacks: [InjectedContainer, FixConfiguration]
  pending:
  - {pod: db-0, owner: StatefulSet/db, labels: {controller-revision-hash: db-old}, spec: {containers: [*main, {name: indexer, resources: {requests: {cpu: 6}}}]}}
  objects: [{node: n0}, {StatefulSet: db, spec: {template: {spec: {containers: [*main]}}}, status: {updateRevision: db-new}}]
huge pages for the pod as a whole are not a webhook's:
  cause: ResourceNotOffered
  lacks: [ResourceFromAdmission]
  pending: [{pod: web-1-a, owner: ReplicaSet/web-1, spec: &pod-level {containers: [*main], resources: {requests: {hugepages-2Mi: 1Gi}, limits: {hugepages-2Mi: 1Gi}}}}]
  objects: [{node: n0}, {ReplicaSet: web-1, spec: {template: {spec: *pod-level}}}]
the input has a device plugin's pod, and no DaemonSets:
  cause: ResourceNotOffered
  lacks: [DevicePlugin]
  omits: [DaemonSet]
  pending: [{pod: train, requests: {nvidia.com/gpu: 1}}]
  objects: [{node: n0}, {pod: nvidia-device-plugin-a, ns: kube-system, at: n0, owner: DaemonSet/nvidia-device-plugin}]
a vertical autoscaler set only the sidecar's request:
  cause: RequestTooLarge
  has: [DiffersFromTemplate]
  lacks: [SetByVerticalAutoscaler]
  pending:
  - pod: web-1-a
    owner: ReplicaSet/web-1
    metadata: {annotations: {vpaUpdates: "Pod resources updated by web-auto: container 0: ; container 1: cpu request"}}
    spec: {containers: [{name: main, resources: {requests: {cpu: 6}}}, {name: proxy}]}
  objects: [{node: n0}, {ReplicaSet: web-1, spec: {template: {spec: {containers: [*main, {name: proxy}]}}}}]
a DaemonSet that updates on delete may have a newer template:
  cause: RequestTooLarge
  has: [DiffersFromTemplate]
  lacks: [FixConfiguration]
  pending: [{pod: agent-a, owner: DaemonSet/agent, spec: {containers: [{name: main, resources: {requests: {cpu: 6}}}]}}]
  objects: [{node: n0}, {DaemonSet: agent, spec: {updateStrategy: {type: OnDelete}, template: {spec: {containers: [*main]}}}}]
