# A tool made a ClusterQueue with quota for the accelerator alone. A job also requests cpu and memory. The ClusterQueue
# does not cover cpu and memory. Add both to its resource groups (or have Kueue ignore them). Waiting does not help.
- workload: research/Job/pretrain
  stage: Queue
  cause: NoFlavorFits
  outlook: NeedsChange
  ready: 0/2
  held: 2
  first: FixQueue
  says:
  - cpu
  - Add
  - memory
