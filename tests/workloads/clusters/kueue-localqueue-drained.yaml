- workload: ml/Job/llama-eval
  stage: Queue
  cause: QueueStopped
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: queue/ml/training
  first: Resume
  says:
  - 'its queue is on hold'
  - 'kubectl -n ml patch localqueue training --type merge -p ''{"spec":{"stopPolicy":"None"}}'''
