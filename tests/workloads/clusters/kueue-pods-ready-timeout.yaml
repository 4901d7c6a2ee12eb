- workload: ml/Job/llama-eval
  stage: Queue
  cause: Requeued
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: UseLargerNodes
  says:
  - 'evicted, and backing off'
