# A release to try on the example cluster, in the form that `helm template` or `kustomize build` prints:
#   podfit explain -f examples/cluster.yaml --what-if examples/release.yaml -n shop
---
apiVersion: v1
kind: Service
metadata:
  name: search
spec:
  selector: {app: search}
  ports: [{port: 9200}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 5
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      tolerations:
      - {key: dedicated, value: search, effect: NoSchedule}
      containers:
      - name: search
        image: registry.example/search:2
        resources:
          # With no request, the limit counts as one.
          limits: {cpu: 4, memory: 16Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: reindex
spec:
  parallelism: 4
  template:
    spec:
      restartPolicy: Never
      tolerations:
      - {key: dedicated, value: batch, effect: NoSchedule}
      containers:
      - name: reindex
        image: registry.example/search:2
        resources:
          requests: {cpu: 8, memory: 32Gi}
