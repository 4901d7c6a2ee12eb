# Builds a patch for Argo CD's ConfigMap. Applying it whole would drop Argo CD's other settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: argocd-cm
    options:
      disableNameSuffixHash: true
    files:
      - resource.customizations.health.podfit.dev_SchedulingDiagnosis=diagnosis.lua
      - resource.customizations.health.podfit.dev_WorkloadDiagnosis=diagnosis.lua
      - resource.customizations.health.podfit.dev_WorkloadRisk=risk.lua
