- workload: guard-system/Deployment/guard-controller
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: webhook/guard-system/guard-svc
  first: FixAdmission
  says:
  - 'its own webhook blocks it'
- workload: kube-system/Deployment/coredns
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/2
  held: 2
  incident: webhook/guard-system/guard-svc
  first: FixAdmission
  says:
  - 'webhook mutate.guard.acme.test is down'
- workload: shop/Deployment/storefront
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/3
  held: 3
  incident: webhook/guard-system/guard-svc
  first: FixAdmission
  says:
  - 'webhook mutate.guard.acme.test is down'
