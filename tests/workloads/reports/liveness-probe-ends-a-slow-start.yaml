# A server needs more than 30 seconds to listen. Its liveness probe has no delay and gives up after three tries, so it
# is stopped each time, with a clean exit. The liveness probe kills the container after about 30 seconds, before it
# listens. Add a startup probe or a longer threshold.
- workload: lake/Deployment/catalog
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixConfiguration
  says:
  - liveness
  - probe
  - longer
