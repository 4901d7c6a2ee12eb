# A broker chart requests 2 cpu for each of three pods. The workers have 2 cpu, of which the DaemonSets take a little.
# No worker can ever hold 2 cpu beside its DaemonSets. Request a little less, or use larger nodes. More nodes of this
# size do not help.
- workload: mq/StatefulSet/relay
  stage: Scheduling
  cause: RequestTooLarge
  outlook: NeedsChange
  ready: 0/3
  held: 3
  first: LowerRequests
  says:
  - CPU
  - Request
