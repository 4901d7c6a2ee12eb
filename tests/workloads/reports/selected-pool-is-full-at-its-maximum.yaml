# The services of a chart select the pool web, which may have two nodes and has them. They are full. The pool for batch
# work is idle. Pool web is full and at its maximum of 2. Raise the maximum to 3.
- workload: sim/Deployment/solver-api
  stage: Scheduling
  cause: NodesFull
  outlook: NeedsCapacity
  ready: 0/1
  held: 1
  incident: pool-full/web
  first: FixAutoscaler
  says:
  - CPU
  - max
