# A hook Job of a chart has no requests or limits, in a namespace whose quota counts both. The quota has ample room. The
# quota demands cpu and memory requests and limits on container crd. State them, or add a LimitRange with defaults. A
# larger quota does not help.
- workload: gateway/Job/lb-crd-setup
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixManifest
  says:
  - quota
  - state
  - limits
