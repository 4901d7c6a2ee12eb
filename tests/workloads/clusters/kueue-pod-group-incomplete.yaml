- workload: ml/Pod/ring-0
  stage: Queue
  cause: GroupIncomplete
  outlook: NeedsChange
  ready: 0/3
  held: 3
  first: FixGang
  says:
  - 'its group has 3 of 4 pods'
