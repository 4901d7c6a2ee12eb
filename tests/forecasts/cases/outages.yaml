one replica:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, budget: {minAvailable: 1}}
  plan --lose n1: Clear
  but with an attached disk:
    cluster: {Deployment till: {disk: attached}}
    plan --lose n1: {is: Fails; till 1>0>0 VolumeMountFailed, says: [out-of-service]}
  but with a disk that is only mounted:
    cluster: {Deployment till: {disk: shared}}
    plan --lose n1: Clear
  but tolerating every taint:
    cluster: {Deployment till: {pod: {tolerations: [{operator: Exists}]}}}
    plan --lose n1: Fails; till 1>0>0 NotReplaced
  but tolerating the silence for a minute:
    cluster:
      Deployment till: {pod: {tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]}}
    plan --lose n1: Clear
  but in a quota with room for one:
    cluster: {ResourceQuota team: {hard: {pods: "1"}, used: {pods: "1"}}}
    plan --lose n1: Clear

a StatefulSet:
  cluster:
    Node n1 n2 n3: {}
    StatefulSet books: {at: n1 n2 n3}
  plan --lose n2: Fails; books 3>2>2 PredecessorStuck
  plan --drain n2: Clear

most of a small zone:
  cluster:
    Node n1 n2 n3 n4 n5: {}
    Deployment till: {at: n1 n5}
  plan --lose n1 --lose n2 --lose n3: {is: Fails; till 2>1>1 NotReplaced, says: [3 of the 5 nodes]}
  plan --lose n1 --lose n2: Clear

a zone:
  cluster:
    Node a1 a2 a3: {zone: zone-a}
    Node b1: {zone: zone-b}
    Deployment till: {at: a1 b1}
  plan --lose topology.kubernetes.io/zone=zone-a: Clear
  but with both replicas:
    cluster: {Deployment till: {at: a1 a2}}
    plan --lose topology.kubernetes.io/zone=zone-a: {is: Fails; till 2>0>2 AllReplicasAtOnce, says: [topology.kubernetes.io/zone]}
  but with a hard spread:
    cluster: {Deployment till: {spread: zone}}
    plan --lose topology.kubernetes.io/zone=zone-a: {is: Fails; till 2>1>1 NodesUnhealthy, says: [Losing zone zone-a, nodeTaintsPolicy]}
  but with too little room in the other:
    cluster: {Deployment till: {cpu: 3}, Deployment cart: {at: a2, cpu: 2}, Deployment labs/trainer: {at: a3, cpu: 2500m}}
    plan --lose topology.kubernetes.io/zone=zone-a:
      is: Fails; trainer 1>0>0 NodesFull; cart 1>0>0 NodesFull; till 2>1>1 NodesFull
      do: AddNode
      says: [take trainer and cart down]

the only pod of a webhook:
  cluster:
    Node n1 n2: {}
    Deployment guard/warden: {at: n1, webhook: [shop]}
    Deployment till: {at: n1 n2}
  plan --lose n1: Clear
  plan --drain n1: Clear
  but it guards its own namespace:
    cluster: {Deployment guard/warden: {webhook: [shop, guard]}}
    plan --lose n1: Fails; warden 1>0>0 RejectedAtAdmission; till 2>1>1 RejectedAtAdmission
    plan --drain n1: Fails; warden 1>0>0 RejectedAtAdmission; till 2>1>1 RejectedAtAdmission
    plan --lose n2: Clear
  but it guards its own namespace with two pods:
    cluster: {Deployment guard/warden: {at: n1 n2, webhook: [shop, guard]}}
    plan --lose n1: Clear

changes together:
  cluster:
    Node n1 n2 n3: {}
    Deployment till: {at: n1 n2, cpu: 1500m, peak: 4, budget: {maxUnavailable: 1}}
  release: {Deployment till: {image: "registry.example/app:2"}}
  plan --peak: Clear
  plan --peak --lose n1: Clear
  plan --peak --lose n1 --drain n2: {is: Fails; till 2>1>3 EvictionBlocked, do: AddNode}
  plan --lose n1 --drain n2: Clear
  plan --what-if release --drain n1: Clear
  plan --what-if release --peak: Clear
  plan --peak --upgrade n1: Clear
  plan --drain n1 --upgrade n2: Clear

a long toleration:
  cluster:
    Node n1 n2: {}
    Deployment till:
      at: n1
      pod: {tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 86400}]}
  plan --lose n1: {is: Clear, notes: ReplacedLate, never: [briefly]}

the control plane:
  cluster:
    Node a1 a2: {zone: zone-a, labels: {node-role.kubernetes.io/etcd: "true"}}
    Node b1: {zone: zone-b, labels: {node-role.kubernetes.io/etcd: "true"}}
    Node c1: {zone: zone-c}
    Deployment till: {at: a1}
  plan --lose a1: Clear
  plan --lose a1 --lose a2: {is: Fails; till 1>0>0 NotReplaced, says: [etcd's majority]}
  plan --drain a1 --drain a2: Clear
  audit --check ZoneLoss: till ZoneLoss NotReplaced

the only API server:
  cluster:
    Node n1: {labels: {node-role.kubernetes.io/control-plane: ""}}
    Node n2: {}
    Pod kube-system/kube-apiserver-n1: {at: n1, labels: {component: kube-apiserver}, annotations: {kubernetes.io/config.mirror: x}}
    Deployment till: {at: n1 n2}
  plan --lose n1: Fails; till 2>1>1 NotReplaced
  plan --lose n2: Clear
  but with no other pod there:
    cluster: {Node n3: {}, Deployment till: {at: n2 n3}}
    plan --lose n1: {is: Clear, notes: ControlPlaneLost}
    plan --lose n1 --drain n2: {is: Unknown, notes: ControlPlaneLost}
