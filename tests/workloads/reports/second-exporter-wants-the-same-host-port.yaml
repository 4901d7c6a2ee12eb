# A monitoring chart was installed twice. Both releases bring a node exporter on host port 9100. The DaemonSet of the
# first release holds port 9100 on every node. Turn off the second exporter or give it another port. More nodes do not
# help.
- workload: observe/DaemonSet/green-node-exporter
  stage: Scheduling
  cause: HostPortConflict
  outlook: NeedsChange
  ready: 0/3
  held: 3
  first: FixManifest
  says:
  - '9100'
  - port
