- workload: media/Deployment/gallery
  stage: Startup
  cause: VolumeMountFailed
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: driver/nfs.csi.acme.test
  first: FixAdmission
  says:
  - 'driver nfs.csi.acme.test is not registered on node node-2'
  - 'kubectl label namespace nas-driver pod-security.kubernetes.io/enforce=privileged --overwrite'
- workload: nas-driver/DaemonSet/nas-node
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/2
  held: 2
  incident: driver/nfs.csi.acme.test
  first: FixAdmission
  says:
  - 'Pod Security level baseline refuses the pods'
  - 'kubectl label namespace nas-driver pod-security.kubernetes.io/enforce=privileged --overwrite'
