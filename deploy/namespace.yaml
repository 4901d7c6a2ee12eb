apiVersion: v1
kind: Namespace
metadata:
  name: podfit-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
