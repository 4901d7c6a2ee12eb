{{- if .Values.prometheusRule.enabled }}
{{- $job := printf "job=%q" (include "podfit.fullname" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "podfit.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podfit.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    - name: podfit
      rules:
        - alert: PodfitNoLeader
          expr: absent(podfit_leader{ {{- $job -}} } == 1)
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: No podfit replica is leading, so diagnoses are not being updated.
            {{- include "podfit.runbook" (list . "PodfitNoLeader") }}
        - alert: PodfitNotSynced
          expr: podfit_synced{ {{- $job -}} } == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: A podfit replica cannot read pods, nodes or diagnoses.
            {{- include "podfit.runbook" (list . "PodfitNotSynced") }}
        - alert: PodfitWatchStale
          expr: max by (kind) (podfit_watch_stale_seconds{ {{- $job -}} }) > 300
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: {{ `podfit has lost its watch on {{ $labels.kind }}.` }}
            {{- include "podfit.runbook" (list . "PodfitWatchStale") }}
        - alert: PodfitWritesFailing
          expr: sum by (reason) (rate(podfit_errors_total{ {{- $job }}, operation="write"}[10m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: {{ `Writes by podfit keep failing with {{ $labels.reason }}.` }}
            {{- include "podfit.runbook" (list . "PodfitWritesFailing") }}
        - alert: PodfitSchedulerDisagrees
          expr: max(podfit_scheduler_disagreements{ {{- $job -}} }) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: {{ `The scheduler refuses {{ $value }} pod(s) that fit.` }}
            {{- include "podfit.runbook" (list . "PodfitSchedulerDisagrees") }}
        - alert: PodfitPodsPending
          expr: max by (namespace, cause) (sum without (outlook) (podfit_pending_pods{ {{- $job }}, outlook!="Resolving"})) > 0
          for: {{ .Values.prometheusRule.pendingFor }}
          labels:
            severity: info
          annotations:
            summary: {{ `Namespace {{ $labels.namespace }} has {{ $value }} pod(s) waiting on {{ $labels.cause }}.` }}
            {{- include "podfit.runbook" (list . "PodfitPodsPending") }}
        - alert: PodfitWorkloadsBlocked
          # Pods that crash or are not ready have their own alerts in most clusters, and count here only as an incident.
          expr: max by (namespace, stage, cause) (sum without (outlook) (podfit_blocked_workloads{ {{- $job }}, stage!~"Scheduling|Running", outlook!="Resolving", cause!~"QuotaInUse|BehindOthers"})) > 0
          for: {{ .Values.prometheusRule.pendingFor }}
          labels:
            severity: info
          annotations:
            summary: {{ `Namespace {{ $labels.namespace }} has {{ $value }} workload(s) held at {{ $labels.stage }} by {{ $labels.cause }}.` }}
            {{- include "podfit.runbook" (list . "PodfitWorkloadsBlocked") }}
        - alert: PodfitIncident
          # A busy queue always has jobs that wait their turn, with the outlook Unknown. They count only if Kueue is silent.
          expr: >-
            max by (incident) (sum without (outlook) (
              podfit_incident_workloads{ {{- $job }}, outlook!="Resolving"} unless (
                podfit_incident_workloads{ {{- $job }}, incident=~"queue/.*", outlook="Unknown"}
                unless on () podfit_blocked_workloads{ {{- $job }}, cause="QueueNotResponding"}
              )
            )) > 0
          for: {{ .Values.prometheusRule.incidentFor | default "10m" }}
          labels:
            severity: warning
          annotations:
            summary: {{ `{{ $value }} workload(s) lack pods because of {{ $labels.incident }}.` | quote }}
            {{- include "podfit.runbook" (list . "PodfitIncident") }}
        - alert: PodfitNewRestartRisk
          {{- $atRisk := printf "podfit_workloads_at_risk{%s, check=\"Restart\"}" $job }}
          {{- $now := printf "max by (namespace) (last_over_time(%s[10m]))" $atRisk }}
          # New means more than at this time yesterday. The ranges bridge the gap that a restart of podfit leaves.
          expr: >-
            {{ $now }} unless (
              {{ $now }} <= max by (namespace) (max_over_time({{ $atRisk }}[1h] offset 1d))
            )
          for: 1h
          labels:
            severity: info
          annotations:
            summary: {{ `Namespace {{ $labels.namespace }} has {{ $value }} workload(s) that would not survive a restart, up from yesterday.` }}
            {{- include "podfit.runbook" (list . "PodfitNewRestartRisk") }}
        - alert: PodfitAnalysisFailing
          expr: sum(increase(podfit_errors_total{ {{- $job }}, operation="analysis"}[10m])) > 0
          labels:
            severity: info
          annotations:
            summary: A bug in podfit has left a pod or a workload without its diagnosis.
            {{- include "podfit.runbook" (list . "PodfitAnalysisFailing") }}
{{- end }}
