_deployment: &owners
  ReplicaSet: web-1
  owner: Deployment/web
_template: &template {metadata: {labels: {app: web}}, spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}]}}

a pool's node type is too small:
  cause: RequestTooLarge
  pending: [{pod: ingest-1, owner: StatefulSet/ingest, requests: {cpu: 4, memory: 110Gi}, spec: {nodeSelector: {eks.amazonaws.com/nodegroup: ingest}, tolerations: [{key: dedicated, value: ingest}]}}]
  objects:
  - {StatefulSet: ingest, spec: {template: {spec: {containers: [{name: main, resources: {requests: {cpu: 4, memory: 110Gi}}}]}}}}
  - {node: ingest-a, labels: {eks.amazonaws.com/nodegroup: ingest}, size: {cpu: 16, memory: 105Gi}, spec: {taints: [{key: dedicated, value: ingest, effect: NoSchedule}]}, status: {capacity: {memory: 115Gi}}}
  - {node: batch-a, labels: {eks.amazonaws.com/nodegroup: batch}, spec: {taints: [{key: dedicated, value: batch, effect: NoSchedule}]}}
  - {pod: agent, ns: infra, owner: DaemonSet/agent, at: ingest-a, requests: {memory: 1Gi}}
one pod saturates the selected node:
  cause: NodesFull
  pending: [{pod: probe, requests: {memory: 2Gi}, spec: {nodeSelector: {role: edge}}}]
  objects:
  - {node: worker-7, labels: {role: edge}, size: {memory: 93Gi}}
  - {node: worker-8}
  - {pod: core-0, ns: telco, owner: StatefulSet/core, at: worker-7, requests: {memory: 92Gi}}
  - {StatefulSet: core, ns: telco, spec: {template: {spec: {containers: [{name: main, resources: {requests: {memory: 92Gi}}}]}}}}
a DaemonSet's pod is crowded out:
  cause: NodesFull
  pending:
  - pod: logs-x
    owner: DaemonSet/logs
    requests: {memory: 1Gi}
    spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n0]}]}]}}}}
  objects:
  - {DaemonSet: logs, spec: {template: {spec: {containers: [{name: main, resources: {requests: {memory: 1Gi}}}]}}}}
  - {node: n0}
  - {node: n1}
  - {pod: cache, ns: other, at: n0, requests: {memory: 15900Mi}}
pod slots run out:
  cause: NodesFull
  pending: [{pod: web}]
  objects: [{node: n0, size: {pods: 2}}, {pod: a, at: n0, owner: ReplicaSet/a}, {pod: b, at: n0}]
each node lacks something else:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2, memory: 8Gi}}]
  objects: [{node: n0}, {node: n1}, {pod: a, at: n0, requests: {cpu: 3}}, {pod: b, at: n1, requests: {memory: 15Gi}}]
no node type has both:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 8, memory: 32Gi}}]
  objects: [{node: compute, size: {cpu: 16}}, {node: roomy, size: {memory: 64Gi}}]
free room is fragmented:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 1678m}}]
  objects: [{node: n0}, {node: n1}, {pod: a, at: n0, requests: {cpu: 3100m}}, {pod: b, at: n1, requests: {cpu: 3200m}}]
ephemeral storage is short:
  cause: RequestTooLarge
  pending: [{pod: build, owner: Job/build, requests: {ephemeral-storage: 100Gi}}]
  objects:
  - {node: n0}
  - {Job: build, labels: {controller-uid: x}, spec: {template: {metadata: {labels: {batch.kubernetes.io/controller-uid: x}}, spec: {containers: [{name: main, resources: {requests: {ephemeral-storage: 100Gi}}}]}}}}
capital M for millicores:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 250M}}]
  objects: [{node: n0}]
millicores without the m:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 500}}]
  objects: [{node: n0}]
small m for memory is only a warning:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2, memory: 400m}}]
  objects: [{node: n0}, {pod: a, at: n0, requests: {cpu: 3}}]
an init container and a sidecar make the number:
  cause: RequestTooLarge
  pending:
  - pod: web
    spec: {initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 1500m}}}, {name: migrate, resources: {requests: {cpu: 3}}}]}
  objects: [{node: n0}]
a RuntimeClass adds overhead:
  cause: RequestTooLarge
  pending: [{pod: web, requests: {cpu: 3900m}, spec: {runtimeClassName: kata, overhead: {cpu: 250m}}}]
  objects: [{node: n0}, {RuntimeClass: kata, overhead: {podFixed: {cpu: 250m}}}]
a pod-level request:
  cause: RequestTooLarge
  pending: [{pod: web, spec: {resources: {requests: {cpu: 6}}}}]
  objects: [{node: n0}]
a LimitRange set the request:
  cause: NodesFull
  pending: [{pod: web-1-a, owner: ReplicaSet/web-1, requests: {cpu: 2}}]
  objects:
  - {node: n0}
  - {pod: a, at: n0, requests: {cpu: 1500m}}
  - {pod: b, at: n0, requests: {cpu: 1500m}}
  - {LimitRange: defaults, spec: {limits: [{type: Container, defaultRequest: {cpu: 2}}]}}
  - {Deployment: web, spec: &bare {template: {spec: {containers: [{name: main}]}}}}
  - {<<: *owners, spec: *bare}
a limit stands in for the request:
  cause: RequestTooLarge
  pending: [{pod: web-1-a, owner: ReplicaSet/web-1, spec: {containers: [{name: main, resources: {requests: {cpu: 8}, limits: {cpu: 8}}}]}}]
  objects:
  - {node: n0}
  - {Deployment: web, spec: &limited {template: {spec: {containers: [{name: main, resources: {limits: {cpu: 8}}}]}}}}
  - {<<: *owners, spec: *limited}
a webhook raised the request:
  cause: RequestTooLarge
  pending: [{pod: web-1-a, owner: ReplicaSet/web-1, requests: {cpu: 6}}]
  objects: [{node: n0}, {Deployment: web, spec: {template: *template}}, {<<: *owners, spec: {template: *template}}]
an injected sidecar tips it over:
  cause: RequestTooLarge
  pending:
  - {pod: web-1-a, owner: ReplicaSet/web-1, spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}, {name: mesh, resources: {requests: {cpu: 4}}}]}}
  objects: [{node: n0}, {Deployment: web, spec: {template: *template}}, {<<: *owners, spec: {template: *template}}]
an operator owns the pod:
  cause: RequestTooLarge
  pending: [{pod: web-a, owner: Rollout/web, requests: {cpu: 6}}]
  objects: [{node: n0}]
a neighbour is terminating:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}}]
  objects: [{node: n0}, {pod: old, at: n0, requests: {cpu: 3}, metadata: {deletionTimestamp: "2026-03-09T08:00:20Z"}}]
a neighbour is stuck terminating:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}}]
  objects: [{node: n0}, {pod: old, at: n0, requests: {cpu: 3}, metadata: {deletionTimestamp: "2026-03-09T06:00:00Z"}}]
a higher class would preempt:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}}]
  objects: [{node: n0}, {pod: batch, ns: other, at: n0, requests: {cpu: 4}}, {PriorityClass: urgent, value: 1000}]
preemption is switched off:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}, spec: {priority: 1000, preemptionPolicy: Never}}]
  objects: [{node: n0}, {pod: batch, at: n0, requests: {cpu: 4}}]
the room is promised to another pod:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}}, {pod: urgent, requests: {cpu: 3}, spec: {priority: 9}, status: {nominatedNodeName: n0}}]
  objects: [{node: n0}]
