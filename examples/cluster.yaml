# What this command printed on a test cluster of six nodes, less fields that have no bearing on scheduling:
#   kubectl get nodes,daemonsets,statefulsets,pods -A -o yaml
# The pod analytics/ingest-1 is Pending, and the scheduler's message is mostly about taints.
apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      dedicated: batch
      eks.amazonaws.com/nodegroup: batch
      kubernetes.io/hostname: batch-0
      kubernetes.io/os: linux
    name: batch-0
    uid: 7c107c63-1689-445b-b905-697d5cbfb010
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: batch
  status:
    allocatable:
      cpu: "32"
      memory: 240Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
    nodeInfo:
      kubeletVersion: v1.34.3
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      dedicated: batch
      eks.amazonaws.com/nodegroup: batch
      kubernetes.io/hostname: batch-1
      kubernetes.io/os: linux
    name: batch-1
    uid: 1afadf40-c1cc-4ee9-b79a-fc977011394e
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: batch
  status:
    allocatable:
      cpu: "32"
      memory: 240Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
    nodeInfo:
      kubeletVersion: v1.34.3
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      dedicated: ingest-worker
      eks.amazonaws.com/nodegroup: ingest
      kubernetes.io/hostname: ingest-a
      kubernetes.io/os: linux
    name: ingest-a
    uid: 3d5efe05-987c-4815-bcdc-b1196901c721
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: ingest
  status:
    allocatable:
      cpu: "16"
      memory: 105Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
    nodeInfo:
      kubeletVersion: v1.34.3
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      dedicated: search
      eks.amazonaws.com/nodegroup: search
      kubernetes.io/hostname: search-0
      kubernetes.io/os: linux
    name: search-0
    uid: f5260d4a-ceb9-4821-9aca-fe2ca1307f38
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: search
  status:
    allocatable:
      cpu: "32"
      memory: 60Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
    nodeInfo:
      kubeletVersion: v1.34.3
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      dedicated: stream
      eks.amazonaws.com/nodegroup: stream
      kubernetes.io/hostname: stream-0
      kubernetes.io/os: linux
    name: stream-0
    uid: dc674cbe-2939-4197-8908-52641a6c5b56
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: stream
  status:
    allocatable:
      cpu: "32"
      memory: 60Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
    nodeInfo:
      kubeletVersion: v1.34.3
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      dedicated: stream
      eks.amazonaws.com/nodegroup: stream
      kubernetes.io/hostname: stream-1
      kubernetes.io/os: linux
    name: stream-1
    uid: 0388cbce-cb3e-48ce-8f20-d97165cc3f97
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
      value: stream
  status:
    allocatable:
      cpu: "32"
      memory: 60Gi
      pods: "110"
    conditions:
    - status: "True"
      type: Ready
    nodeInfo:
      kubeletVersion: v1.34.3
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    name: agent
    namespace: kube-system
    uid: a619a850-1bc0-4ae2-8810-c5c2128f6631
  spec:
    selector:
      matchLabels:
        app: agent
    template:
      metadata:
        labels:
          app: agent
      spec:
        containers:
        - image: registry.example/app:1
          name: main
          resources:
            requests:
              memory: 1Gi
        schedulerName: default-scheduler
        tolerations:
        - operator: Exists
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    name: ingest
    namespace: analytics
    uid: ab5bb485-78a3-46ec-95c0-afa6f2460a42
  spec:
    podManagementPolicy: OrderedReady
    replicas: 2
    selector:
      matchLabels:
        app: ingest
    serviceName: ingest
    template:
      metadata:
        labels:
          app: ingest
      spec:
        containers:
        - image: registry.example/app:1
          name: main
          resources:
            limits:
              memory: 110Gi
            requests:
              cpu: "4"
              memory: 110Gi
        nodeSelector:
          dedicated: ingest-worker
        schedulerName: default-scheduler
        tolerations:
        - effect: NoSchedule
          key: dedicated
          operator: Equal
          value: ingest
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      app: ingest
    name: ingest-0
    namespace: analytics
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: ingest
      uid: ab5bb485-78a3-46ec-95c0-afa6f2460a42
    uid: 4e56a0b2-b397-4f84-b4bc-b9439b69ff0f
  spec:
    containers:
    - image: registry.example/app:1
      name: main
      resources:
        requests:
          cpu: "4"
          memory: 90Gi
    nodeName: ingest-a
    nodeSelector:
      dedicated: ingest-worker
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    schedulerName: default-scheduler
    tolerations:
    - effect: NoSchedule
      key: dedicated
      operator: Equal
      value: ingest
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      app: ingest
    name: ingest-1
    namespace: analytics
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: ingest
      uid: ab5bb485-78a3-46ec-95c0-afa6f2460a42
    uid: ccdbd31d-4836-4fde-bde8-087caec60a82
  spec:
    containers:
    - image: registry.example/app:1
      name: main
      resources:
        limits:
          memory: 110Gi
        requests:
          cpu: "4"
          memory: 110Gi
    nodeSelector:
      dedicated: ingest-worker
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    schedulerName: default-scheduler
    tolerations:
    - effect: NoSchedule
      key: dedicated
      operator: Equal
      value: ingest
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T19:21:16Z"
      message: "0/6 nodes are available: 1 Insufficient memory, 5 node(s) had untolerated taint(s). no new claims to deallocate, preemption: 0/6 nodes are available: 6 Preemption is not helpful for scheduling."
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T19:21:16Z"
    labels:
      app: agent
    name: agent-ingest-a
    namespace: kube-system
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: DaemonSet
      name: agent
      uid: a619a850-1bc0-4ae2-8810-c5c2128f6631
    uid: fdc3dca9-55b1-4807-9f15-dd06f278ed2f
  spec:
    containers:
    - image: registry.example/app:1
      name: main
      resources:
        requests:
          memory: 1Gi
    nodeName: ingest-a
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    schedulerName: default-scheduler
    tolerations:
    - operator: Exists
  status:
    phase: Running
kind: List
