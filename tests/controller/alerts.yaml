# promtool's cases for the chart's PrometheusRule. Each series has one sample a minute.
rule_files: [rules.json]
tests:
  - name: a standby is no leader, and neither is a replica that is gone
    interval: 1m
    input_series:
      - {series: 'podfit_leader{job="podfit", pod="a"}', values: 1x10 stale}
      - {series: 'podfit_leader{job="podfit", pod="b"}', values: 0x30}
    alert_rule_test:
      - {alertname: PodfitNoLeader, eval_time: 14m}
      - alertname: PodfitNoLeader
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "No podfit replica is leading, so diagnoses are not being updated."}

  - name: a slow first list is not an outage
    interval: 1m
    input_series:
      - {series: 'podfit_synced{job="podfit", pod="slow"}', values: 0x5 1x20}
      - {series: 'podfit_synced{job="podfit", pod="stuck"}', values: 0x25}
    alert_rule_test:
      - {alertname: PodfitNotSynced, eval_time: 5m}
      - alertname: PodfitNotSynced
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: podfit, pod: stuck}
            exp_annotations: {summary: "A podfit replica cannot read pods, nodes or diagnoses."}

  - name: only a watch that stays down is stale
    interval: 1m
    input_series:
      - {series: 'podfit_watch_stale_seconds{job="podfit", kind="Node"}', values: 0+60x7 0x12}
      - {series: 'podfit_watch_stale_seconds{job="podfit", kind="Pod"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: PodfitWatchStale, eval_time: 7m}
      - alertname: PodfitWatchStale
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, kind: Pod}
            exp_annotations: {summary: podfit has lost its watch on Pod.}

  - name: one burst of failed writes passes
    interval: 1m
    input_series:
      - {series: 'podfit_errors_total{job="podfit", operation="write", reason="Timeout"}', values: 0 5x30}
      - {series: 'podfit_errors_total{job="podfit", operation="watch", reason="Timeout"}', values: 0+1x30}
      - {series: 'podfit_errors_total{job="podfit", operation="write", reason="Forbidden"}', values: 0+1x30}
    alert_rule_test:
      - {alertname: PodfitWritesFailing, eval_time: 10m}
      - alertname: PodfitWritesFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, reason: Forbidden}
            exp_annotations: {summary: Writes by podfit keep failing with Forbidden.}

  - name: a lasting disagreement
    interval: 1m
    input_series:
      - {series: 'podfit_scheduler_disagreements{job="podfit"}', values: 0x5 2x20}
    alert_rule_test:
      - {alertname: PodfitSchedulerDisagrees, eval_time: 12m}
      - alertname: PodfitSchedulerDisagrees
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The scheduler refuses 2 pod(s) that fit.}

  - name: pods that are being helped do not count
    interval: 1m
    input_series:
      - {series: 'podfit_pending_pods{job="podfit", namespace="a", cause="NodesFull", outlook="Resolving"}', values: 9x40}
      - {series: 'podfit_pending_pods{job="podfit", namespace="b", cause="NodesFull", outlook="Unknown"}', values: 1x40}
      - {series: 'podfit_pending_pods{job="podfit", namespace="b", cause="NodesFull", outlook="NeedsChange"}', values: 2x40}
    alert_rule_test:
      - {alertname: PodfitPodsPending, eval_time: 29m}
      - alertname: PodfitPodsPending
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: info, namespace: b, cause: NodesFull}
            exp_annotations: {summary: Namespace b has 3 pod(s) waiting on NodesFull.}

  - name: a workload that only waits its turn, waits for the scheduler or crashes is left to others
    interval: 1m
    input_series:
      - series: 'podfit_blocked_workloads{job="podfit", namespace="shop", stage="Startup", cause="ImageUnavailable", outlook="NeedsChange"}'
        values: 2x40
      - series: 'podfit_blocked_workloads{job="podfit", namespace="ml", stage="Queue", cause="QuotaInUse", outlook="Unknown"}'
        values: 9x40
      - series: 'podfit_blocked_workloads{job="podfit", namespace="shop", stage="Scheduling", cause="NodesFull", outlook="NeedsCapacity"}'
        values: 1x40
      - series: 'podfit_blocked_workloads{job="podfit", namespace="shop", stage="Running", cause="Crashing", outlook="NeedsChange"}'
        values: 1x40
    alert_rule_test:
      - {alertname: PodfitWorkloadsBlocked, eval_time: 29m}
      - alertname: PodfitWorkloadsBlocked
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: info, namespace: shop, stage: Startup, cause: ImageUnavailable}
            exp_annotations: {summary: Namespace shop has 2 workload(s) held at Startup by ImageUnavailable.}

  - name: an incident is one alert, however many workloads it holds
    interval: 1m
    input_series:
      - {series: 'podfit_incident_workloads{job="podfit", incident="zone-down/zone-b", outlook="NeedsCapacity"}', values: 7x20}
      - {series: 'podfit_incident_workloads{job="podfit", incident="zone-down/zone-b", outlook="NeedsChange"}', values: 1x20}
      - {series: 'podfit_incident_workloads{job="podfit", incident="pool-full/general", outlook="Resolving"}', values: 3x20}
    alert_rule_test:
      - {alertname: PodfitIncident, eval_time: 9m}
      - alertname: PodfitIncident
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, incident: zone-down/zone-b}
            exp_annotations: {summary: 8 workload(s) lack pods because of zone-down/zone-b.}

  - name: running pods that fail together are an incident
    interval: 1m
    input_series:
      - {series: 'podfit_incident_workloads{job="podfit", incident="node-fault/worker-3", outlook="Unknown"}', values: 4x20}
      - {series: 'podfit_blocked_workloads{job="podfit", namespace="shop", stage="Running", cause="NotReady", outlook="Unknown"}', values: 4x20}
    alert_rule_test:
      - alertname: PodfitIncident
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, incident: node-fault/worker-3}
            exp_annotations: {summary: 4 workload(s) lack pods because of node-fault/worker-3.}

  - name: a queue that is stopped is an incident, and one that is busy is not
    interval: 1m
    input_series:
      - {series: 'podfit_incident_workloads{job="podfit", incident="queue/busy", outlook="Unknown"}', values: 9x20}
      - {series: 'podfit_incident_workloads{job="podfit", incident="queue/held", outlook="NeedsChange"}', values: 2x20}
    alert_rule_test:
      - alertname: PodfitIncident
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, incident: queue/held}
            exp_annotations: {summary: 2 workload(s) lack pods because of queue/held.}

  - name: a queue that admits nothing though it has quota is an incident
    interval: 1m
    input_series:
      - {series: 'podfit_incident_workloads{job="podfit", incident="queue/silent", outlook="Unknown"}', values: 3x20}
      - {series: 'podfit_blocked_workloads{job="podfit", namespace="ml", stage="Queue", cause="QueueNotResponding", outlook="Unknown"}', values: 3x20}
    alert_rule_test:
      - alertname: PodfitIncident
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, incident: queue/silent}
            exp_annotations: {summary: 3 workload(s) lack pods because of queue/silent.}

  - name: a panic is told at once, and not for ever
    interval: 1m
    input_series:
      - {series: 'podfit_errors_total{job="podfit", operation="analysis", reason="panic"}', values: 0x3 1x30}
    alert_rule_test:
      - alertname: PodfitAnalysisFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: A bug in podfit has left a pod or a workload without its diagnosis.}
      - {alertname: PodfitAnalysisFailing, eval_time: 20m}

  - name: a restart risk is told once it is an hour old, and not after its first day
    interval: 5m
    input_series:
      # After a day and an hour, one namespace gets a second risk, and another its first. podfit restarts soon after.
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="a", namespace="known", check="Restart"}', values: 1x305 stale}
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="b", namespace="known", check="Restart"}', values: _x307 1x320}
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="a", namespace="more", check="Restart"}', values: 1x299 2x5 stale}
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="b", namespace="more", check="Restart"}', values: _x307 2x320}
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="a", namespace="first", check="Restart"}', values: _x300 1x5 stale}
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="b", namespace="first", check="Restart"}', values: _x307 1x320}
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="a", namespace="brief", check="Restart"}', values: _x300 1x4 stale}
      - {series: 'podfit_workloads_at_risk{job="podfit", pod="a", namespace="other", check="NodeLoss"}', values: _x300 1x320}
    alert_rule_test:
      - {alertname: PodfitNewRestartRisk, eval_time: 25h55m}
      - alertname: PodfitNewRestartRisk
        eval_time: 26h5m
        exp_alerts:
          - exp_labels: {severity: info, namespace: more}
            exp_annotations: {summary: "Namespace more has 2 workload(s) that would not survive a restart, up from yesterday."}
          - exp_labels: {severity: info, namespace: first}
            exp_annotations: {summary: "Namespace first has 1 workload(s) that would not survive a restart, up from yesterday."}
      - {alertname: PodfitNewRestartRisk, eval_time: 50h}
