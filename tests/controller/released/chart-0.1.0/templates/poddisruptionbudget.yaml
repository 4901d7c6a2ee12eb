{{- /* With one replica a budget either blocks every drain or protects nothing. */ -}}
{{- if gt (int .Values.replicas) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "podfit.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "podfit.selectorLabels" . | nindent 6 }}
{{- end }}
