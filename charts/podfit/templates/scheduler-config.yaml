{{- if .Values.schedulerConfig }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "podfit.fullname" . }}-scheduler-config
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
data:
  {{- dict "config.yaml" (include "podfit.schedulerConfig" .) | toYaml | nindent 2 }}
{{- end }}
