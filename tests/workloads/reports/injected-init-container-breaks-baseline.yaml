# After a mesh upgrade the injector adds istio-init again, though the CNI agent of the mesh still runs. The namespace
# enforces the baseline level, and the template itself is clean. The refused container istio-init is injected, not in
# the template. Set the injector to use the CNI agent, or relax the level of the namespace. Editing the securityContext
# of the Deployment cannot work.
- workload: dev/Deployment/docs
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/2
  held: 2
  first: FixAdmission
  says:
  - Pod Security
  - capabilit
  - inject
