# A chart was installed with its storage class under the wrong key, so its claim names none. The one class of the
# cluster works, and is not the default. The claim names no class and there is no default. Mark block-ssd as the default
# (the claim then takes it), or set the class in the release.
- workload: metrics/Deployment/tsdb-server
  stage: Scheduling
  cause: VolumeClaimUnbound
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixStorage
  says:
  - class
  - storageClassName
  - block-ssd
