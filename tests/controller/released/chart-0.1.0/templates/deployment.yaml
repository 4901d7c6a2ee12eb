{{- if and .Values.priorityClass.create .Values.priorityClassName }}
{{- fail "Set priorityClassName or priorityClass.create, not both." }}
{{- end }}
{{- if and .Values.rbac.aggregateToView .Values.controller.fullEvents }}
{{- fail "controller.fullEvents would show tenants what rbac.aggregateToView redacts. Turn one off." }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "podfit.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "podfit.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "podfit.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "podfit.serviceAccountName" . }}
      enableServiceLinks: false
      {{- with ternary (include "podfit.fullname" .) .Values.priorityClassName .Values.priorityClass.create }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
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
            - --listen=0.0.0.0:8080
            - --autoscaler-status={{ .Values.autoscalerStatus.namespace }}/{{ .Values.autoscalerStatus.name }}
            {{- with .Values.controller }}
            - --min-pending={{ .minPending }}
            - --settle={{ .settle }}
            - --max-per-workload={{ int .maxPerWorkload }}
            - --max-diagnoses={{ int .maxDiagnoses }}
            - --write-qps={{ int .writeQps }}
            - --log-format={{ .logFormat }}
            {{- if or .redact $.Values.rbac.aggregateToView }}
            - --redact
            {{- end }}
            {{- if .fullEvents }}
            - --full-events
            {{- end }}
            {{- end }}
          env:
            - name: RUST_LOG
              value: {{ .Values.controller.logLevel | quote }}
          ports:
            - name: http
              containerPort: 8080
          # /healthz does not wait for the API server or the first list, so no startup probe is needed.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
