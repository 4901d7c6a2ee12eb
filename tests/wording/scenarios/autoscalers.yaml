_pod: &web {pod: web, requests: {cpu: 2}}
_node: &node {node: n0, labels: {eks.amazonaws.com/nodegroup: general}}
_busy: &busy {pod: busy, at: n0, requests: {cpu: 1500m}}
_busier: &busier {pod: busier, at: n0, requests: {cpu: 1500m}}
_status: &status {ConfigMap: cluster-autoscaler-status, ns: kube-system}
_at-maximum: &at-maximum
  <<: *status
  data:
    status: |
      autoscalerStatus: Running
      nodeGroups:
      - {name: general, health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: 1}}
_at-zero: &at-zero
  <<: *status
  data:
    status: |
      autoscalerStatus: Running
      nodeGroups:
      - {name: general, health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: 5}}
      - {name: generals, health: {cloudProviderTarget: 0, maxSize: 5}}
_karpenter-node: &karpenter-node {node: n0, labels: {karpenter.sh/nodepool: general}}
_pool: &pool {NodePool: general, status: {conditions: [{type: Ready, status: "True"}]}}

cluster-autoscaler finds no group:
  cause: NodesFull
  pending: [*web]
  objects:
  - *node
  - *busy
  - *busier
  - {<<: *status, data: {status: "Cluster-autoscaler status at 2026-03-09 08:00:00 +0000 UTC:\nCluster-wide:\n  Health: Healthy (ready=1)\n"}}
  - {pod: autoscaler, ns: kube-system, at: n0, spec: {containers: [{name: cluster-autoscaler, command: ["--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/tutorial"]}]}}
  - {event: NotTriggerScaleUp, about: Pod/web, message: "pod didn't trigger scale-up: "}
cluster-autoscaler finds no group, and no such node would help:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 6}}]
  objects: [*node, {<<: *status, data: {status: "autoscalerStatus: Running"}}]
cluster-autoscaler is at its maximum:
  cause: NodesFull
  pending: [*web]
  objects: [*node, *busy, *busier, *at-maximum]
cluster-autoscaler blames a limit that does not matter:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 6}}]
  objects: [*node, *at-maximum, {event: NotTriggerScaleUp, about: Pod/web, message: "pod didn't trigger scale-up: 1 max node group size reached"}]
cluster-autoscaler backs off:
  cause: NodesFull
  pending: [*web]
  objects:
  - *node
  - *busy
  - *busier
  - <<: *status
    data:
      status: |
        autoscalerStatus: Running
        nodeGroups:
        - name: general
          health: {nodeCounts: {registered: {total: 1}}, cloudProviderTarget: 1, maxSize: 5}
          scaleUp: {status: Backoff, backoffInfo: {errorCode: QUOTA_EXCEEDED, errorMessage: Quota CPUS exceeded}}
cluster-autoscaler is scaling up:
  cause: NodesFull
  pending: [*web]
  objects: [*node, *busy, *busier, *at-zero, {event: TriggeredScaleUp, about: Pod/web, message: "pod triggered scale-up: [{general 1->2 (max: 5)}]"}]
cluster-autoscaler has stopped:
  cause: NodesFull
  pending: [*web]
  objects: [*node, *busy, *busier, {<<: *at-zero, metadata: {annotations: {cluster-autoscaler.kubernetes.io/last-updated: "2026-03-09 06:00:00 +0000 UTC"}}}]
cluster-autoscaler ignores a low priority:
  cause: NodesFull
  pending: [{<<: *web, spec: {priority: -20}}]
  objects: [*node, *busy, *busier, *at-zero]
cluster-autoscaler has a group at zero:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 6}}]
  objects: [*node, *at-zero]
cluster-autoscaler has the selected group at zero:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {eks.amazonaws.com/nodegroup: generals}}}]
  objects: [*node, *at-zero]
cluster-autoscaler does not manage the pool:
  cause: NodesFull
  pending: [{<<: *web, spec: {nodeSelector: {eks.amazonaws.com/nodegroup: fixed}}}]
  objects: [{node: n0, labels: {eks.amazonaws.com/nodegroup: fixed}}, {<<: *node, node: n1}, *busy, *busier, *at-maximum]
Karpenter may bring a larger node:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 32}}]
  objects: [*karpenter-node, *pool]
Karpenter has no instance so large:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 32}}]
  objects: [*karpenter-node, {<<: *pool, spec: {template: {spec: {requirements: [{key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["17"]}]}}}}]
Karpenter is at its limit:
  cause: NodesFull
  pending: [*web]
  objects: [*karpenter-node, *busy, *busier, {NodePool: general, spec: {limits: {cpu: 4}}, status: {resources: {cpu: 4}, conditions: [{type: Ready, status: "True"}]}}]
Karpenter's pool is not ready:
  cause: NodesFull
  pending: [*web]
  objects: [*karpenter-node, *busy, *busier, {NodePool: general, status: {conditions: [{type: Ready, status: "False", reason: NodeClassNotFound}]}}]
Karpenter is launching a node:
  cause: NodesFull
  pending: [*web]
  objects:
  - *karpenter-node
  - *busy
  - *busier
  - *pool
  - {NodeClaim: general-x7, labels: {karpenter.sh/nodepool: general}}
  - {event: Nominated, about: Pod/web, message: "Pod should schedule on: nodeclaim/general-x7"}
Karpenter's launch fails:
  cause: NodesFull
  pending: [*web]
  objects:
  - *karpenter-node
  - *busy
  - *busier
  - *pool
  - {NodeClaim: general-x7, labels: {karpenter.sh/nodepool: general}, status: {conditions: [{type: Launched, status: Unknown, reason: VCPULimitExceeded, message: vCPU quota used up}]}}
Karpenter's pool lacks the label:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {team: render}}}]
  objects: [*karpenter-node, *pool]
Karpenter's pool is tainted:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {karpenter.sh/nodepool: trainers}}}]
  objects:
  - *karpenter-node
  - *pool
  - {<<: *pool, NodePool: trainers, spec: {template: {spec: {taints: [{key: accelerator, value: tpu, effect: NoSchedule}]}}}}
only cluster-autoscaler's event can be read:
  cause: NodesFull
  pending: [*web]
  objects:
  - *node
  - *busy
  - *busier
  - {event: NotTriggerScaleUp, about: Pod/web, message: "pod didn't trigger scale-up: 1 max cluster cpu limit reached", source: {component: cluster-autoscaler}}
