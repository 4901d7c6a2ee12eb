- workload: ml/Job/llama-eval
  stage: Queue
  cause: AwaitingCheck
  outlook: Unknown
  ready: 0/1
  held: 1
  first: Wait
  says:
  - 'waits for check budget-approval'
