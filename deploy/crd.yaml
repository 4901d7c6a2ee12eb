# Written by scripts/generate.sh. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulingdiagnoses.podfit.dev
spec:
  group: podfit.dev
  names:
    kind: SchedulingDiagnosis
    plural: schedulingdiagnoses
    shortNames:
    - sdiag
    singular: schedulingdiagnosis
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.cause
      name: Cause
      type: string
    - jsonPath: .status.outlook
      name: Outlook
      type: string
    - jsonPath: .status.affectedPods
      name: Pods
      type: integer
    - jsonPath: .status.pendingSince
      name: Age
      type: date
    - jsonPath: .status.headline
      name: Headline
      type: string
    - jsonPath: .status.summary
      name: Summary
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Why a pod is not scheduled, and what to change. podfit writes it, and deletes
          it when the pod is placed or gone.
        properties:
          spec:
            description: The pod that this diagnosis is about.
            properties:
              podRef:
                description: The unscheduled pod.
                properties:
                  name:
                    description: The pod's name.
                    type: string
                  uid:
                    description: The pod's UID. Absent for a pod that exists only in a manifest.
                    type: string
                type: object
              workloadRef:
                description: "The pod's top owner: a Deployment, not its ReplicaSet. Absent for a bare pod."
                nullable: true
                properties:
                  apiGroup:
                    description: The owner's API group, such as apps.
                    type: string
                  kind:
                    description: The owner's kind, such as Deployment.
                    type: string
                  name:
                    description: The owner's name. It is in the pod's namespace.
                    type: string
                type: object
            required:
            - podRef
            type: object
          status:
            description: The cause, the evidence and the remedies.
            nullable: true
            properties:
              affectedPods:
                default: 0
                description: >-
                  How many pods of this workload wait with this cause, including those without a
                  diagnosis of their own.
                format: int64
                type: integer
              answer:
                description: >-
                  The cause, the summary and the best remedy, for people. kubectl describe sorts
                  fields by name, and so shows it first.
                type: string
              autoscaler:
                description: Whether an autoscaler will bring a node.
                nullable: true
                properties:
                  message:
                    description: The same in words, with the group and its numbers.
                    type: string
                  provider:
                    description: cluster-autoscaler or karpenter.
                    type: string
                  state:
                    description: >-
                      NotDetected, Stale, ScalingUp, NoNodeGroups, IgnoresPod, NoGroupFits, Backoff,
                      AtLimit or Unknown.
                    type: string
                type: object
              cause:
                description: >-
                  The root cause, such as NodesFull or RequestTooLarge. Undetermined if it turns
                  on something that podfit could not read. More codes may be added.
                type: string
              findings:
                description: Evidence and side warnings, most important first.
                items:
                  properties:
                    code:
                      description: A stable CamelCase code. More may be added.
                      type: string
                    message:
                      description: The same in words. The wording may change.
                      type: string
                  type: object
                type: array
              funnel:
                description: "From all nodes down to those that fit: each test that removed some, and how many were left."
                items:
                  properties:
                    code:
                      description: The cause that the nodes removed here would give.
                      type: string
                    remaining:
                      default: 0
                      description: How many nodes are left after this test.
                      format: int64
                      type: integer
                  type: object
                type: array
              headline:
                description: The answer in at most 60 characters.
                type: string
              lastTransitionTime:
                description: When the cause or the outlook last changed.
                format: date-time
                nullable: true
                type: string
              nodeCounts:
                description: How many nodes there are, how many the pod was meant for, and how many it fits.
                nullable: true
                properties:
                  eligible:
                    default: 0
                    description: >-
                      Those left by the pod's selector, bound volumes, extended resources and
                      tolerations.
                    format: int64
                    type: integer
                  fitting:
                    default: 0
                    description: Those with no blocker.
                    format: int64
                    type: integer
                  total:
                    default: 0
                    description: All nodes.
                    format: int64
                    type: integer
                type: object
              nodeSets:
                description: All nodes, grouped by pool and set of blockers.
                items:
                  properties:
                    count:
                      default: 0
                      description: How many nodes are in the set.
                      format: int64
                      type: integer
                    examples:
                      description: The names of up to two of them.
                      items:
                        type: string
                      type: array
                    pool:
                      description: Their pool, if they name one.
                      type: string
                    reasons:
                      description: The reasons of their blockers. Absent if the pod fits them.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              nodes:
                description: The 10 closest nodes, eligible ones first, each with every blocker.
                items:
                  properties:
                    blockers:
                      description: Everything that keeps the pod off the node. Absent if it fits.
                      items:
                        properties:
                          allocatable:
                            description: How much the node allocates to pods, exactly.
                            type: string
                          alsoRejectedBy:
                            description: Further plugins that refuse the pod for the same fact.
                            items:
                              type: string
                            type: array
                          free:
                            description: >-
                              Allocatable less what other pods request, exactly. Below zero on an
                              overcommitted node.
                            type: string
                          message:
                            description: The same in words, with names and numbers.
                            type: string
                          plugin:
                            description: The scheduler plugin that refuses the node.
                            type: string
                          reason:
                            description: >-
                              A stable code, such as InsufficientResource. Unknown if podfit could not
                              evaluate the rule.
                            type: string
                          requested:
                            description: How much of it the pod requests, exactly.
                            type: string
                          resource:
                            description: The resource that is short; pods for pod slots.
                            type: string
                        type: object
                      type: array
                    eligible:
                      default: false
                      description: Whether the pod was meant for this node.
                      type: boolean
                    name:
                      description: The node's name.
                      type: string
                    pool:
                      description: Its node group or pool, if a well-known label names one.
                      type: string
                  type: object
                type: array
              outlook:
                description: "What it takes to place the pod: Resolving (wait), Unknown, NeedsCapacity (more nodes) or NeedsChange."
                type: string
              pendingSince:
                description: When the pod was created.
                format: date-time
                nullable: true
                type: string
              remedies:
                description: What to do, best first.
                items:
                  properties:
                    action:
                      description: The kind of change, such as LowerRequests or AddNode. More may be added.
                      type: string
                    command:
                      description: A shell command that makes the change where you own it.
                      type: string
                    cost:
                      description: What it takes away.
                      type: string
                    description:
                      description: What to do.
                      type: string
                    places:
                      description: >-
                        How many of the workload's waiting pods are placed after it. Absent for advice
                        that was not simulated.
                      format: int64
                      nullable: true
                      type: integer
                    steps:
                      description: The change in a form that a program can replay.
                      items:
                        properties:
                          allocatable:
                            additionalProperties:
                              type: string
                            description: "For CloneNode and ResizeNode: what the node must allocate."
                            type: object
                          count:
                            description: "For CloneNode: how many copies. Absent for one."
                            format: int64
                            nullable: true
                            type: integer
                          jsonPatch:
                            description: "For Patch: an RFC 6902 patch. A patched pod has to be recreated."
                            type: string
                          op:
                            description: Patch, Delete, CloneNode or ResizeNode.
                            type: string
                          target:
                            default: {}
                            description: The object to patch, delete, copy or resize.
                            properties:
                              apiVersion:
                                description: The object's API group and version.
                                type: string
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name.
                                type: string
                              namespace:
                                description: The object's namespace, if it has one.
                                type: string
                            type: object
                        type: object
                      type: array
                    verified:
                      default: false
                      description: >-
                        True if podfit simulated the change, and it placed that many pods and left no
                        workload with fewer.
                      type: boolean
                  type: object
                type: array
              replicas:
                description: "Only from podfit explain --what-if: how many of the workload's replicas fit."
                nullable: true
                properties:
                  fitting:
                    default: 0
                    description: How many of them fit, placed one after another.
                    format: int64
                    type: integer
                  wanted:
                    default: 0
                    description: How many pods the workload asks for.
                    format: int64
                    type: integer
                type: object
              requests:
                additionalProperties:
                  type: string
                description: "The pod's effective requests, as the scheduler counts them: with init containers, sidecars and overhead."
                type: object
              ruledOut:
                description: Causes that were checked and are not the problem.
                items:
                  properties:
                    code:
                      description: A stable CamelCase code. More may be added.
                      type: string
                    message:
                      description: The same in words. The wording may change.
                      type: string
                  type: object
                type: array
              scheduler:
                description: What the scheduler last said, as a cross-check.
                nullable: true
                properties:
                  agreement:
                    description: >-
                      Agrees if its message matches each node's first blocker, Disagrees if it
                      refuses a pod that fits, otherwise Unknown.
                    type: string
                  message:
                    description: Its last message, which can be five minutes old.
                    type: string
                  name:
                    description: The scheduler that the pod asks for.
                    type: string
                type: object
              summary:
                description: The answer in at most 240 characters, with the deciding numbers.
                type: string
              truncated:
                description: >-
                  The names of the lists that were cut to keep this object under 16 KiB, or
                  because the search for remedies ran out of steps.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: SchedulingDiagnosis
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloaddiagnoses.podfit.dev
spec:
  group: podfit.dev
  names:
    kind: WorkloadDiagnosis
    plural: workloaddiagnoses
    shortNames:
    - wdiag
    singular: workloaddiagnosis
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .status.stage
      name: Stage
      type: string
    - jsonPath: .status.cause
      name: Cause
      type: string
    - jsonPath: .status.since
      name: Age
      type: date
    - jsonPath: .status.headline
      name: Headline
      type: string
    - jsonPath: .status.incident.id
      name: Incident
      priority: 1
      type: string
    - jsonPath: .status.summary
      name: Summary
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Why a workload lacks pods, and what to change. podfit writes it, and deletes it
          when the pods are ready.
        properties:
          spec:
            description: The workload that this diagnosis is about.
            properties:
              workloadRef:
                description: >-
                  The topmost owner of the pods. For like pods with no common owner, that of the
                  oldest, or the oldest itself.
                properties:
                  apiGroup:
                    description: The owner's API group, such as apps.
                    type: string
                  kind:
                    description: The owner's kind, such as Deployment.
                    type: string
                  name:
                    description: The owner's name. It is in the pod's namespace.
                    type: string
                type: object
            required:
            - workloadRef
            type: object
          status:
            description: The stage, the cause, the evidence and the remedies.
            nullable: true
            properties:
              answer:
                description: >-
                  The cause, the summary and the best remedy, for people. kubectl describe sorts
                  fields by name, and so shows it first.
                type: string
              cause:
                description: >-
                  The root cause, such as ResourceQuotaExceeded or ImageUnavailable. More codes
                  may be added.
                type: string
              findings:
                description: Evidence, and what holds other pods of the workload. Most important first.
                items:
                  properties:
                    code:
                      description: A stable CamelCase code. More may be added.
                      type: string
                    message:
                      description: The same in words. The wording may change.
                      type: string
                  type: object
                type: array
              headline:
                description: The answer in at most 60 characters.
                type: string
              incident:
                description: The root cause, where other workloads may share it.
                nullable: true
                properties:
                  id:
                    description: >-
                      The same for all workloads with this root cause, and stable while it lasts,
                      such as zone-down/zone-b.
                    type: string
                  summary:
                    description: The root cause in words.
                    type: string
                type: object
              outlook:
                description: "What it takes to end the wait: Resolving (wait), Unknown, NeedsCapacity or NeedsChange."
                type: string
              ready:
                description: The ready and the wanted pods, as in 12/30.
                type: string
              remedies:
                description: What to do, best first.
                items:
                  properties:
                    action:
                      description: The kind of change, such as LowerRequests or AddNode. More may be added.
                      type: string
                    command:
                      description: A shell command that makes the change where you own it.
                      type: string
                    cost:
                      description: What it takes away.
                      type: string
                    description:
                      description: What to do.
                      type: string
                    places:
                      description: >-
                        How many of the workload's waiting pods are placed after it. Absent for advice
                        that was not simulated.
                      format: int64
                      nullable: true
                      type: integer
                    steps:
                      description: The change in a form that a program can replay.
                      items:
                        properties:
                          allocatable:
                            additionalProperties:
                              type: string
                            description: "For CloneNode and ResizeNode: what the node must allocate."
                            type: object
                          count:
                            description: "For CloneNode: how many copies. Absent for one."
                            format: int64
                            nullable: true
                            type: integer
                          jsonPatch:
                            description: "For Patch: an RFC 6902 patch. A patched pod has to be recreated."
                            type: string
                          op:
                            description: Patch, Delete, CloneNode or ResizeNode.
                            type: string
                          target:
                            default: {}
                            description: The object to patch, delete, copy or resize.
                            properties:
                              apiVersion:
                                description: The object's API group and version.
                                type: string
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name.
                                type: string
                              namespace:
                                description: The object's namespace, if it has one.
                                type: string
                            type: object
                        type: object
                      type: array
                    verified:
                      default: false
                      description: >-
                        True if podfit simulated the change, and it placed that many pods and left no
                        workload with fewer.
                      type: boolean
                  type: object
                type: array
              replicas:
                description: How many pods are wanted, ready and held.
                nullable: true
                properties:
                  blocked:
                    default: 0
                    description: How many are held, at any stage.
                    format: int64
                    type: integer
                  ready:
                    default: 0
                    description: >-
                      How many are ready, of any revision. One that is in a crash loop, or on a node
                      that is down, is not.
                    format: int64
                    type: integer
                  wanted:
                    default: 0
                    description: How many pods the workload asks for.
                    format: int64
                    type: integer
                type: object
              since:
                description: When the wait began, as far as the objects tell.
                format: date-time
                nullable: true
                type: string
              stage:
                description: "Where the pods are held: Creation, Queue, Scheduling, Startup or Running."
                type: string
              summary:
                description: The answer in at most 240 characters, with the deciding names and numbers.
                type: string
              truncated:
                description: The names of the lists that were cut to keep this object under 16 KiB.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: WorkloadDiagnosis
        type: object
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadrisks.podfit.dev
spec:
  group: podfit.dev
  names:
    kind: WorkloadRisk
    plural: workloadrisks
    shortNames:
    - wrisk
    singular: workloadrisk
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.risks[0].check
      name: Check
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.headline
      name: Headline
      type: string
    - jsonPath: .status.cause
      name: Cause
      priority: 1
      type: string
    - jsonPath: .status.summary
      name: Summary
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Why a workload that runs today would not come back, and what to change. podfit
          writes it, and deletes it when the risk has gone.
        properties:
          spec:
            description: The workload that is at risk.
            properties:
              workloadRef:
                description: The workload, or a pod that has no owner.
                properties:
                  apiGroup:
                    description: The owner's API group, such as apps.
                    type: string
                  kind:
                    description: The owner's kind, such as Deployment.
                    type: string
                  name:
                    description: The owner's name. It is in the pod's namespace.
                    type: string
                type: object
            required:
            - workloadRef
            type: object
          status:
            description: The checks that the workload fails, each with its cause and its remedies.
            nullable: true
            properties:
              cause:
                description: >-
                  The cause of the first risk, such as PodAntiAffinityConflict. More codes may be
                  added.
                type: string
              headline:
                description: The first risk in at most 60 characters.
                type: string
              remedies:
                description: What to do about the first risk, best first.
                items:
                  properties:
                    action:
                      description: The kind of change, such as LowerRequests or AddNode. More may be added.
                      type: string
                    command:
                      description: A shell command that makes the change where you own it.
                      type: string
                    cost:
                      description: What it takes away.
                      type: string
                    description:
                      description: What to do.
                      type: string
                    places:
                      description: >-
                        How many of the workload's waiting pods are placed after it. Absent for advice
                        that was not simulated.
                      format: int64
                      nullable: true
                      type: integer
                    steps:
                      description: The change in a form that a program can replay.
                      items:
                        properties:
                          allocatable:
                            additionalProperties:
                              type: string
                            description: "For CloneNode and ResizeNode: what the node must allocate."
                            type: object
                          count:
                            description: "For CloneNode: how many copies. Absent for one."
                            format: int64
                            nullable: true
                            type: integer
                          jsonPatch:
                            description: "For Patch: an RFC 6902 patch. A patched pod has to be recreated."
                            type: string
                          op:
                            description: Patch, Delete, CloneNode or ResizeNode.
                            type: string
                          target:
                            default: {}
                            description: The object to patch, delete, copy or resize.
                            properties:
                              apiVersion:
                                description: The object's API group and version.
                                type: string
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name.
                                type: string
                              namespace:
                                description: The object's namespace, if it has one.
                                type: string
                            type: object
                        type: object
                      type: array
                    verified:
                      default: false
                      description: >-
                        True if podfit simulated the change, and it placed that many pods and left no
                        workload with fewer.
                      type: boolean
                  type: object
                type: array
              risks:
                description: One for each check that the workload fails.
                items:
                  properties:
                    cause:
                      description: Why the workload fails the check.
                      type: string
                    check:
                      description: Restart, Rollout, Upgrade, NodeLoss or ZoneLoss.
                      type: string
                    findings:
                      description: Evidence, most important first.
                      items:
                        properties:
                          code:
                            description: A stable CamelCase code. More may be added.
                            type: string
                          message:
                            description: The same in words. The wording may change.
                            type: string
                        type: object
                      type: array
                    remedies:
                      description: What to do, best first. One that is verified lets the check pass.
                      items:
                        properties:
                          action:
                            description: The kind of change, such as LowerRequests or AddNode. More may be added.
                            type: string
                          command:
                            description: A shell command that makes the change where you own it.
                            type: string
                          cost:
                            description: What it takes away.
                            type: string
                          description:
                            description: What to do.
                            type: string
                          places:
                            description: >-
                              How many of the workload's waiting pods are placed after it. Absent for advice
                              that was not simulated.
                            format: int64
                            nullable: true
                            type: integer
                          steps:
                            description: The change in a form that a program can replay.
                            items:
                              properties:
                                allocatable:
                                  additionalProperties:
                                    type: string
                                  description: "For CloneNode and ResizeNode: what the node must allocate."
                                  type: object
                                count:
                                  description: "For CloneNode: how many copies. Absent for one."
                                  format: int64
                                  nullable: true
                                  type: integer
                                jsonPatch:
                                  description: "For Patch: an RFC 6902 patch. A patched pod has to be recreated."
                                  type: string
                                op:
                                  description: Patch, Delete, CloneNode or ResizeNode.
                                  type: string
                                target:
                                  default: {}
                                  description: The object to patch, delete, copy or resize.
                                  properties:
                                    apiVersion:
                                      description: The object's API group and version.
                                      type: string
                                    kind:
                                      description: The object's kind.
                                      type: string
                                    name:
                                      description: The object's name.
                                      type: string
                                    namespace:
                                      description: The object's namespace, if it has one.
                                      type: string
                                  type: object
                              type: object
                            type: array
                          verified:
                            default: false
                            description: >-
                              True if podfit simulated the change, and it placed that many pods and left no
                              workload with fewer.
                            type: boolean
                        type: object
                      type: array
                    summary:
                      description: >-
                        The same in at most 240 characters. It says "may" if only an unlucky order
                        fails.
                      type: string
                    where:
                      description: The nodes or zones in question.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              summary:
                description: The first risk in at most 240 characters.
                type: string
              truncated:
                description: The names of the lists that were cut to keep this object under 16 KiB.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        title: WorkloadRisk
        type: object
    served: true
    storage: true
