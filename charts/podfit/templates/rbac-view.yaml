{{- if .Values.rbac.create }}
# Bound to nobody: bind it to those who may read diagnoses and risks.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "podfit.fullname" . }}-view
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToView }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    {{- end }}
rules:
  - apiGroups: [podfit.dev]
    resources: [schedulingdiagnoses, workloaddiagnoses, workloadrisks]
    verbs: [get, list, watch]
{{- end }}
