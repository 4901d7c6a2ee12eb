Pod Security was tightened:
  cluster:
    Node n1 n2: {}
    Namespace shop: {labels: {pod-security.kubernetes.io/enforce: baseline}}
    Deployment till: {at: n1 n2, pod: {hostPID: true}}
  plan --drain n1: Fails; till 2>1>1 RejectedAtAdmission
  audit: till Restart RejectedAtAdmission
  but only to warn:
    cluster: {Namespace shop: {labels: {pod-security.kubernetes.io/enforce: null, pod-security.kubernetes.io/warn: restricted}}}
    audit --check Restart,Rollout: none

its PriorityClass is gone:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2, pod: {priorityClassName: urgent}, running: {priority: 1000}}
  audit: {is: till Restart RejectedAtAdmission, says: [urgent]}
  but the classes were not read:
    cluster: {Unread PriorityClass: {}}
    plan --drain n1: {is: Clear, notes: KindsUnread}
  but it is the system's:
    cluster: {Deployment till: {pod: {priorityClassName: system-cluster-critical}}}
    audit --check Restart,Rollout: none

its service account is gone:
  cluster:
    Node n1 n2: {}
    ServiceAccount default: {}
    StatefulSet books: {at: n1 n2, pod: {serviceAccountName: clerk}}
  audit: books Restart RejectedAtAdmission
  but a release brings it:
    release: {ServiceAccount clerk: {}, StatefulSet books: {image: "registry.example/app:2"}}
    plan --what-if release: Clear

its RuntimeClass is gone:
  cluster:
    Node n1 n2: {}
    DaemonSet agent: {at: n1 n2, pod: {runtimeClassName: sandboxed}}
    CronJob report: {pod: {runtimeClassName: sandboxed}}
  audit: agent Restart RejectedAtAdmission; report Restart RejectedAtAdmission

a LimitRange came later:
  cluster:
    Node n1 n2: {}
    LimitRange sizes: {spec: {limits: [{type: Container, max: {cpu: 1}, default: {cpu: 1}}]}}
    Deployment till: {at: n1 n2, cpu: 1500m}
  audit: till Restart RejectedAtAdmission
  but it allows the pod:
    cluster: {Deployment till: {cpu: 500m}}
    audit --check Restart,Rollout: none

a quota was lowered below what runs:
  cluster:
    Node n1 n2: {}
    ResourceQuota team: {hard: {requests.cpu: 1500m}, used: {requests.cpu: "2"}}
    Deployment till: {at: n1 n2, cpu: 1}
  audit: {is: till Restart ResourceQuotaExceeded, do: RaiseQuota}
  plan --drain n1: {is: Fails; till 2>1>1 ResourceQuotaExceeded, do: RaiseQuota}
  but just to what runs:
    cluster: {ResourceQuota team: {hard: {requests.cpu: "2"}}}
    audit: {is: till Rollout ResourceQuotaExceeded, do: ChangeRollout}
    plan --drain n1: Clear
  but with room for one more:
    cluster: {ResourceQuota team: {hard: {requests.cpu: "3"}}}
    audit --check Restart,Rollout: none
  but it demands limits:
    cluster: {ResourceQuota team: {hard: {requests.cpu: null, limits.memory: 9Gi}, used: {requests.cpu: null, limits.memory: "0"}}}
    audit: till Restart RejectedAtAdmission

a quota of claims:
  cluster:
    Node n1: {}
    StorageClass standard: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}, provisioner: disk.example, volumeBindingMode: WaitForFirstConsumer}
    ResourceQuota team: {hard: {requests.storage: 12Gi}, used: {requests.storage: "0"}}
  release: {StatefulSet books: {replicas: 3, disk: attached}}
  plan --what-if release: {is: Fails; books 0>0>2 ResourceQuotaExceeded, do: RaiseQuota}
  but they fit:
    release: {StatefulSet books: {replicas: 2}}
    plan --what-if release: Clear

a webhook that guards itself:
  cluster:
    Node n1 n2: {}
    Deployment guard/warden: {at: n1, webhook: [shop, guard]}
    Deployment till: {at: n1 n2, budget: {maxUnavailable: 1}}
    Deployment cart: {at: n1}
  audit: warden Restart RejectedAtAdmission
  but with two pods on one node:
    cluster: {Deployment guard/warden: {at: n1 n1, budget: {maxUnavailable: 1}}}
    audit: warden NodeLoss RejectedAtAdmission; cart NodeLoss RejectedAtAdmission
  but it leaves its own namespace out:
    cluster: {Deployment guard/warden: {webhook: [shop]}}
    audit: none
  but it is down already:
    cluster: {Deployment guard/warden: {at: n1!, webhook: [shop]}}
    audit:
      is: cart Restart RejectedAtAdmission; till Restart RejectedAtAdmission
      text: [Deployment shop/cart would be down Deployment shop/till Restart]

a release brings a webhook and its pod:
  cluster: {Node n1: {}, Namespace guard: {}}
  release:
    Deployment guard/warden: {replicas: 1, webhook: [shop]}
    Deployment till: {replicas: 2}
  plan --what-if release: Clear
  but a hook runs before both:
    release: {Job migrate: {annotations: {helm.sh/hook: pre-install}}}
    plan --what-if release: Clear
  but it guards itself:
    release: {Deployment guard/warden: {webhook: [guard]}}
    plan --what-if release: Fails; warden 0>0>0 RejectedAtAdmission

a webhook is left over:
  cluster:
    Node n1 n2: {}
    Service default/kubernetes: {}
    ValidatingWebhookConfiguration policy:
      webhooks:
        - name: pods.policy.example
          clientConfig: {service: {namespace: guard, name: warden}}
          rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    Deployment till: {at: n1 n2}
  plan --drain n1: {is: Fails; till 2>1>1 RejectedAtAdmission, says: [or its pods are gone]}
  but with its Service:
    cluster: {Service guard/warden: {spec: {selector: {app: warden}}}}
    plan --drain n1: Fails; till 2>1>1 RejectedAtAdmission
  but served from outside:
    cluster: {Service guard/warden: {}}
    plan --drain n1: Clear
  but the file has only some Services:
    cluster: {Service default/kubernetes: null}
    plan --drain n1: Clear

a quota on ReplicaSets:
  cluster:
    Node n1 n2: {}
    ResourceQuota team: {hard: {count/replicasets.apps: "4"}, used: {count/replicasets.apps: "4"}}
    Deployment till: {at: n1 n2}
  release: {Deployment till: {image: "registry.example/app:2"}}
  plan --what-if release: {is: Fails; till 2>2>2 ResourceQuotaExceeded, do: RaiseQuota}
  plan --drain n1: Clear
  but with room:
    cluster: {ResourceQuota team: {hard: {count/replicasets.apps: "5"}}}
    plan --what-if release: Clear

a quota on Deployments:
  cluster:
    Node n1: {}
    ResourceQuota team: {hard: {count/deployments.apps: "1"}, used: {count/deployments.apps: "1"}}
    Deployment till: {at: n1}
  release: {Deployment cart: {replicas: 1}}
  plan --what-if release: {is: Fails; cart 0>0>0 ResourceQuotaExceeded, do: RaiseQuota}
  but applied with the release:
    release: {ResourceQuota team: {used: null}}
    plan --what-if release: Fails; cart 0>0>0 ResourceQuotaExceeded
  but on their ReplicaSets:
    cluster: {ResourceQuota team: {hard: {count/deployments.apps: "2", count/replicasets.apps: "1"}, used: {count/replicasets.apps: "1"}}}
    plan --what-if release: Fails; cart 0>0>0 ResourceQuotaExceeded

a quota with room for one ReplicaSet:
  cluster:
    Node n1: {}
    ResourceQuota team: {hard: {count/replicasets.apps: "3"}, used: {count/replicasets.apps: "2"}}
    Deployment till cart: {at: n1}
  release: {Deployment till cart: {image: "registry.example/app:2"}}
  plan --what-if release: Fails; cart 1>1>1 ResourceQuotaExceeded
  but with no history kept:
    cluster: {Deployment till cart: {spec: {revisionHistoryLimit: 0}}}
    plan --what-if release: Clear

a plugin that could make no pod:
  cluster:
    Node n1 n2: {}
    ServiceAccount default: {}
    DaemonSet network:
      at: n1 n2
      pod: {serviceAccountName: network, volumes: [{name: cni, hostPath: {path: /etc/cni/net.d}}]}
      status: {numberReady: 2}
  plan --upgrade all: {is: Unknown, notes: PluginRefused}
  plan --upgrade all --strategy reboot: Clear
  but a release mends it:
    release: {ServiceAccount network: {}}
    plan --what-if release --upgrade all: Clear
