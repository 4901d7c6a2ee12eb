- workload: tracing/DaemonSet/span-agent
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/3
  held: 3
  first: FixAdmission
  says:
  - 'no quota covers PriorityClass system-node-critical'
