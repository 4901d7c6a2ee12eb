# Replace the two example.com addresses with your copy of this repository and your image.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: podfit
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/podfit.git
    targetRevision: main
    path: charts/podfit
    helm:
      releaseName: podfit
      valuesObject:
        image:
          repository: registry.example.com/podfit
        replicas: 2
  destination:
    server: https://kubernetes.default.svc
    namespace: podfit-system
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
      - ServerSideApply=true
