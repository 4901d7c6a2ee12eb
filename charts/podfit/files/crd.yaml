# Written by scripts/generate.sh. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: schedulingdiagnoses.podfit.dev
spec:
  group: podfit.dev
  names: {kind: SchedulingDiagnosis, plural: schedulingdiagnoses, singular: schedulingdiagnosis, shortNames: [sdiag]}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
