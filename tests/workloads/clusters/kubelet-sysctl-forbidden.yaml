- workload: ingress/DaemonSet/proxy
  stage: Startup
  cause: RejectedByKubelet
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixConfiguration
  says:
  - 'node node-1 rejects it: SysctlForbidden'
