- workload: checkout/Deployment/cart
  stage: Startup
  cause: InitNotFinished
  outlook: Unknown
  ready: 0/1
  held: 1
  first: ReadLogs
  says:
  - 'init container wait-for-db has run for over 10 minutes'
  - 'kubectl -n checkout logs cart-5c65c4fcbc-st8hr --container=wait-for-db'
