- workload: ml/Job/llama-eval
  stage: Queue
  cause: QueueStopped
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: queue/research
  first: Resume
  says:
  - 'its queue is on hold'
  - 'kubectl patch clusterqueue research --type merge -p ''{"spec":{"stopPolicy":"None"}}'''
