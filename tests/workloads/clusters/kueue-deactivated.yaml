- workload: ml/Job/llama-eval
  stage: Queue
  cause: Deactivated
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: Resume
  says:
  - 'its Workload was deactivated'
  - 'kubectl -n ml patch workloads.kueue.x-k8s.io job-llama-eval-9bdbd --type merge -p ''{"spec":{"active":true}}'''
