a value is mistyped:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {disktype: sdd}}}]
  objects: [{node: n0, labels: {disktype: ssd}}, {node: n1}]
a key was renamed:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {failure-domain.beta.kubernetes.io/zone: east}}}]
  objects: [{node: n0, labels: {topology.kubernetes.io/zone: east}}]
true against an empty value:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {node-role.kubernetes.io/worker: "true"}}}]
  objects: [{node: n0, labels: {node-role.kubernetes.io/worker: ""}}]
the terms match only apart:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {disktype: ssd, topology.kubernetes.io/zone: zone-b}}}]
  objects: [{node: n0, labels: {disktype: ssd, topology.kubernetes.io/zone: zone-a}}, {node: n1, labels: {topology.kubernetes.io/zone: zone-b}}]
no node has the architecture:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {kubernetes.io/arch: arm64}}}]
  objects: [{node: n0, labels: {kubernetes.io/arch: amd64}}]
the selector comes from a RuntimeClass:
  cause: NoMatchingNode
  pending: [{pod: web-a, owner: ReplicaSet/web, spec: {runtimeClassName: gvisor, nodeSelector: {runtime: gvsior}}}]
  objects: [{node: n0, labels: {runtime: gvisor}}, {RuntimeClass: gvisor, scheduling: {nodeSelector: {runtime: gvsior}}}]
the affinity has only an empty term:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}}}]
  objects: [{node: n0}]
the named node is gone:
  cause: NoMatchingNode
  pending: [{pod: web, spec: {nodeSelector: {kubernetes.io/hostname: old-7}}}]
  objects: [{node: n0}, {node: n1}]
the pool is tainted:
  cause: UntoleratedTaint
  pending: [{pod: train, requests: {nvidia.com/gpu: 1}}]
  objects: [{node: n0}, {node: g0, size: {nvidia.com/gpu: 2}, spec: {taints: [{key: accelerator, value: gpu, effect: NoSchedule}]}}]
a toleration has the wrong effect:
  cause: UntoleratedTaint
  pending: [{pod: web, spec: {tolerations: [{key: team, value: shop, effect: NoExecute}]}}]
  objects: [{node: n0, spec: &team {taints: [{key: team, value: shop, effect: NoSchedule}]}}, {node: n1, spec: *team}]
there is only a control plane:
  cause: UntoleratedTaint
  pending: [{pod: web}]
  objects: [{node: cp, spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}}]
the tainted node is also full:
  cause: UntoleratedTaint
  pending: [{pod: web, requests: {cpu: 2}}]
  objects: [{node: n0, spec: *team}, {pod: a, at: n0, requests: {cpu: 3}}]
the nodes are cordoned:
  cause: NodesCordoned
  pending: [{pod: web}]
  objects: [{node: n0, spec: &cordon {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}}, {node: n1, spec: *cordon}]
one node is full and the other cordoned:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}}]
  objects: [{node: n0, spec: *cordon}, {node: n1}, {pod: a, at: n1, requests: {cpu: 3}}]
the node is not ready:
  cause: NodesUnhealthy
  pending: [{pod: web}]
  objects:
  - node: n0
    spec: &unready {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}
    status: {conditions: [{type: Ready, status: "False", reason: KubeletNotReady, message: cni plugin not initialized}]}
one node is full and the other under disk pressure:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}}]
  objects:
  - {node: n0, spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}, status: {conditions: [{type: DiskPressure, status: "True", reason: KubeletHasDiskPressure}]}}
  - {node: n1}
  - {pod: a, at: n1, requests: {cpu: 3}}
a new node is starting:
  cause: NodesUnhealthy
  pending: [{pod: web}]
  objects: [{node: n0, spec: *unready, metadata: {creationTimestamp: "2026-03-09T07:59:30Z"}}]
a node agent never started:
  cause: NodesUnhealthy
  pending: [{pod: web}]
  objects: [{node: n0, spec: {taints: [{key: node.cilium.io/agent-not-ready, value: "true", effect: NoSchedule}]}}]
the node is being scaled down:
  cause: NodesUnhealthy
  pending: [{pod: web}]
  objects: [{node: n0, spec: {taints: [{key: ToBeDeletedByClusterAutoscaler, value: "1773043200", effect: NoSchedule}]}}]
there are no nodes:
  cause: NoNodes
  pending: [{pod: web, said: no nodes available to schedule pods}]
