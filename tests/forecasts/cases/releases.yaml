a rollout on full nodes:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, cpu: 3}
  release: {Deployment till: {image: "registry.example/app:2"}}
  plan --what-if release: {is: Fails; till 2>2>2 NodesFull, do: ChangeRollout, says: [2 old pods keep serving]}
  but unchanged:
    release: {Deployment till: {image: "registry.example/app:1"}}
    plan --what-if release: Clear
  but stopping a pod first:
    release: {Deployment till: {spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}}}
    plan --what-if release: Clear
  but stopping both first:
    release: {Deployment till: {spec: {strategy: {rollingUpdate: {maxUnavailable: 100%}}}}}
    plan --what-if release: Fails; till 2>0>2 AllReplicasAtOnce
  but by Recreate:
    release: {Deployment till: {spec: {strategy: {type: Recreate}}}}
    plan --what-if release: {is: Clear, says: [takes till down briefly]}
  but by Recreate, and too large:
    release: {Deployment till: {cpu: 5, spec: {strategy: {type: Recreate}}}}
    plan --what-if release: Fails; till 2>0>0 RequestTooLarge
  but scaled down:
    release: {Deployment till: {replicas: 1}}
    plan --what-if release: Clear
  but scaled to zero:
    release: {Deployment till: {replicas: 0}}
    plan --what-if release: Clear
  but paused:
    release: {Deployment till: {spec: {paused: true}}}
    plan --what-if release: {is: Clear, notes: NotJudged}
  but of one replica:
    cluster: {Deployment till: {at: n1}, Deployment cart: {at: n2, cpu: 3}}
    plan --what-if release: Fails; till 1>1>1 NodesFull
  but with a typo:
    release: {Deployment till: {cpu: 500m, pod: {nodeSelector: {kubernetes.io/os: linx}}}}
    plan --what-if release: {is: Fails; till 2>2>2 NoMatchingNode, do: FixSelector, advice: ""}

more replicas than fit:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, cpu: 1500m}
  release: {Deployment till: {replicas: 5}}
  plan --what-if release: {is: Fails; till 1>1>4 NodesFull, do: AddNode}
  but an autoscaler overrides them:
    cluster: {Deployment till: {peak: 3}}
    plan --what-if release: {is: Clear, notes: ReplicasOverridden}

a StatefulSet:
  cluster:
    Node n1 n2: {}
    StatefulSet books: {at: n1 n2, cpu: 3}
  release: {StatefulSet books: {cpu: 3500m}}
  plan --what-if release: Clear
  but too large:
    release: {StatefulSet books: {cpu: 48}}
    plan --what-if release: Fails; books 2>1>1 RequestTooLarge
  but too large, and updated on deletion:
    release: {StatefulSet books: {cpu: 48, spec: {updateStrategy: {type: OnDelete}}}}
    plan --what-if release: Clear
  but behind a broken pod:
    cluster: {StatefulSet books: {at: n1! n2}}
    plan --what-if release: {is: Fails; books 1>1>1 PredecessorStuck, advice: DeleteStuck}
  but with a partition:
    release: {StatefulSet books: {spec: {updateStrategy: {rollingUpdate: {partition: 1}}}}}
    plan --what-if release: Clear

a fix for a Deployment that crashes:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1! n2!}
  release: {Deployment till: {image: "registry.example/app:2"}}
  plan --what-if release: Clear

a DaemonSet:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, cpu: 3500m}
  release: {DaemonSet agent: {cpu: 1}}
  plan --what-if release: Fails; agent 0>0>1 NodesFull
  but it fits:
    release: {DaemonSet agent: {cpu: 500m}}
    plan --what-if release: Clear
  but it preempts:
    release: {DaemonSet agent: {pod: {priorityClassName: system-node-critical}}}
    plan --what-if release: Fails; till 1>0>0 RequestTooLarge

a disk against the surge:
  cluster:
    Node n1 n2: {}
    Deployment wiki: {at: n1, cpu: 3, disk: attached}
  release: {Deployment wiki: {image: "registry.example/app:2"}}
  plan --what-if release: {is: Fails; wiki 1>1>1 VolumeMountFailed, do: ChangeRollout}
  but by Recreate:
    release: {Deployment wiki: {spec: {strategy: {type: Recreate}}}}
    plan --what-if release: Clear
  but with one node:
    cluster: {Node n1 n2: null, Node n1: {cpu: 8}}
    plan --what-if release: Clear

pods that fit in one order only:
  cluster:
    Node n1: {cpu: 5}
    Node n2: {cpu: 2}
  release:
    Deployment big: {replicas: 1, cpu: 4500m}
    Deployment small: {replicas: 1, cpu: 1500m}
  plan --what-if release: {is: Risky; big 0>0>0 NodesFull, do: AddNode, says: [small comes first]}
  plan --what-if release --fail-on Fails: {is: Risky; big 0>0>0 NodesFull, exit: 0}
  but the small one keeps away:
    release: {Deployment small: {pod: {nodeSelector: {kubernetes.io/hostname: n2}}}}
    plan --what-if release: Clear

a hook:
  cluster: {Node n1: {}}
  release:
    Deployment till: {replicas: 1, cpu: 2500m}
    Job migrate: {cpu: 2, annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}
  plan --what-if release: Clear
  but afterwards:
    release: {Job migrate: {annotations: {helm.sh/hook: post-upgrade}}}
    plan --what-if release: {is: Fails; migrate 0>0>0 NodesFull, do: AddNode}
    plan --what-if release --fail-on Fails: Fails; migrate 0>0>0 NodesFull
  but for a test:
    release: {Job migrate: {cpu: 9, annotations: {helm.sh/hook: test}}}
    plan --what-if release: Clear
  but Argo CD's PreSync:
    release: {Job migrate: {annotations: {helm.sh/hook: null, argocd.argoproj.io/hook: PreSync}}}
    plan --what-if release: Clear
  but Argo CD's PostSync:
    release: {Job migrate: {annotations: {helm.sh/hook: null, argocd.argoproj.io/hook: PostSync}}}
    plan --what-if release: Fails; migrate 0>0>0 NodesFull
  but its account comes only with the rest:
    release: {ServiceAccount clerk: {}, Job migrate: {pod: {serviceAccountName: clerk}}}
    plan --what-if release: {is: Fails; migrate 0>0>0 RejectedAtAdmission, says: [Make it a hook too]}
  but its account is a hook too:
    release: {ServiceAccount clerk: {annotations: {helm.sh/hook: "pre-install,pre-upgrade"}}, Job migrate: {pod: {serviceAccountName: clerk}}}
    plan --what-if release: Clear

CronJobs:
  cluster: {Node n1: {}}
  release: {CronJob report backup: {cpu: 3}}
  plan --what-if release: Clear
  but one is too large:
    release: {CronJob rebuild: {cpu: 6}}
    plan --what-if release: Fails; rebuild 0>0>0 RequestTooLarge

an Argo Rollout:
  cluster: {Node n1: {}}
  release: {Rollout till: {replicas: 3, cpu: 1500m}}
  plan --what-if release: {is: Fails; till 0>0>2 NodesFull, do: AddNode}
  but it fits:
    release: {Rollout till: {replicas: 2}}
    plan --what-if release: Clear

memory in the wrong unit:
  cluster: {Node n1: {}}
  release: {Deployment till: {replicas: 1, container: {resources: {requests: {memory: 300m}}}}}
  plan --what-if release: {is: Clear, notes: MemoryInMillibytes}
  but as a limit:
    release: {Deployment till: {container: {resources: {limits: {memory: 300m}}}}}
    plan --what-if release: {is: Fails; till 0>0>0 SandboxFailed, says: [300Mi]}

a budget that allows nothing:
  cluster: {Node n1: {}}
  release: {Deployment till: {replicas: 2, budget: {minAvailable: 2}}}
  plan --what-if release: {is: Clear, notes: BudgetAllowsNothing}

a GPU's toleration comes from admission:
  cluster:
    Node g1: {pool: gpus, taint: nvidia.com/gpu, has: {nvidia.com/gpu: "2"}}
    Deployment model:
      at: g1
      container: {resources: {limits: {nvidia.com/gpu: "1"}}}
      running: {tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]}
  release: {Deployment model: {image: "registry.example/app:2"}}
  plan --what-if release: Clear
  audit --check Restart,Rollout: none

a peak:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, cpu: 1, peak: 4}
    Deployment labs/trainer: {at: n2, cpu: 1, peak: 4}
  plan --peak: Clear
  but one more:
    cluster: {Deployment labs/trainer: {peak: 5}}
    plan --peak: {is: Fails; till 1>1>3 NodesFull, do: AddNode}
  but past a quota:
    cluster: {ResourceQuota team: {hard: {pods: "2"}, used: {pods: "1"}}}
    plan --peak: {is: Fails; till 1>1>2 ResourceQuotaExceeded, do: RaiseQuota}
  but one pod to a node:
    cluster: {Deployment till: {apart: host}}
    plan --peak: {is: Fails; till 1>1>2 PodAntiAffinityConflict, do: AddNode}
  but switched off:
    cluster: {Deployment labs/trainer: {at: "", peak: 50}}
    plan --peak: Clear

an Argo Rollout that runs:
  cluster:
    Node n1 n2: {}
    Rollout till: {at: n1 n2, cpu: 1500m}
  release: {Rollout till: {image: "registry.example/app:2"}}
  plan --what-if release: Clear
  plan --drain n1: Clear
  audit: none
  but too large:
    release: {Rollout till: {cpu: 5}}
    plan --what-if release: Fails; till 2>2>2 RequestTooLarge

a Job that has ended:
  cluster:
    Node n1: {}
    Deployment till: {at: n1, cpu: 3}
    Job seed: {cpu: 2, status: {succeeded: 1, conditions: [{type: Complete, status: "True"}]}}
  release: {Job seed: {status: null}}
  plan --what-if release: Clear

a DaemonSet beside a node that goes:
  cluster:
    Node n1 n2: {}
    DaemonSet agent: {at: n1 n2}
  release: {DaemonSet agent: {image: "registry.example/app:2"}}
  plan --what-if release --drain n1: Clear
  but that is silent already:
    cluster: {Node n1 n2: null, Node n1: {silent: true}, Node n2: {}, DaemonSet agent: {at: n1! n2}}
    plan --what-if release: {is: Fails; agent 1>1>1 NotReplaced, says: [from node n1]}

a disk for one pod only:
  cluster:
    Node n1: {}
    Deployment wiki: {at: n1, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: pages}}]}}
    PersistentVolumeClaim pages: {annotations: {pv.kubernetes.io/bind-completed: "yes"}, spec: {accessModes: [ReadWriteOncePod], volumeName: pv-1}, status: {phase: Bound}}
    PersistentVolume pv-1: {spec: {accessModes: [ReadWriteOncePod], csi: {driver: disk.example, volumeHandle: v1}}}
  release: {Deployment wiki: {image: "registry.example/app:2"}}
  plan --what-if release: {is: Fails; wiki 1>1>1 VolumeInUse, do: ChangeRollout}

a release that brings a node:
  cluster:
    Node n1: {}
    Deployment till: {at: n1 -, cpu: 3}
  release: {Node n2: {}}
  plan --what-if release: {is: Clear, never: [waited before]}

a pod that waits on purpose:
  cluster: {Node n1: {}}
  release: {Deployment spare: {replicas: 3, cpu: 3, image: "registry.k8s.io/pause:3.9", pod: {priorityClassName: filler}}, PriorityClass filler: {value: -10}}
  plan --what-if release: Clear

a manifest that the API server refuses:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2}
    StatefulSet books: {at: n1, disk: attached}
  but for another selector:
    release: {Deployment till: {spec: {selector: {matchLabels: {tier: web}}, template: {metadata: {labels: {tier: web}}}}}}
    plan --what-if release: {is: Unknown, notes: NotApplied, says: [its selector cannot be changed]}
  but for a selector that misses its pods:
    release: {Deployment cart: {replicas: 1, spec: {selector: {matchLabels: {app: kart}}}}}
    plan --what-if release: {is: Unknown, says: [does not match]}
  but for a rollout that cannot move:
    release: {Deployment till: {spec: {strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}}}}
    plan --what-if release: {is: Unknown, says: [cannot both be 0]}
  but for a larger claim:
    release: {StatefulSet books: {spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 9Gi}}}}]}}}
    plan --what-if release: {is: Unknown, says: [volumeClaimTemplates]}

a DaemonSet that no longer selects a node:
  cluster:
    Node n1 n2: {}
    DaemonSet agent: {at: n1 n2}
  release: {DaemonSet agent: {pod: {nodeSelector: {kubernetes.io/os: linx}}}}
  plan --what-if release: {is: Clear, text: [It leaves agent with no pod]}

a taint that evicts:
  cluster:
    Node n1: {}
    Deployment till: {at: n1}
  release: {Node n1: {spec: {taints: [{key: reserved, effect: NoExecute}]}}}
  plan --what-if release: Fails; till 1>0>0 UntoleratedTaint
  but only for new pods:
    release: {Node n1: {spec: {taints: [{key: reserved, effect: NoSchedule}]}}}
    plan --what-if release: Clear

a pause that ends:
  cluster:
    Node n1: {}
    Deployment till: {at: n1, cpu: 3, spec: {paused: true}, status: {replicas: 1}}
  release: {Deployment till: {spec: {paused: false}}}
  plan --what-if release: Fails; till 1>1>1 NodesFull
  but with no change held:
    cluster: {Deployment till: {status: {updatedReplicas: 1}}}
    plan --what-if release: Clear

a memory limit of the whole pod:
  cluster:
    Node n1: {}
  release: {Deployment till: {replicas: 1, pod: {resources: {limits: {memory: 512m}}}}}
  plan --what-if release: Fails; till 0>0>0 SandboxFailed
