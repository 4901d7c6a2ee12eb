# Written by scripts/generate.sh. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
rules:
  # The only things podfit writes.
  - apiGroups: [podfit.dev]
    resources: [schedulingdiagnoses, workloaddiagnoses, workloadrisks]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  # Without these there is no diagnosis. Every rule below is optional.
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events, namespaces, limitranges, resourcequotas, persistentvolumeclaims, persistentvolumes, services, serviceaccounts]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses, podgroups, workloads]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodeclaims]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors, admissionchecks, workloadpriorityclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [list, watch]
  # By name, and not through a Role in kube-system, which GKE Autopilot refuses.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status"]
    verbs: [list, watch]
---
# Bound to nobody: bind it to a CI job that runs podfit plan, status or explain. It shows every pod's spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit-plan
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
rules:
  # Without these there is no diagnosis. Every rule below is optional.
  - apiGroups: [""]
    resources: [pods, nodes]
    verbs: [list]
  - apiGroups: [""]
    resources: [events, namespaces, limitranges, resourcequotas, persistentvolumeclaims, persistentvolumes, services, serviceaccounts]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses, podgroups, workloads]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list]
  - apiGroups: [karpenter.sh]
    resources: [nodepools, nodeclaims]
    verbs: [list]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads, localqueues, clusterqueues, cohorts, resourceflavors, admissionchecks, workloadpriorityclasses]
    verbs: [list]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups, queues]
    verbs: [list]
  # By name, and not through a Role in kube-system, which GKE Autopilot refuses.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["cluster-autoscaler-status"]
    verbs: [list]
---
# Bound to nobody: bind it to those who may read diagnoses and risks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit-view
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [podfit.dev]
    resources: [schedulingdiagnoses, workloaddiagnoses, workloadrisks]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podfit
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: podfit
subjects:
  - kind: ServiceAccount
    name: podfit
    namespace: podfit-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podfit-lease
  namespace: podfit-system
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
rules:
  # RBAC cannot limit a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podfit]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podfit-lease
  namespace: podfit-system
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: podfit-lease
subjects:
  - kind: ServiceAccount
    name: podfit
    namespace: podfit-system
---
apiVersion: v1
kind: Service
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    app.kubernetes.io/name: podfit
    app.kubernetes.io/instance: podfit
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/instance: podfit
    app.kubernetes.io/name: podfit
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 1
  strategy:
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
    type: RollingUpdate
  selector:
    matchLabels:
      app.kubernetes.io/name: podfit
      app.kubernetes.io/instance: podfit
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: podfit
        app.kubernetes.io/name: podfit
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: podfit
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: podfit
          image: "localhost/podfit:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - --leader-elect
            - --listen=:8080
            - --autoscaler-status=kube-system/cluster-autoscaler-status
            - --min-pending=5s
            - --settle=30s
            - --max-per-workload=20
            - --max-diagnoses=2000
            - --max-workload-diagnoses=1000
            - --write-qps=50
            - --audit-interval=10m
            - --audit-strategy=surge
            - --log-format=json
          env:
            - name: RUST_LOG
              value: "info"
          ports:
            - name: http
              containerPort: 8080
          # /healthz does not wait for the API server or the first list, so no startup probe is needed.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            initialDelaySeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Each probe that fails is a Warning event, so this one lets podfit finish its lists before it answers.
          readinessProbe:
            httpGet:
              path: /readyz?wait
              port: http
            initialDelaySeconds: 2
            periodSeconds: 5
            timeoutSeconds: 60
            failureThreshold: 1
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              ephemeral-storage: 100Mi
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
