# A service mesh was uninstalled and its namespace deleted. Its mutating webhook configuration stayed, and refuses every
# new pod. The webhook points at a Service and a namespace that no longer exist. Delete the leftover
# MutatingWebhookConfiguration weft-injector-cfg (or reinstall the mesh).
- workload: apps/Deployment/notes
  stage: Creation
  cause: RejectedAtAdmission
  outlook: NeedsChange
  ready: 0/3
  held: 3
  incident: webhook/weft-system/weft-injector-svc
  first: FixAdmission
  says:
  - webhook
  - not exist
  - remov
  - weft-injector-cfg
