# For a parent chart's `condition: podfit.enabled`. The chart itself does not read it.
enabled: true

image:
  # No image is published. This is the name of a local build; set it to wherever you pushed yours.
  repository: localhost/podfit
  # Defaults to the chart's appVersion.
  tag: ""
  # sha256:..., used in place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# As a subchart, those in global.imagePullSecrets are added.
imagePullSecrets: []

# One replica leads and writes. Others keep a full model, to take over within seconds.
replicas: 1
# The old pod goes first, since a full cluster has no room for both.
strategy:
  type: RollingUpdate
  rollingUpdate:
    maxSurge: 0
    maxUnavailable: 1

controller:
  # How long a pod or a workload waits before it gets a diagnosis.
  minPending: 5s
  # How long a pod must have fitted before the scheduler is blamed.
  settle: 30s
  # Past either cap, pods are counted and get an event but no diagnosis of their own.
  maxPerWorkload: 20
  maxDiagnoses: 2000
  # Past this, workloads are counted and logged but get no WorkloadDiagnosis. WorkloadRisks have the same cap.
  maxWorkloadDiagnoses: 1000
  writeQps: 50
  # How often to look for workloads that run today and would not come back. A WorkloadRisk is written or removed once two
  # audits in a row agree. 0 turns audits off.
  auditInterval: 10m
  # How your platform upgrades a node: surge (EKS, GKE, Cluster API), replace (no spare machine) or reboot (kured, OpenShift).
  auditStrategy: surge
  # Leave other tenants' objects, and node names, labels and taints, out of diagnoses and risks.
  redact: false
  # They are left out anyway for a workload that Argo CD manages, since Argo shows an application's tree to all who may
  # see the application. Turn this on to keep them, in a cluster of one team.
  fullForArgoCD: false
  # Put those details in events, which anyone who can read the pod's events will see.
  fullEvents: false
  # text or json.
  logFormat: json
  # A RUST_LOG filter.
  logLevel: info

# More flags for `podfit controller`, and more variables, such as HTTPS_PROXY.
extraArgs: []
extraEnv: []

# Your KubeSchedulerConfiguration, if it is not the default: as an object, or with --set-file.
# Left unset, since Helm would not let a file replace an object.
# schedulerConfig:
#   profiles: [{schedulerName: default-scheduler}]

# Where cluster-autoscaler writes its status. podfit may read no ConfigMap of another name.
autoscalerStatus:
  namespace: kube-system
  name: cluster-autoscaler-status

crds:
  enabled: true
  # Leave the three CRDs, and so every diagnosis and risk, in place on uninstall.
  keep: true

rbac:
  create: true
  # Let the view, edit and admin roles read diagnoses and risks. Turns on controller.redact.
  aggregateToView: false

serviceAccount:
  create: true
  # Defaults to the release's full name.
  name: ""
  annotations: {}

# These cover 150,000 pods; see "Sizing" in docs/performance.md.
# There is no CPU limit: throttling would only delay the first list.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
    # For the log. Under disk pressure the kubelet first evicts the pods that use more than they request.
    ephemeral-storage: 100Mi
  limits:
    memory: 512Mi

# podfit is needed most when the cluster is full. Name an existing class, or create one.
priorityClassName: ""
priorityClass:
  create: false
  # A class cannot be changed, so its name ends in its value.
  value: 1000000
  # PreemptLowerPriority lets podfit evict a workload to make room for itself. Never only puts it first in the queue.
  preemptionPolicy: PreemptLowerPriority

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# When empty, several replicas prefer different nodes.
topologySpreadConstraints: []

# On every object of the chart, and on the pods.
commonLabels: {}
podLabels: {}
podAnnotations: {}

# These meet the restricted Pod Security Standard. The image sets the user, so that OpenShift can pick another.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s

# Needs the Prometheus Operator, and the metrics under the job name that the ServiceMonitor gives them.
prometheusRule:
  enabled: false
  labels: {}
  # How long a cause must last before PodfitPodsPending or PodfitWorkloadsBlocked fires.
  pendingFor: 30m
  # How long an incident must last before PodfitIncident fires.
  incidentFor: 10m
  # Where your people can read docs/operations.md. Each alert then links to its section.
  runbookUrl: ""

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

networkPolicy:
  enabled: false
  # Peers that may reach the metrics port. Empty admits all.
  metricsFrom: []
  # The API server's addresses, as peers. Empty allows any address on the ports below.
  apiServerTo: []
  apiServerPorts: [443, 6443]

nameOverride: ""
fullnameOverride: ""
