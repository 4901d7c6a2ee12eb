full nodes:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, cpu: 3, budget: {maxUnavailable: 1}}
  plan --upgrade all: {is: Clear, notes: Strategy}
  audit --check Upgrade --strategy replace: none
  audit --check Upgrade --strategy reboot: none
  but with two pods to a node:
    cluster: {Deployment till: {at: n1 n1 n2 n2, cpu: 2}}
    audit --check Upgrade: none
    plan --upgrade all --strategy reboot: {is: Fails; till 4>2>4 EvictionBlocked, do: AddNode}

several faults in one run:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, budget: {minAvailable: 1}}
    Deployment cart: {at: n1 n2, budget: {maxUnavailable: 0}}
    Pod scratch: {at: n2}
    Deployment wiki: {at: n2}
  plan --upgrade all:
    is: Fails; scratch 1>0>0 NotReplaced; till 1>0>1 EvictionBlocked; cart 2>1>2 EvictionBlocked
    text: ["Down until a new pod is ready: Deployment shop/wiki"]

a local volume:
  cluster:
    Node n1 n2: {}
    StatefulSet books: {at: n1 n2, disk: local, budget: {maxUnavailable: 1}}
  plan --upgrade n1: {is: Fails; books 2>1>1 VolumeTopologyConflict, advice: FixStorage}
  plan --upgrade all: {is: Fails; books 2>0>0 EvictionBlocked, advice: FixStorage}
  audit --check Upgrade --strategy reboot: none
  audit --check Upgrade: {is: books Upgrade EvictionBlocked, do: FixStorage?}
  but on control-plane nodes:
    cluster: {Node n1 n2: {labels: {node-role.kubernetes.io/control-plane: ""}}}
    audit --check Upgrade: none

a zonal disk in a zone of one node:
  cluster:
    Node a1: {zone: zone-a}
    Node b1: {zone: zone-b}
    StatefulSet books: {at: a1 b1, disk: zonal, budget: {maxUnavailable: 1}}
  audit --check Upgrade: none
  audit --check Upgrade --strategy replace: none

a label set by hand:
  cluster:
    Node n1: {labels: {disk: fast}}
    Node n2 n3: {}
    Deployment till: {at: n1, pod: {nodeSelector: {disk: fast}}}
  plan --upgrade all: {is: Fails; till 1>0>0 NoMatchingNode, says: [disk=fast]}
  audit --check Upgrade --strategy reboot: none
  but on most nodes:
    cluster: {Node n2 n3: null, Node n2: {labels: {disk: fast}}, Node n3: {}}
    audit --check Upgrade: none
  but each node has a value:
    cluster: {Node n2 n3: null, Node n2: {labels: {disk: slow}}}
    audit --check Upgrade: till Upgrade NoMatchingNode
    but pods spread by it:
      cluster: {Deployment till: {pod: {nodeSelector: null, topologySpreadConstraints: [{maxSkew: 1, topologyKey: disk, whenUnsatisfiable: DoNotSchedule}]}}}
      audit --check Upgrade: none
  but on a pool of its own:
    cluster: {Node n1: {pool: fast}}
    audit --check Upgrade: none
  but by a storage driver:
    cluster: {CSINode n1: {spec: {drivers: [{name: disk.example, nodeID: n1, topologyKeys: [disk]}]}}}
    audit --check Upgrade: none

pinned to a host's name:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, pod: {nodeSelector: {kubernetes.io/hostname: n1}}}
  plan --upgrade all: {is: Fails; till 1>0>0 NoMatchingNode, do: "", says: [selects its node by name]}
  audit --check Upgrade --strategy reboot: none

tolerating the cordon:
  cluster:
    Node n1 n2: {}
    Deployment relay: {at: n1, pod: {tolerations: [{operator: Exists, effect: NoSchedule}]}}
  audit --check Upgrade: relay Upgrade EvictionBlocked may
  but only another taint:
    cluster: {Deployment relay: {pod: {tolerations: [{key: spot, operator: Exists}]}}}
    audit --check Upgrade: none

two replicas with no budget:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, apart: host}
  plan --upgrade all: Clear
  but free to meet on a node:
    cluster: {Deployment till: {apart: null}}
    plan --upgrade all --strategy reboot: Fails; till 2>0>2 AllReplicasAtOnce
    audit --check Upgrade --strategy reboot: none
  but on one node:
    cluster: {Deployment till: {at: n1 n1, apart: null}}
    plan --upgrade all: Fails; till 2>0>2 AllReplicasAtOnce

a virtual node:
  cluster:
    Node n1: {}
    Node fargate-1: {pool: serverless, labels: {eks.amazonaws.com/compute-type: fargate}, taint: eks.amazonaws.com/compute-type}
    Deployment till: {at: fargate-1, budget: {minAvailable: 1}, pod: {tolerations: [{key: eks.amazonaws.com/compute-type, operator: Exists}]}}
  audit --check Upgrade: none

a Job with few tries:
  cluster:
    Node n1 n2 n3: {}
    Job export: {at: n1, spec: {backoffLimit: 0}}
  plan --upgrade all: Fails; export 1>0>0 JobFails
  audit: none

spread over zones:
  cluster:
    Node a1: {zone: zone-a}
    Node b1: {zone: zone-b}
    Deployment till: {at: a1 a1 b1 b1, spread: zone, budget: {maxUnavailable: 1}}
  audit --check Upgrade: none
  audit --check Upgrade --strategy reboot: {is: till Upgrade EvictionBlocked, says: [nodeTaintsPolicy]}

a pod that never gets ready:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2!, budget: {minAvailable: 1}}
  audit --check Upgrade: {is: till Upgrade EvictionBlocked, do: FixBudget?}
  but with no budget:
    cluster: {Deployment till: {budget: null}}
    audit --check Upgrade: none

a fresh node runs a DaemonSet that the old one had no room for:
  cluster:
    Node n1: {}
    DaemonSet agent: {cpu: 1}
    Deployment till: {at: n1, cpu: 3500m}
  plan --upgrade all: Fails; till 1>0>0 RequestTooLarge
  audit --check Upgrade --strategy reboot: none

a silent node:
  cluster:
    Node n1: {silent: true}
    Node n2: {}
    Deployment till: {at: n2}
  audit --check Upgrade: none

a NodePool that has changed:
  cluster:
    Node n1 n2: {karpenter: general}
    NodePool general: {}
    Deployment till: {at: n1 n2}
  plan --upgrade all: Clear
  but by a taint:
    cluster: {NodePool general: {taint: reserved}}
    plan --upgrade all: Fails; till 2>0>0 UntoleratedTaint
