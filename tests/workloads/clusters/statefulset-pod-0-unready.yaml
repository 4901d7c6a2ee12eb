- workload: chat/StatefulSet/kafka
  stage: Creation
  cause: PredecessorStuck
  outlook: Unknown
  ready: 0/3
  held: 3
  first: ReadLogs
  says:
  - 'waits for kafka-0, which is not ready'
  - 'kubectl -n chat logs kafka-0 --all-containers'
