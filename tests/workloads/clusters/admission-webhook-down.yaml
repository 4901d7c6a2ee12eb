- workload: frontend/Deployment/ui
  stage: Creation
  cause: RejectedAtAdmission
  outlook: Unknown
  ready: 0/3
  held: 3
  incident: webhook/policy-system/policy-webhook
  first: FixAdmission
  says:
  - 'webhook pods.policy.acme.test is down'
