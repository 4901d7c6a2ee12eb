# The NodePool has spent its CPU limit, though the pod is short of memory.
expect:
  cause: NodesFull
  autoscaler: AtLimit
  agreement: Agrees
  mentions: [general, cpu]
  offers: [FixAutoscaler]
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m, memory: 2560Mi}}}]}}
afterwards:
- {apiVersion: v1, kind: Event, metadata: {name: web.failedscheduling, namespace: default}, involvedObject: {apiVersion: v1, kind: Pod, name: web, namespace: default}, reason: FailedScheduling, message: "Failed to schedule pod, all available instance types exceed limits for nodepool (NodePool=general)", type: Warning, count: 3, source: {component: karpenter}, firstTimestamp: "{now}", lastTimestamp: "{now}"}
objects:
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: nodepools.karpenter.sh}, spec: {group: karpenter.sh, scope: Cluster, names: {kind: NodePool, plural: nodepools}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: nodeclaims.karpenter.sh}, spec: {group: karpenter.sh, scope: Cluster, names: {kind: NodeClaim, plural: nodeclaims}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
- {apiVersion: v1, kind: Node, metadata: {name: k0, labels: {kubernetes.io/hostname: k0, kubernetes.io/os: linux, kubernetes.io/arch: amd64, karpenter.sh/nodepool: general}}, spec: {}, status: {capacity: {cpu: "2", memory: 4Gi, pods: "110", ephemeral-storage: 80Gi}, allocatable: {cpu: "2", memory: 4Gi, pods: "110", ephemeral-storage: 80Gi}, conditions: [{type: Ready, status: "True"}]}}
- {apiVersion: v1, kind: Pod, metadata: {name: busy, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {memory: 3Gi}}}], nodeName: k0}, status: {phase: Running}}
- {apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: general}, spec: {limits: {cpu: "2", memory: 64Gi}, template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: base}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}}}, status: {resources: {cpu: "2", memory: 4Gi, nodes: "1"}, conditions: [{type: Ready, status: "True", reason: Ready, message: "", lastTransitionTime: "{now}"}]}}
