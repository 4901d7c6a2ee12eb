# An operator fills its caches at start and is killed at its limit after 25 seconds. The Deployment belongs to an OLM
# ClusterServiceVersion. Container manager is OOM-killed at 256Mi. Raise the limit, through the Subscription, since OLM
# undoes an edit of the Deployment.
- workload: operators/Deployment/profiler-operator
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixConfiguration
  says:
  - OOM
  - 256Mi
  - limit
