{{- if and .Values.priorityClass.create .Values.priorityClassName }}
{{- fail "Set priorityClassName or priorityClass.create, not both." }}
{{- end }}
{{- if and .Values.rbac.aggregateToView .Values.controller.fullEvents }}
{{- fail "controller.fullEvents would show tenants what rbac.aggregateToView redacts. Turn one off." }}
{{- end }}
{{- range .Values.extraEnv }}
{{- if eq .name "RUST_LOG" }}
{{- fail "Set controller.logLevel in place of RUST_LOG in extraEnv." }}
{{- end }}
{{- end }}
{{- $annotations := deepCopy (.Values.podAnnotations | default dict) }}
{{- if .Values.schedulerConfig }}
{{- $_ := set $annotations "checksum/scheduler-config" (include "podfit.schedulerConfig" . | sha256sum) }}
{{- end }}
{{- $pullSecrets := .Values.imagePullSecrets | default list }}
{{- range (.Values.global).imagePullSecrets }}
{{- $pullSecrets = append $pullSecrets (kindIs "string" . | ternary (dict "name" .) .) }}
{{- end }}
{{- /* helm upgrade --reuse-values leaves out the values that are new to a release, hence the defaults here. */}}
{{- $strategy := .Values.strategy | default (dict "rollingUpdate" (dict "maxSurge" 0 "maxUnavailable" 1)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "podfit.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- eq (get $strategy "type") "Recreate" | ternary (pick $strategy "type") $strategy | toYaml | nindent 4 }}
  selector:
    matchLabels:
      {{- include "podfit.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "podfit.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "podfit.serviceAccountName" . }}
      enableServiceLinks: false
      {{- with ternary (include "podfit.priorityClassName" .) .Values.priorityClassName .Values.priorityClass.create }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with uniq $pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- if and (gt (int .Values.replicas) 1) (not .Values.topologySpreadConstraints) }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "podfit.selectorLabels" . | nindent 14 }}
      {{- end }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: podfit
          image: {{ include "podfit.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - controller
            {{- /* Also with one replica: a rollout runs two for a while. */}}
            - --leader-elect
            - --listen=:8080
            - --autoscaler-status={{ .Values.autoscalerStatus.namespace }}/{{ .Values.autoscalerStatus.name }}
            {{- with .Values.controller }}
            - --min-pending={{ .minPending }}
            - --settle={{ .settle }}
            - --max-per-workload={{ int .maxPerWorkload }}
            - --max-diagnoses={{ int .maxDiagnoses }}
            - --max-workload-diagnoses={{ int (.maxWorkloadDiagnoses | default 1000) }}
            - --write-qps={{ int .writeQps }}
            - --audit-interval={{ kindIs "invalid" .auditInterval | ternary "10m" .auditInterval }}
            - --audit-strategy={{ .auditStrategy | default "surge" }}
            - --log-format={{ .logFormat }}
            {{- if or .redact $.Values.rbac.aggregateToView }}
            - --redact
            {{- end }}
            {{- if .fullForArgoCD }}
            - --full-for-argocd
            {{- end }}
            {{- if .fullEvents }}
            - --full-events
            {{- end }}
            {{- end }}
            {{- if .Values.schedulerConfig }}
            - --scheduler-config=/etc/podfit/config.yaml
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: RUST_LOG
              value: {{ .Values.controller.logLevel | quote }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          # /healthz does not wait for the API server or the first list, so no startup probe is needed.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            initialDelaySeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Each probe that fails is a Warning event, so this one lets podfit finish its lists before it answers.
          readinessProbe:
            httpGet:
              path: /readyz?wait
              port: http
            initialDelaySeconds: 2
            periodSeconds: 5
            timeoutSeconds: 60
            failureThreshold: 1
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if .Values.schedulerConfig }}
          volumeMounts:
            - name: scheduler-config
              mountPath: /etc/podfit
              readOnly: true
      volumes:
        - name: scheduler-config
          configMap:
            name: {{ include "podfit.fullname" . }}-scheduler-config
      {{- end }}
