{{- define "podfit.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "podfit.fullname" -}}
{{- $name := include "podfit.name" . -}}
{{- $combined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{ .Values.fullnameOverride | default $combined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "podfit.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "podfit.fullname" .) }}
{{- end }}

{{- define "podfit.selectorLabels" -}}
app.kubernetes.io/name: {{ include "podfit.name" . }}
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* Helm adds its own managed-by label on install. Leaving it out here keeps it out of deploy/. */}}
{{- define "podfit.labels" -}}
{{ include "podfit.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "podfit.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{- define "podfit.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "podfit.serviceAccountName" . }}
    namespace: {{ .Release.Namespace }}
{{- end }}

{{/* An alert's link to its section of the runbook. Takes the root context and the alert's name. */}}
{{- define "podfit.runbook" -}}
{{- with (first .).Values.prometheusRule.runbookUrl }}
{{- printf "runbook_url: %s#%s" . (last $ | lower) | nindent 12 }}
{{- end }}
{{- end }}
