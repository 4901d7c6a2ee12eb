# The chart with its default values. An overlay should set `images`, and must not set `namespace`:
# that would move the Role for cluster-autoscaler's status out of kube-system.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - crd.yaml
  - podfit.yaml
