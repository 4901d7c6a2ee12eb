- workload: ml/Job/gpt-pretrain
  stage: Scheduling
  cause: RequestTooLarge
  outlook: NeedsChange
  ready: 0/1
  held: 1
- workload: ml/Job/llama-eval
  stage: Queue
  cause: BehindOthers
  outlook: Unknown
  ready: 0/1
  held: 1
  says:
  - 'waits for another job''s pods to be ready'
