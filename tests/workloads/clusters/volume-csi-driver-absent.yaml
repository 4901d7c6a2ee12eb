- workload: media/Deployment/thumbnailer
  stage: Startup
  cause: VolumeMountFailed
  outlook: NeedsChange
  ready: 0/1
  held: 1
  incident: driver/files.csi.acme.test
  first: FixStorage
  says:
  - 'driver files.csi.acme.test is not registered on node node-1'
