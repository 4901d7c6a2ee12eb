apiVersion: v1
kind: Service
metadata:
  name: {{ include "podfit.fullname" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "podfit.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "podfit.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
