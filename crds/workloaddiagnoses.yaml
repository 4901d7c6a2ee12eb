# Written by scripts/generate.sh. Do not edit.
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
