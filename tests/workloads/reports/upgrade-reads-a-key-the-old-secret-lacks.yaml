# A new chart version reads one more key from a Secret that the upgrade left as it was. The old pod still serves. Secret
# sso-config exists and lacks the key uiClientSecret. Add the key, or roll the release back.
- workload: paas/Deployment/console
  stage: Startup
  cause: ContainerConfigInvalid
  outlook: NeedsChange
  ready: 1/1
  held: 1
  first: FixConfiguration
  says:
  - uiClientSecret
  - sso-config
  - key
