an input that lacks something:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1 n2}
  plan --drain n1: Clear
  but the other namespaces:
    cluster: {Unread neighbours: {}}
    plan --drain n1: {is: Unknown, notes: InputPartial}
    plan --drain n1 --fail-on Fails: {is: Unknown, exit: 0}
    audit: {is: none, exit: 1}
  but the budgets:
    cluster: {Unread PodDisruptionBudget: {}}
    plan --drain n1: {is: Unknown, notes: BudgetsUnread}
    plan --lose n1: Clear
    audit: {is: none, exit: 1, text: ["Not made in full: Upgrade."]}
    audit --check Restart,NodeLoss: none
  but the budgets, where a workload fails anyway:
    cluster: {Unread PodDisruptionBudget: {}, Deployment till: {cpu: 3}}
    plan --drain n1: {is: Fails; till 2>1>1 NodesFull, do: AddNode?}
  but the quotas and webhooks:
    cluster: {Unread ResourceQuota ValidatingWebhookConfiguration: {}}
    plan --drain n1: {is: Clear, notes: KindsUnread}
    audit: {is: none, text: [resourcequotas]}
  but the pod autoscalers:
    cluster: {Unread HorizontalPodAutoscaler: {}}
    plan --peak: Unknown
  but the claims:
    cluster:
      Unread PersistentVolumeClaim PersistentVolume: {}
      Deployment till: {pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: files}}]}}
    plan --drain n1: Unknown

another scheduler:
  cluster:
    Node n1 n2: {}
    Deployment till: {at: n1, pod: {schedulerName: bespoke}}
  plan --drain n1: {is: Unknown, notes: SchedulerUnknown}
  plan --drain n2: Clear
  audit: {is: none, exit: 1}
  but no node has room:
    cluster: {Deployment till: {cpu: 3}, Deployment cart: {at: n2, cpu: 3}}
    plan --drain n1: Fails; till 1>0>0 NodesFull

an operator that podfit does not know:
  cluster:
    Node n1 n2: {}
    Operated search: {at: n1 n2, by: search.example/v1 Index}
  plan --drain n1: {is: Unknown, notes: OwnerUnknown}
  audit: {is: none, text: ["Not checked: 1 workload"]}

a budget that a custom resource owns:
  cluster:
    Node n1 n2: {}
    StatefulSet books: {at: n1 n2}
    PodDisruptionBudget books:
      metadata: {ownerReferences: [{apiVersion: db.example/v1, kind: Database, name: library, uid: u1, controller: true}]}
      spec: {maxUnavailable: 0, selector: {matchLabels: {app: books}}}
  plan --drain n1: {is: Unknown, says: [Database shop/library]}
  but it allows one:
    cluster: {PodDisruptionBudget books: {spec: {maxUnavailable: 1}, status: {disruptionsAllowed: 1}}}
    plan --drain n1: Clear
