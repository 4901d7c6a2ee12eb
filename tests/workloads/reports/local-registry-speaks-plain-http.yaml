# The local registry of a kind cluster has no TLS, and containerd knows it as insecure only under another name. The
# registry speaks plain HTTP. Configure containerd on the nodes to use HTTP for dev-registry:5000, or give it TLS. There
# is no certificate to renew and no login problem.
- workload: default/Deployment/hello
  stage: Startup
  cause: ImageUnavailable
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: registry/dev-registry:5000
  first: RepairNode
  says:
  - HTTP
  - insecure
