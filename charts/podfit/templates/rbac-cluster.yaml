{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "podfit.fullname" . }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
rules:
  # The only things podfit writes.
  - apiGroups: [podfit.dev]
    resources: [schedulingdiagnoses, workloaddiagnoses, workloadrisks]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
  {{- include "podfit.readRules" (list . "[list, watch]") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "podfit.fullname" . }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "podfit.fullname" . }}
{{ include "podfit.subjects" . }}
{{- end }}
