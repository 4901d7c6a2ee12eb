- workload: ml/Job/llama-eval
  stage: Queue
  cause: Deactivated
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: Resume
  says:
  - 'Kueue deactivated it'
  - 'kubectl -n ml delete workloads.kueue.x-k8s.io job-llama-eval-4c8c9'
