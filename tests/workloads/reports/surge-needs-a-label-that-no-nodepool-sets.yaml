# A Deployment selects the one node of a managed group, which cannot hold the old and the new pod at once. Karpenter
# runs, and its only NodePool does not set that label. The only node with team=assistant has no memory for the surge
# pod, and Karpenter cannot make another. Let the old pod go first (maxUnavailable 1), grow that group, or give a
# NodePool the label and taint.
- workload: chat/Deployment/assistant
  stage: Scheduling
  cause: NodesFull
  outlook: NeedsCapacity
  ready: 1/1
  held: 1
  incident: pool-full/assistant
  first: FixAutoscaler
  says:
  - memory
  - NodePool
  - maxUnavailable
