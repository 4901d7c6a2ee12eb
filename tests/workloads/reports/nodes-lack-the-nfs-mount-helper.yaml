# An NFS provisioner mounts its export directly. The nodes have no NFS client package. The node has no mount.nfs.
# Install nfs-common or nfs-utils on the nodes. The server and the network are not at fault.
- workload: storage/Deployment/share-provisioner
  stage: Startup
  cause: VolumeMountFailed
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: RepairNode
  says:
  - bad option
  - Install
