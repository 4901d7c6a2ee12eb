# The ingress manifest that is meant for kind was applied to a cloud cluster. It selects ingress-ready=true. No node has
# the label ingress-ready=true. Drop that term (use the manifest for this platform), or label a node.
- workload: edge/Deployment/edge-controller
  stage: Scheduling
  cause: NoMatchingNode
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: ProvideMatchingNode
  says:
  - ingress-ready
