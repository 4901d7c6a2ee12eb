# A running job holds 12 of the 16 cpu of a Volcano queue. The next needs 8, so it is not enqueued and has no pods. The
# nodes have room. Queue etl has 4 of 16 cpu left and the job needs 8. It starts when nightly-load ends, or if the
# capability is raised.
- workload: data/Job/reindex
  stage: Queue
  cause: QuotaInUse
  outlook: Unknown
  ready: 0/2
  held: 2
  incident: queue/volcano/etl
  first: Wait
  says:
  - etl
  - CPU
  - Wait
