- workload: ci/Job/release
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixAdmission
  says:
  - 'service account deployer does not exist'
  - 'kubectl -n ci create serviceaccount deployer'
