# Three replicas that must not share a node run on three workers. A new image was rolled out with the default strategy,
# which adds a pod before it removes one. The rollout is deadlocked: the old pods close all three workers to the new
# one, and maxUnavailable rounds down to 0. Set maxUnavailable to 1 (or make the rule preferred). All three old pods
# still serve.
- workload: shop/Deployment/storefront
  stage: Scheduling
  cause: PodAntiAffinityConflict
  outlook: NeedsCapacity
  ready: 3/3
  held: 1
  first: ChangeRollout
  says:
  - anti-affinity
  - maxUnavailable
