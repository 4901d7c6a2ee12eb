# The EBS driver runs with a role that lacks the policy for creating volumes. The claim waits on its chosen node. The
# driver runs, and EC2 refuses it: give its IAM role the permission ec2:CreateVolume.
- workload: orders/StatefulSet/ledger
  stage: Scheduling
  cause: VolumeClaimUnbound
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixStorage
  says:
  - authorized
  - permission
