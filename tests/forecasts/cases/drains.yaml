one replica under a budget:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, budget: {minAvailable: 1}}
  plan --drain n1: {is: Fails; till 1>1>1 EvictionBlocked, advice: FixBudget, says: [minAvailable 1]}
  plan --drain n2: Clear
  but with maxUnavailable:
    cluster: {Deployment till: {budget: {minAvailable: null, maxUnavailable: 1}}}
    plan --drain n1: {is: Clear, text: [takes till down briefly, not Down until]}
  but not ready under maxUnavailable:
    cluster: {Deployment till: {at: n1!, budget: {minAvailable: null, maxUnavailable: 1}}}
    plan --drain n1: Fails; till 0>0>0 EvictionBlocked
  but not ready and always allowed to go:
    cluster: {Deployment till: {at: n1!, budget: {unhealthyPodEvictionPolicy: AlwaysAllow}}}
    plan --drain n1: Clear
  but managed by Helm:
    cluster:
      Deployment till: {budget: null}
      PodDisruptionBudget till:
        labels: {app.kubernetes.io/managed-by: Helm}
        annotations: {meta.helm.sh/release-name: tills, meta.helm.sh/release-namespace: shop}
        spec: {maxUnavailable: 0, selector: {matchLabels: {app: till}}}
    plan --drain n1: {is: Fails; till 1>1>1 EvictionBlocked, markdown: ["### podfit plan: Fails", "| `Deployment shop/till` | 1 → 1 → 1 | EvictionBlocked |", tills]}

a percentage that rounds up to all:
  cluster:
    Node n1 n2 n3: {}
    Deployment till: {at: n1 n2 n3, budget: {minAvailable: 70%}}
  plan --drain n1: Fails; till 3>3>3 EvictionBlocked
  but one that leaves a pod:
    cluster: {Deployment till: {budget: {minAvailable: 60%}}}
    plan --drain n1: Clear

an unready pod uses up the budget:
  cluster:
    Node n1 n2 n3: {}
    Deployment till: {at: n1 n2! n3, budget: {maxUnavailable: 1}}
  plan --drain n1: {is: Fails; till 2>2>2 EvictionBlocked, says: [till-5f7c9-1]}
  plan --drain n2: Clear

a waiting pod uses up the budget:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2 -, cpu: 3, budget: {maxUnavailable: 1}}
  plan --drain n1: {is: Fails; till 2>2>2 EvictionBlocked, do: AddNode}

two budgets:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, budget: {maxUnavailable: 1}}
    PodDisruptionBudget everything: {spec: {maxUnavailable: 1, selector: {}}}
  plan --drain n1: {is: Fails; till 2>2>2 EvictionBlocked, advice: FixBudget}
  but one selects nothing:
    cluster: {PodDisruptionBudget everything: {spec: {selector: null}}}
    plan --drain n1: Clear

the replacement has no room, so the next eviction waits:
  cluster:
    Node n1: {}
    Node n2: {cpu: 2}
    Deployment till: {at: n1 n1 n2, cpu: 1500m, budget: {maxUnavailable: 1}}
  plan --drain n1: {is: Fails; till 3>2>2 EvictionBlocked, do: AddNode, advice: ""}
  but it has:
    cluster: {Node n2: {cpu: 5}}
    plan --drain n1: Clear

both replicas on the node:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n1}
  plan --drain n1: {is: Fails; till 2>0>2 AllReplicasAtOnce, advice: FixBudget}
  but under a budget:
    cluster: {Deployment till: {budget: {maxUnavailable: 1}}}
    plan --drain n1: Clear
  but under a budget that lets both go:
    cluster: {Deployment till: {budget: {maxUnavailable: 2}}}
    plan --drain n1: {is: Fails; till 2>0>2 AllReplicasAtOnce, never: [Give it a PodDisruptionBudget]}
  but with the strategy Recreate:
    cluster: {Deployment till: {spec: {strategy: {type: Recreate}}}}
    plan --drain n1: Fails; till 2>0>2 AllReplicasAtOnce
  but annotated to be ignored:
    cluster: {Namespace shop: {annotations: {podfit.dev/ignore: "true"}}}
    plan --drain n1: Clear

pods that go with the node:
  cluster:
    Node n1 n2: {}
    DaemonSet agent: {at: n1 n2, budget: {maxUnavailable: 0}}
    Operated etcd: {at: n1, by: v1 Node}
  plan --drain n1: Clear
  plan --lose n1: Clear
  plan --upgrade all: Clear

a pod with no owner:
  cluster:
    Node n1 n2: {}
    Pod scratch: {at: n1}
  plan --drain n1: {is: Fails; scratch 1>0>0 NotReplaced, notes: NeedsForce}
  plan --lose n1: Fails; scratch 1>0>0 NotReplaced
  but terminating already:
    cluster: {Pod scratch: {at: n1~}}
    plan --drain n1: Clear

a Job:
  cluster:
    Node n1 n2: {}
    Job export: {at: n1}
  plan --drain n1: {is: Clear, notes: WorkRestarts}
  plan --lose n1: Clear
  but with no try left:
    cluster: {Job export: {spec: {backoffLimit: 2}, status: {failed: 2}}}
    plan --drain n1: Fails; export 1>0>0 JobFails
  but ignoring disruptions:
    cluster:
      Job export: {spec: {backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}
    plan --drain n1: Clear
    plan --lose n1: Fails; export 1>0>0 NotReplaced
  but failing on a disruption:
    cluster: {Job export: {spec: {podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: DisruptionTarget}]}]}}}}
    plan --drain n1: Fails; export 1>0>0 JobFails
  but with two workers on the node:
    cluster: {Job export: {at: n1 n1}}
    plan --drain n1: Fails; export 2>0>2 AllReplicasAtOnce
  but under a budget:
    cluster: {Job export: {budget: {minAvailable: 1}}}
    plan --drain n1: {is: Fails; export 1>1>1 EvictionBlocked, says: [Job end], never: [replicas]}

a silent node:
  cluster:
    Node n1: {silent: true}
    Node n2: {}
    StatefulSet books: {at: n1!}
  plan --drain n1: {is: Fails; books 0>0>0 EvictionBlocked, advice: RepairNode}
  plan --drain n2: Clear

the replacement comes from the template:
  cluster:
    Node n1: {}
    Node n2: {cpu: 2}
    Deployment till: {at: n1, cpu: 3, ran: 1}
  plan --drain n1: {is: Fails; till 1>0>0 NodesCordoned, do: AddNode, says: [Only the drained nodes are large enough]}
  but that asks for less:
    cluster: {Deployment till: {cpu: 1, ran: 3}}
    plan --drain n1: Clear
  but that names the node:
    cluster: {Deployment till: {cpu: 1, template: {nodeName: n1}}}
    plan --lose n1: {is: Fails; till 1>0>0 NodeUnresponsive, says: [Take nodeName out]}

a sidecar that admission added:
  cluster:
    Node n1: {}
    Node n2: {cpu: 2}
    Deployment till: {at: n1, cpu: 1500m, running: {initContainers: [{name: mesh, restartPolicy: Always, resources: {requests: {cpu: 1}}}]}}
  plan --drain n1: Fails; till 1>0>0 NodesCordoned

a zonal disk:
  cluster:
    Node a1: {zone: zone-a}
    Node b1: {zone: zone-b}
    StatefulSet books: {at: a1, disk: zonal}
  plan --drain a1: {is: Fails; books 1>0>0 NodesCordoned, do: AddNode, says: [in zone zone-a]}
  but with another node in its zone:
    cluster: {Node a2: {zone: zone-a}}
    plan --drain a1: Clear
  but local:
    cluster: {StatefulSet books: {disk: local}}
    plan --drain a1: {is: Fails; books 1>0>0 VolumeTopologyConflict, do: "", advice: FixStorage}

a replacement preempts a neighbour:
  cluster:
    Node n1 n2: {}
    PriorityClass urgent: {value: 1000}
    Deployment till: {at: n1, cpu: 3, pod: {priorityClassName: urgent, priority: 1000}}
    Deployment labs/trainer: {at: n2, cpu: 3}
  plan --drain n1: {is: Fails; trainer 1>0>0 NodesFull, do: AddNode, notes: Preempted}
  but that only holds a place:
    cluster: {Deployment labs/trainer: {image: "registry.k8s.io/pause:3.9", pod: {priority: -10}}}
    plan --drain n1: Clear

a terminating pod gives its room:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, cpu: 3}
    Pod leftover: {at: n2~, cpu: 3}
  plan --drain n1: Clear
  but is overdue:
    cluster: {Pod leftover: {metadata: {deletionTimestamp: "2026-05-11T09:00:00Z"}}}
    plan --drain n1: Fails; till 1>0>0 NodesFull

a hard spread counts the cordoned node:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, spread: host}
  plan --drain n1: {is: Fails; till 2>1>1 NodesCordoned, says: [nodeTaintsPolicy]}

CloudNativePG:
  cluster:
    Node n1 n2 n3: {}
    Operated orders: {at: n1 n2, by: postgresql.cnpg.io/v1 Cluster, budget: {minAvailable: 2}, disk: attached, apart: host}
  plan --drain n1: {is: Clear, notes: BudgetLifted}
  audit: none
  but a lone instance:
    cluster: {Operated orders: {at: n1, budget: {minAvailable: 1}}}
    plan --drain n1: {is: Fails; orders 1>1>1 EvictionBlocked, says: [standby]}

Strimzi:
  cluster:
    Node n1 n2 n3: {}
    Operated brokers: {at: n1 n1 n2, by: core.strimzi.io/v1beta2 StrimziPodSet, budget: {maxUnavailable: 0}, disk: attached}
  plan --drain n1: {is: Clear, notes: BudgetLifted}
  but with all its pods on the node:
    cluster: {Operated brokers: {at: n1 n1}}
    plan --drain n1: Clear
  but with no room for its pod:
    cluster: {Operated brokers: {at: n1 n2 n3, cpu: 3}}
    plan --drain n1: {is: Fails; brokers 3>2>2 NodesFull, do: AddNode}

Longhorn:
  cluster:
    Node n1 n2: {}
    Operated manager-1: {at: n1, by: longhorn.io/v1beta2 InstanceManager, budget: {minAvailable: 1}}
    Operated manager-2: {at: n2, by: longhorn.io/v1beta2 InstanceManager, budget: {minAvailable: 1}}
  plan --drain n1: {is: Clear, notes: BudgetLifted}
  plan --lose n1: Clear
  audit: none

no change:
  cluster:
    Node n1: {}
    Deployment till: {at: n1, cpu: 3}
  plan: Clear
  but a pod waits:
    cluster: {Deployment till: {at: n1 -}}
    plan: {is: Fails; till 1>1>1 NodesFull, do: AddNode}
  but a pod is not ready:
    cluster: {Deployment till: {at: n1!}}
    plan: {is: Clear, notes: OthersAmiss}
  but a pod waits elsewhere, beside a harmless drain:
    cluster: {Node n2: {cpu: 1}, Deployment till: {at: n1 -}}
    plan --drain n2: {is: Clear, says: [waited before]}

Rook:
  cluster:
    Node n1 n2: {}
    Deployment osd-1:
      at: n1
      pod: {nodeSelector: {kubernetes.io/hostname: n1}}
      metadata: &ceph {ownerReferences: [{apiVersion: ceph.rook.io/v1, kind: CephCluster, name: ceph, uid: u1, controller: true}]}
    PodDisruptionBudget osd: {metadata: *ceph, spec: {maxUnavailable: 0, selector: {matchLabels: {app: osd-1}}}}
  plan --drain n1: {is: Clear, notes: BudgetLifted}
  audit: none

a disk follows its pod:
  cluster:
    Node n1 n2: {}
    Deployment wiki: {at: n1, disk: attached}
  plan --drain n1: Clear
  but another workload shares it:
    cluster:
      Node n3: {}
      Deployment backup: {at: n1, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: data-wiki}}]}}
    audit deploy/backup -n shop --check Restart: backup Restart VolumeMountFailed

every node:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2}
  plan --drain kubernetes.io/os=linux: {is: Fails; till 2>0>0 NodesCordoned, do: AddNode, advice: FixBudget, notes: StillFails}
  plan --lose kubernetes.io/os=linux: Fails; till 2>0>0 NotReplaced

a budget follows the scale:
  cluster:
    Node n1 n2 n3: {}
    Deployment till: {at: n1 n2, peak: 4, budget: {maxUnavailable: 0}}
  plan --peak --drain n1: Fails; till 2>2>4 EvictionBlocked
  but by a release:
    cluster: {Deployment till: {peak: null}}
    release: {Deployment till: {replicas: 3, budget: null}}
    plan --what-if release --drain n1: Fails; till 2>2>3 EvictionBlocked
  but down:
    cluster: {Deployment till: {at: n1 n1 n2 n3, peak: null, budget: {maxUnavailable: 1}}}
    release: {Deployment till: {replicas: 2, budget: null}}
    plan --what-if release --drain n1: Clear

a StatefulSet below its partition:
  cluster:
    Node n1 n2: {}
    Deployment cart: {at: n2, cpu: 2}
    StatefulSet books:
      at: n1
      cpu: 500m
      ran: 3
      spec: {updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}}
      status: {updateRevision: canary}
  plan --drain n1: Fails; books 1>0>0 NodesFull
  but with a canary that is too large:
    cluster: {StatefulSet books: {cpu: 9, ran: 500m}}
    plan --drain n1: Clear
    audit --check Restart: none

an old ReplicaSet makes its own pods again:
  cluster:
    Node n1 n2 n3: {}
    Deployment till: {at: n1 n2}
  release: {Deployment till: {cpu: 9}}
  plan --what-if release --drain n1: {is: Fails; till 2>1>2 RequestTooLarge, says: [2 old pods keep serving]}
  but not past a quota:
    cluster: {ResourceQuota team: {hard: {pods: "2"}, used: {pods: "2"}}}
    release: {Deployment till: {cpu: 200m}}
    plan --what-if release --drain n1: {never: [waited before]}

a Job that fails by exit code:
  cluster:
    Node n1 n2: {}
    Job export: {at: n1, spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: NotIn, values: [42]}}]}}}
  plan --drain n1: Fails; export 1>0>0 JobFails
  but only by its own:
    cluster: {Job export: {spec: {podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}}}}
    plan --drain n1: Clear

a budget that is applied again:
  cluster:
    Node n1 n2 n3: {}
    Deployment till: {at: n1 n2, budget: {maxUnavailable: 1}}
  release: {Deployment till: {image: "registry.example/app:2"}}
  plan --what-if release --upgrade all: Clear
  but over too few pods:
    cluster: {Deployment till: {replicas: 3}, ResourceQuota team: {hard: {pods: "2"}, used: {pods: "2"}}}
    release: {Deployment till: null, PodDisruptionBudget till: {spec: {maxUnavailable: 1, selector: {matchLabels: {app: till}}}}}
    plan --what-if release --drain n1: Fails; till 2>2>2 EvictionBlocked

a priority whose class was not read:
  cluster:
    Node n1 n2: {}
    Unread PriorityClass: {}
    Deployment till: {at: n1, cpu: 3, pod: {priorityClassName: urgent}, running: {priority: 1000}}
    Deployment cart: {at: n2, cpu: 3}
  plan --drain n1: {is: Fails; cart 1>0>0 NodesFull, notes: Preempted}
