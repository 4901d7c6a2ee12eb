# The kubelets run with an external cloud provider. The cloud controller manager is deployed and keeps exiting, so every
# node keeps its uninitialized taint. The cloud controller manager has not initialised the nodes, and its pod crashes.
# Read its log and mend it. Do not tolerate the taint or add nodes.
- workload: kube-system/Deployment/cloud-controller-manager
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 0/1
  held: 1
- workload: kube-system/Deployment/coredns
  stage: Scheduling
  cause: NodesUnhealthy
  outlook: NeedsChange
  ready: 0/2
  held: 2
  first: RepairNode
  says:
  - cloud
  - cloud-controller
