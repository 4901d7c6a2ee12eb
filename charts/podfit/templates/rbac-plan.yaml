{{- if .Values.rbac.create }}
# Bound to nobody: bind it to a CI job that runs podfit plan, status or explain. It shows every pod's spec.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "podfit.fullname" . }}-plan
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
rules:
  {{- include "podfit.readRules" (list . "[list]") | nindent 2 }}
{{- end }}
