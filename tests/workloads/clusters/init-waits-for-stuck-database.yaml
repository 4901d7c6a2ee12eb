- workload: issues/Deployment/tracker-api
  stage: Startup
  cause: InitNotFinished
  outlook: Unknown
  ready: 0/1
  held: 1
  first: FixImage
  says:
  - 'init container wait-for-db has run for over 10 minutes'
  - 'kubectl -n issues logs tracker-api-957cf47c87-rzrcr --container=wait-for-db'
- workload: issues/Deployment/tracker-worker
  stage: Startup
  cause: InitNotFinished
  outlook: Unknown
  ready: 0/1
  held: 1
  first: FixImage
  says:
  - 'init container wait-for-db has run for over 10 minutes'
  - 'kubectl -n issues logs tracker-worker-b5c6b96d6c-b7x67 --container=wait-for-db'
- workload: issues/StatefulSet/tracker-store
  stage: Startup
  cause: ImageUnavailable
  outlook: NeedsChange
  ready: 0/1
  held: 1
  first: FixImage
  says:
  - 'image postgresql:16.4.0-r7 does not exist'
