# A pre-upgrade hook names a service account that is an ordinary object of the same chart, and so is not there yet.
# Service account keyring does not exist, and Helm makes it only after the hook. Create it now, or make it an earlier
# hook.
- workload: vaults/Job/keyring-migrate
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixManifest
  says:
  - service account
  - keyring
  - hook
