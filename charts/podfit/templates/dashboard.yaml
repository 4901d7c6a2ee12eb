{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "podfit.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podfit.labelsWith" (list . .Values.dashboard.labels) | nindent 4 }}
data:
  podfit.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
