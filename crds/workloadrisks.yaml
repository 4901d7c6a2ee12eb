# Written by scripts/generate.sh. Do not edit.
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
