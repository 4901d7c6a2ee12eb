- workload: ml/Job/llama-eval
  stage: Queue
  cause: AwaitingPreemption
  outlook: Resolving
  ready: 0/1
  held: 1
  first: Wait
  says:
  - 'waits for those it preempted to stop'
