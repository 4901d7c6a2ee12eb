# A log shipper with no priority class was added to a cluster that Karpenter has packed tightly. One node has no cpu
# left for it. The pod is tied to one full node, so a new node cannot help and Karpenter ignores it. Give the DaemonSet
# a higher priority, or move a pod off that node.
- workload: logging/DaemonSet/shipper
  stage: Scheduling
  cause: NodesFull
  outlook: NeedsChange
  ready: 2/3
  held: 1
  incident: pool-full/default
  first: FreeCapacity
  says:
  - CPU
  - Evict
  - priority
