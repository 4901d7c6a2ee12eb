# Not one node has joined.
expect:
  cause: NoNodes
pending:
- {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: default}, spec: {containers: [{name: main, image: "registry.example/app:1", resources: {requests: {cpu: 100m}}}]}}
