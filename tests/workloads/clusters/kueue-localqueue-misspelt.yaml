- workload: ml/Job/llama-eval
  stage: Queue
  cause: QueueMisconfigured
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixQueue
  says:
  - 'its LocalQueue does not exist'
  - 'kubectl -n ml label job llama-eval kueue.x-k8s.io/queue-name=training --overwrite'
