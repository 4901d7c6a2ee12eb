# Where the pod differs from its template in the thing that blocks it, the remedy goes to whoever changed it.
_template: &template {replicas: 1, template: {spec: {containers: [{name: main, resources: {requests: {cpu: 500m}}}]}}}
_set: &set {ReplicaSet: web-1, spec: *template}
_pod: &web {pod: web-1-a, owner: ReplicaSet/web-1, spec: {containers: [{name: main, resources: {requests: {cpu: 6}}}]}}
_small: &small {pod: web-1-a, owner: ReplicaSet/web-1, spec: {nodeSelector: {region: primary}, containers: [{name: main, resources: {requests: {cpu: 500m}}}]}}

a vertical autoscaler raised the CPU:
  cause: RequestTooLarge
  first: FixConfiguration
  has: [SetByVerticalAutoscaler]
  lacks: [LowerRequests]
  pending: [{<<: *web, metadata: {annotations: {vpaUpdates: "Pod resources updated by web-auto: container 0: cpu request"}}}]
  objects: [{node: n0}, *set]
a vertical autoscaler touched only the memory:
  cause: RequestTooLarge
  has: [DiffersFromTemplate]
  lacks: [SetByVerticalAutoscaler, LowerRequests]
  pending: [{<<: *web, metadata: {annotations: {vpaUpdates: "Pod resources updated by web-auto: container 0: memory request"}}}]
  objects: [{node: n0}, *set]
a StatefulSet's template was lowered after its pod was made:
  cause: RequestTooLarge
  first: LowerRequests
  lacks: [FixConfiguration]
  pending: [{<<: *web, pod: db-0, owner: StatefulSet/db, labels: {controller-revision-hash: db-old}}]
  objects: [{node: n0}, {StatefulSet: db, spec: *template, status: {updateRevision: db-new}}]
the namespace has a default selector:
  cause: NoMatchingNode
  first: FixConfiguration
  has: [SelectorFromAdmission]
  lacks: [RelaxConstraint]
  pending: [*small]
  objects: [{node: n0}, *set]
the selector is the template's own:
  cause: NoMatchingNode
  lacks: [SelectorFromAdmission, FixConfiguration]
  pending: [*small]
  objects:
  - {node: n0}
  - {ReplicaSet: web-1, spec: {template: {spec: {nodeSelector: {region: primary}, containers: [{name: main, resources: {requests: {cpu: 500m}}}]}}}}
a webhook added a resource:
  cause: ResourceNotOffered
  has: [ResourceFromAdmission]
  pending: [{<<: *web, spec: {containers: [{name: main, resources: {requests: {cpu: 500m, openshift.io/fastnet: 1}}}]}}]
  objects: [{node: n0}, *set]
