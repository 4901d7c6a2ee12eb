{{- if .Values.rbac.create }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "podfit.fullname" . }}-autoscaler-status
  namespace: {{ .Values.autoscalerStatus.namespace }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ .Values.autoscalerStatus.name | quote }}]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "podfit.fullname" . }}-autoscaler-status
  namespace: {{ .Values.autoscalerStatus.namespace }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "podfit.fullname" . }}-autoscaler-status
{{ include "podfit.subjects" . }}
{{- end }}
