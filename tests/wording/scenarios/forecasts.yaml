# "Wait" is a forecast, and expires. The time is 08:00.
_pod: &api {pod: api, requests: {cpu: 3}, metadata: {creationTimestamp: "2026-03-09T07:20:00Z"}}
_node: &node {node: n0, labels: {karpenter.sh/nodepool: apps, node.kubernetes.io/instance-type: c7g.xlarge}}
_busy: &busy {pod: busy, at: n0, requests: {cpu: 2}}
_ready: &ready {type: Ready, status: "True"}
_pool: &pool {NodePool: apps, metadata: {creationTimestamp: "2026-03-01T00:00:00Z"}, status: {conditions: [*ready]}}
_nominated: &nominated {event: Nominated, about: Pod/api, message: "Pod should schedule on: nodeclaim/apps-k2"}
_claim: &claim {NodeClaim: apps-k2, labels: {karpenter.sh/nodepool: apps}}
_launched: &launched {type: Launched, status: "True"}
_system: &system {node: sys, spec: {taints: [{key: CriticalAddonsOnly, effect: NoSchedule}]}}
_guarded-pool: &guarded-pool
  <<: *pool
  spec: {template: {spec: {startupTaints: [{key: falco.org/pending, effect: NoSchedule}]}}}
_guarded-node: &guarded-node {<<: *node, spec: {taints: [{key: falco.org/pending, effect: NoSchedule}]}}
_group-node: &group-node {node: n0, labels: {kubernetes.azure.com/agentpool: user}}
_growing: &growing
  ConfigMap: cluster-autoscaler-status
  ns: kube-system
  data:
    status: |
      autoscalerStatus: Running
      nodeGroups:
      - name: aks-user-27182818-vmss
        health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 2, maxSize: 9}
        scaleUp: {status: InProgress}
_triggered: &triggered {event: TriggeredScaleUp, about: Pod/api, message: "pod triggered scale-up: [{aks-user-27182818-vmss 1->2 (max: 9)}]"}
_timeout: &timeout
  event: ScaleUpTimedOut
  ns: kube-system
  about: ConfigMap/cluster-autoscaler-status
  message: Nodes added to group aks-user-27182818-vmss failed to register within 15m2s

a claim is launching:
  cause: NodesFull
  outlook: Resolving
  first: Wait
  pending: [*api]
  objects: [*node, *busy, *pool, *nominated, {<<: *claim, metadata: {creationTimestamp: "2026-03-09T07:52:00Z"}, status: {conditions: [*launched]}}]
a claim has not registered in twenty minutes:
  cause: NodesFull
  autoscaler: Backoff
  first: FixAutoscaler
  pending: [*api]
  objects: [*node, *busy, *pool, *nominated, {<<: *claim, metadata: {creationTimestamp: "2026-03-09T07:40:00Z"}, status: {conditions: [*launched]}}]
a young claim in a pool whose launches are refused:
  cause: UntoleratedTaint
  autoscaler: Backoff
  first: FixAutoscaler
  pending: [*api]
  objects:
  - *system
  - {<<: *pool, status: {conditions: [*ready, {type: NodeRegistrationHealthy, status: "False", reason: AuthorizationFailed}]}}
  - *nominated
  - {<<: *claim, metadata: {creationTimestamp: "2026-03-09T07:59:00Z"}}
a node keeps its pool's start-up taint:
  cause: UntoleratedTaint
  outlook: NeedsChange
  autoscaler: Backoff
  first: RepairNode
  lacks: [AddToleration, AddNode]
  pending: [*api]
  objects:
  - *guarded-node
  - *guarded-pool
  - *nominated
  - {<<: *claim, status: {conditions: [*launched, {type: Registered, status: "True", lastTransitionTime: "2026-03-09T07:22:00Z"}]}}
  - {DaemonSet: falco, ns: security, spec: {template: {spec: {containers: [{name: falco}]}}}}
a node has had its pool's start-up taint for two minutes:
  cause: UntoleratedTaint
  outlook: Resolving
  first: Wait
  pending: [*api]
  objects: [{<<: *guarded-node, metadata: {creationTimestamp: "2026-03-09T07:58:00Z"}}, *guarded-pool, *nominated]
the third try within an hour:
  cause: NodesFull
  autoscaler: Backoff
  first: FixAutoscaler
  pending: [*api]
  objects: [*group-node, *busy, *growing, *triggered, *timeout, {<<: *timeout, metadata: {name: earlier}, lastTimestamp: "2026-03-09T07:35:00Z"}]
the second try, and one of yesterday:
  cause: NodesFull
  autoscaler: ScalingUp
  first: Wait
  pending: [*api]
  objects: [*group-node, *busy, *growing, *triggered, *timeout, {<<: *timeout, metadata: {name: earlier}, lastTimestamp: "2026-03-08T07:35:00Z"}]
the node of a scale-up never gets ready:
  cause: NodesUnhealthy
  outlook: NeedsChange
  autoscaler: Backoff
  first: RepairNode
  pending: [*api]
  objects:
  - <<: *group-node
    metadata: {creationTimestamp: "2026-03-09T07:47:00Z"}
    spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}
    status: {conditions: [{type: Ready, status: "False", message: container runtime is down}]}
  - *triggered
  - <<: *growing
    data:
      status: |
        autoscalerStatus: Running
        nodeGroups:
        - name: aks-user-27182818-vmss
          health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: 9}
          scaleUp: {status: InProgress}
Karpenter has said nothing for forty minutes:
  cause: NodesFull
  autoscaler: Stale
  first: FixAutoscaler
  pending: [*api]
  objects: [*node, *busy, *pool]
Karpenter's silence is unknown without events:
  cause: NodesFull
  autoscaler: Unknown
  omits: [Event]
  pending: [*api]
  objects: [*node, *busy, *pool]
a limit hides the type that would fit:
  cause: NodesFull
  autoscaler: AtLimit
  pending: [*api]
  objects:
  - *node
  - *busy
  - {<<: *pool, spec: {limits: {cpu: 100, memory: 24Gi}}, status: {resources: {cpu: 4, memory: 16Gi}, conditions: [*ready]}}
  - {event: FailedScheduling, about: Pod/api, message: "(combined from similar events): Failed to schedule pod, no instance type has enough resources"}
the pool that suits is not ready, and another is:
  cause: NoMatchingNode
  autoscaler: NoNodeGroups
  first: FixAutoscaler
  pending: [{<<: *api, spec: {nodeSelector: {team: search}}}]
  objects:
  - *node
  - *pool
  - NodePool: search
    spec: {template: {metadata: {labels: {team: search}}}}
    status: {conditions: [{type: Ready, status: "False"}, {type: NodeClassReady, status: "False", reason: SubnetsNotFound}]}
  - {event: FailedScheduling, about: Pod/api, message: "Failed to schedule pod, incompatible requirements"}
a pod selects a managed node group beside Karpenter:
  cause: NodesFull
  autoscaler: IgnoresPod
  lacks: [FixAutoscaler]
  pending: [{<<: *api, spec: {nodeSelector: {eks.amazonaws.com/nodegroup: core}}}]
  objects: [{node: n0, labels: {eks.amazonaws.com/nodegroup: core}}, *busy, *pool]
