# A Deployment with one ReadWriteOnce claim was scaled to three. Two pods share the node that has the disk, and the
# third landed elsewhere. No rollout is under way. The ReadWriteOnce volume is attached to the node of the other two
# replicas. Use ReadWriteMany storage, a claim for each replica, or one node for all. Recreate and waiting do not help.
- workload: talk/Deployment/chat
  stage: Startup
  cause: VolumeMountFailed
  outlook: NeedsChange
  ready: 2/3
  held: 1
  first: FixStorage
  says:
  - attach
  - StatefulSet
