{{- if .Values.priorityClass.create }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "podfit.fullname" . }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
description: Keeps podfit running when the cluster is full.
value: {{ int .Values.priorityClass.value }}
preemptionPolicy: {{ .Values.priorityClass.preemptionPolicy }}
{{- end }}
