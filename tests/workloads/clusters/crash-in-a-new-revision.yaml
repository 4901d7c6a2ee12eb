- workload: checkout/Deployment/web
  stage: Running
  cause: Crashing
  outlook: NeedsChange
  ready: 2/2
  held: 1
  first: RollBack
  says:
  - 'keeps exiting with code 1'
  - 'Revision 1 still has 2 ready pods'
  - 'app:1.1 (was localhost:5000/shop/app:1.0)'
  - 'rollout undo deployment web --to-revision=1'
  - '--previous'
  never:
  - 'node-fault'
