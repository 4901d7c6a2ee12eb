one pod to a node:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, apart: host}
  audit: {is: till Rollout PodAntiAffinityConflict, do: ChangeRollout, says: [kubectl -n shop patch deployment till], never: [maxUnavailable to 2]}
  but with a spare node:
    cluster: {Node n3: {}}
    audit --check Rollout: none
  but with four, of which one may stop:
    cluster: {Node n3 n4: {}, Deployment till: {at: n1 n2 n3 n4}}
    audit --check Rollout: none
  but paused:
    cluster: {Deployment till: {spec: {paused: true}}}
    audit --check Rollout: none
  but by a host port:
    cluster: {Deployment till: {apart: null, container: {ports: [{containerPort: 80, hostPort: 80}]}}}
    audit --check Rollout: {is: till Rollout HostPortConflict, do: ChangeRollout}

a single pod on a disk:
  cluster:
    Node a1 a2: {zone: zone-a}
    Node b1: {zone: zone-b}
    StatefulSet books: {at: a1, disk: zonal}
  audit: {is: books NodeLoss PredecessorStuck, text: ["podfit.dev/accept: NodeLoss,ZoneLoss", zone-a would leave 1 workload]}
  audit --check ZoneLoss: none
  but accepted:
    cluster: {StatefulSet books: {annotations: {podfit.dev/accept: NodeLoss}}}
    audit: none
    plan --lose a1: Fails; books 1>0>0 PredecessorStuck
  but a Deployment that surges:
    cluster: {StatefulSet books: null, Deployment wiki: {at: a1, disk: zonal}}
    audit: wiki Rollout VolumeMountFailed; wiki NodeLoss VolumeMountFailed
  but two in one zone:
    cluster: {StatefulSet books: {at: a1 a2}}
    audit: {is: books ZoneLoss PredecessorStuck, do: FixManifest?}
  but one in each zone:
    cluster: {StatefulSet books: {at: a1 b1}}
    audit: none

replicas in one place:
  cluster:
    Node a1 a2: {zone: zone-a}
    Node b1: {zone: zone-b}
    Deployment till: {at: a1 a1}
  audit: till Upgrade AllReplicasAtOnce; till NodeLoss AllReplicasAtOnce
  but under a budget:
    cluster: {Deployment till: {budget: {maxUnavailable: 1}}}
    audit: till NodeLoss AllReplicasAtOnce
  but in one zone:
    cluster: {Deployment till: {at: a1 a2}}
    audit: till ZoneLoss AllReplicasAtOnce
  but in two:
    cluster: {Deployment till: {at: a1 b1}}
    audit: none
  but a single one:
    cluster: {Deployment till: {at: a1}}
    audit: none

a pool that cannot bear a loss:
  cluster:
    Node n1 n2: {cpu: 16}
    Node p1 p2: {pool: payments, taint: dedicated}
    Deployment till: {at: p1, cpu: 3, pod: &payments {nodeSelector: {doks.digitalocean.com/node-pool: payments}, tolerations: [{key: dedicated, operator: Exists}]}, spec: &recreate {strategy: {type: Recreate}}}
    Deployment labs/trainer: {at: p2, cpu: 3, pod: *payments, spec: *recreate}
  audit: {is: trainer NodeLoss NodesFull; till NodeLoss NodesFull, do: AddNode AddNode}

a budget that allows nothing:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, budget: {minAvailable: 1}}
  audit: {is: till Upgrade EvictionBlocked, do: FixBudget?, text: [not would be down]}
  audit --check Upgrade: {is: till Upgrade EvictionBlocked, markdown: ["### podfit audit", "| `Deployment shop/till` | Upgrade |"]}
  audit deploy/till -n shop --check Upgrade: {is: till Upgrade EvictionBlocked, text: [What to do 1. In PodDisruptionBudget till]}
  but accepted:
    cluster: {Deployment till: {annotations: {podfit.dev/accept: "NodeLoss, Upgrade"}}}
    audit --check Upgrade: {is: none, text: [1 accepted]}
  but accepted by its namespace:
    cluster: {Namespace shop: {annotations: {podfit.dev/accept: Upgrade}}}
    audit --check Upgrade: none
  but another check is accepted:
    cluster: {Deployment till: {annotations: {podfit.dev/accept: Rollout}}}
    audit --check Upgrade: till Upgrade EvictionBlocked
  but its class is gone too:
    cluster: {Deployment till: {pod: {priorityClassName: urgent}}}
    audit: till Restart RejectedAtAdmission
    audit --check Upgrade: none

the node has changed under the pod:
  cluster:
    Node n1: {taint: retiring}
    Node n2: {}
    Deployment till: {at: n1, cpu: 3}
    Deployment labs/trainer: {at: n2, cpu: 2}
  audit --check Restart: till Restart NodesFull
  but there is room elsewhere:
    cluster: {Deployment labs/trainer: {cpu: 1}}
    audit --check Restart: none
  but it lost a label:
    cluster: {Node n1: {taint: null}, Deployment till: {cpu: 1, pod: {nodeSelector: {disk: fast}}}}
    audit: till Restart NoMatchingNode
  but it is cordoned:
    cluster: {Node n1: {taint: null, spec: {unschedulable: true}}}
    audit --check Restart: {is: till Restart NodesFull, do: AddNode}

a waiting pod would take the room:
  cluster:
    Node n1: {}
    Deployment till: {at: n1, cpu: 3}
    Deployment labs/trainer: {at: "-", cpu: 3}
  audit --check Restart: {is: till Restart NodesFull, says: [A waiting pod of Deployment labs/trainer]}

its companion has gone:
  cluster:
    Node n1 n2: {}
    Deployment till:
      at: n1 n2
      pod: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: cache}}}]}}}
  audit: till Restart PodAffinityUnmet
  but is a DaemonSet:
    cluster: {DaemonSet cache: {at: n1 n2}}
    audit: none

its claim has gone:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: files}}]}}
  audit: till Restart VolumeClaimMissing

a DaemonSet:
  cluster:
    Node n1 n2: {}
    DaemonSet agent: {at: n1 n2, cpu: 1}
    Deployment till: {at: n1, cpu: 3, spec: {strategy: {type: Recreate}}}
  audit: none
  but it surges on a full node:
    cluster: {DaemonSet agent: {spec: {updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}}
    audit --check Rollout: {is: agent Rollout NodesFull, says: [Set maxSurge to 0]}
  but its template has grown:
    cluster: {DaemonSet agent: {cpu: 2, ran: 1, spec: {updateStrategy: {type: OnDelete}}}}
    audit: agent Restart NodesFull
  but it no longer selects a node:
    cluster: {DaemonSet agent: {template: {nodeSelector: {kubernetes.io/hostname: n2}}}}
    audit: none
  but a node has a new taint:
    cluster: {Node n3: {taint: retiring}, DaemonSet agent: {at: n1 n2 n3}}
    audit: none

a CronJob:
  cluster:
    Node n1 n2: {}
    CronJob report: {cpu: 6}
  audit: {is: report Restart RequestTooLarge, says: [next run]}
  but suspended:
    cluster: {CronJob report: {spec: {suspend: true}}}
    audit: none
  but it fits:
    cluster: {CronJob report: {cpu: 3}}
    audit: none
  but only its last run is in its way:
    cluster:
      CronJob report: {cpu: 3}
      Job report-2918: {at: n1 n2, cpu: 3, metadata: {ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, uid: uid-CronJob-report, controller: true}]}}
    audit: none

a pod with no owner:
  cluster:
    Node n1 n2: {}
    Pod scratch: {at: n1}
  audit: scratch Restart NotReplaced
  but it is meant to end:
    cluster: {Pod scratch: {pod: {restartPolicy: OnFailure}}}
    audit: none

a StatefulSet behind an unready pod:
  cluster:
    Node n1 n2 n3: {}
    StatefulSet books: {at: n1! n2 n3}
  audit: books Restart PredecessorStuck
  but in parallel:
    cluster: {StatefulSet books: {spec: {podManagementPolicy: Parallel}}}
    audit --check Restart: none

a rollout is under way:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2 n1~, replicas: 2, cpu: 1500m}
  audit --check Restart,Rollout,NodeLoss: none

a template that asks for more than the pods that run:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, cpu: 9, ran: 1}
  audit --check Restart: {is: till Restart RequestTooLarge, do: UseLargerNodes, never: [maxUnavailable to 2]}

its volume is in a zone that has no node:
  cluster:
    Node a1: {zone: zone-b}
    Node b1: {zone: zone-b}
    StatefulSet books: {at: a1, disk: zonal}
  audit --check Restart: books Restart VolumeTopologyConflict

another's anti-affinity came later:
  cluster:
    Node n1: {}
    Deployment till: {at: n1}
    Deployment labs/hermit:
      at: n1
      pod: {affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, namespaces: [shop], labelSelector: {}}]}}}
  audit --check Restart: hermit Restart PodAntiAffinityConflict; till Restart PodAntiAffinityConflict
