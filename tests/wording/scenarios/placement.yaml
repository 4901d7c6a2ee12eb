_port: &port {containers: [{name: main, ports: [{containerPort: 80, hostPort: 8080}]}]}
_apart: &apart {containers: [{name: main}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}}
_zones-apart: &zones-apart {containers: [{name: main}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}]}}}
_near: &near {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}}
_spread: &spread {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
_web: &web {labels: {app: web}}
_a: &zone-a {node: a0, labels: {topology.kubernetes.io/zone: zone-a}}
_b: &zone-b {node: b0, labels: {topology.kubernetes.io/zone: zone-b}}

another team holds the port:
  cause: HostPortConflict
  pending: [{pod: web, spec: *port}]
  objects: [{node: n0}, {pod: ingress, ns: edge, at: n0, owner: DaemonSet/ingress, spec: *port}]
the host network makes it a host port:
  cause: HostPortConflict
  pending: [{pod: web, spec: &host {hostNetwork: true, containers: [{name: main, ports: [{containerPort: 53, hostPort: 53, protocol: UDP}]}]}}]
  objects: [{node: n0}, {node: n1}, {pod: dns-0, at: n0, spec: *host}, {pod: dns-1, at: n1, spec: *host}]
a rollout waits for its own port:
  cause: HostPortConflict
  pending: [{pod: web-2-a, owner: ReplicaSet/web-2, spec: *port}]
  objects:
  - {node: n0}
  - {pod: web-1-a, at: n0, owner: ReplicaSet/web-1, spec: *port}
  - {Deployment: web, spec: {replicas: 1, template: {spec: *port}}}
  - {ReplicaSet: web-1, owner: Deployment/web, spec: {template: {spec: *port}}}
  - {ReplicaSet: web-2, owner: Deployment/web, spec: {template: {spec: *port}}}
more replicas than nodes:
  cause: PodAntiAffinityConflict
  pending: [{<<: *web, pod: web-2, owner: StatefulSet/web, spec: *apart}]
  objects:
  - {node: n0}
  - {node: n1}
  - {<<: *web, pod: web-0, at: n0, owner: StatefulSet/web, spec: *apart}
  - {<<: *web, pod: web-1, at: n1, owner: StatefulSet/web, spec: *apart}
  - {StatefulSet: web, spec: {template: {metadata: *web, spec: *apart}}}
more replicas than zones:
  cause: PodAntiAffinityConflict
  pending: [{<<: *web, pod: web-1, owner: StatefulSet/web, spec: *zones-apart}]
  objects:
  - *zone-a
  - {<<: *zone-a, node: a1}
  - {<<: *zone-a, node: a2}
  - {<<: *zone-a, node: a3}
  - {<<: *web, pod: web-0, at: a3, owner: StatefulSet/web, spec: *zones-apart}
  - {StatefulSet: web, spec: {template: {metadata: *web, spec: *zones-apart}}}
another team's rule repels the pod:
  cause: PodAntiAffinityConflict
  pending: [{<<: *web, pod: web}]
  objects:
  - {node: n0}
  - pod: vault-0
    ns: secure
    owner: StatefulSet/vault
    at: n0
    spec: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, namespaceSelector: {}, labelSelector: {matchLabels: {app: web}}}]}}}
the companion does not exist:
  cause: PodAffinityUnmet
  pending: [{pod: web, spec: *near}]
  objects: [{node: n0}, {node: n1}]
the companion's label is mistyped:
  cause: PodAffinityUnmet
  pending: [{pod: web, spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchExpressions: [{key: app, operator: In, values: [cahce]}]}}]}}}}]
  objects: [{node: n0}, {node: n1}, {node: n2}, {node: n3}, {pod: cache, at: n3, labels: {app: cache}}]
the companion has the recommended label key:
  cause: PodAffinityUnmet
  pending: [{pod: web, spec: *near}]
  objects: [{node: n0}, {node: n1}, {pod: cache, at: n1, labels: {app.kubernetes.io/name: cache}}]
the companion is in another namespace:
  cause: PodAffinityUnmet
  pending: [{pod: web, spec: *near}]
  objects: [{node: n0}, {pod: cache, ns: infra, at: n0, labels: {app: cache}}]
the companion is itself unscheduled:
  cause: PodAffinityUnmet
  pending: [{pod: web, spec: *near}, {pod: cache, labels: {app: cache}, requests: {cpu: 9}}]
  objects: [{node: n0}]
the companion's node is full:
  cause: NodesFull
  pending: [{pod: web, requests: {cpu: 2}, spec: *near}]
  objects: [{node: n0}, {node: n1}, {pod: cache, at: n0, labels: {app: cache}, requests: {cpu: 3}}]
a tainted zone holds the minimum down:
  cause: TopologySpreadUnmet
  pending: [{<<: *web, pod: web-1, spec: {topologySpreadConstraints: [*spread]}}]
  objects: [*zone-a, {<<: *zone-b, spec: {taints: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]}}, {<<: *web, pod: web-0, at: a0}]
the emptier zone is full:
  cause: NodesFull
  pending: [{<<: *web, pod: web-1, requests: {cpu: 2}, spec: {topologySpreadConstraints: [*spread]}}]
  objects: [*zone-a, *zone-b, {<<: *web, pod: web-0, at: a0}, {pod: batch, at: b0, requests: {cpu: 3}}]
minDomains wants a third zone:
  cause: TopologySpreadUnmet
  pending: [{<<: *web, pod: web-2, spec: {topologySpreadConstraints: [{<<: *spread, minDomains: 3}]}}]
  objects: [*zone-a, *zone-b, {<<: *web, pod: web-0, at: a0}, {<<: *web, pod: web-1, at: b0}]
the topology key is mistyped:
  cause: TopologySpreadUnmet
  pending: [{<<: *web, pod: web-0, spec: {topologySpreadConstraints: [{<<: *spread, topologyKey: kubernetes.io/zone}]}}]
  objects: [*zone-a, *zone-b]
no node has a zone:
  cause: TopologySpreadUnmet
  pending: [{<<: *web, pod: web-0, spec: {topologySpreadConstraints: [*spread]}}]
  objects: [{node: n0}]
