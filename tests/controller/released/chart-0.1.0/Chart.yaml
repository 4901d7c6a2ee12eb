apiVersion: v2
name: podfit
description: Says why a Kubernetes pod is not scheduled, with the numbers and a fix that is known to work
type: application
version: 0.1.0
appVersion: 0.1.0
# The suffix lets vendor builds such as v1.30.4-eks-a737599 match.
kubeVersion: ">=1.29.0-0"
keywords: [scheduler, pending, diagnostics]
