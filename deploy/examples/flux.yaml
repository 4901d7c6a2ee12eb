# Replace the two example.com addresses with your copy of this repository and your image.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: podfit
  namespace: flux-system
spec:
  url: https://git.example.com/platform/podfit.git
  ref:
    branch: main
  interval: 1h
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: podfit
  namespace: flux-system
spec:
  releaseName: podfit
  targetNamespace: podfit-system
  interval: 1h
  chart:
    spec:
      chart: charts/podfit
      sourceRef:
        kind: GitRepository
        name: podfit
  install:
    createNamespace: true
    remediation:
      retries: 3
  upgrade:
    remediation:
      retries: 3
  driftDetection:
    mode: enabled
  values:
    image:
      repository: registry.example.com/podfit
    replicas: 2
