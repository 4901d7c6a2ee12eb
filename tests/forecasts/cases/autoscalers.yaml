cluster-autoscaler:
  cluster:
    Node n1 n2: {}
    Autoscaler status: {groups: {general: [2, 4]}}
    Deployment till: {at: n1 n2, cpu: 3, peak: 4}
  plan --peak: {is: NeedsScaleUp, says: [2 nodes], do: ""}
  plan --drain n1: NeedsScaleUp
  plan --lose n1: NeedsScaleUp
  audit: none
  but past its maximum:
    cluster: {Deployment till: {peak: 5}}
    plan --peak: {is: Fails; till 2>2>4 NodesFull, do: FixAutoscaler? AddNode, says: [limits allow], never: [has not yet]}
  but stale:
    cluster: {Autoscaler status: {stale: true}}
    plan --drain n1: Fails; till 2>1>1 NodesFull
  but for a pod that no node holds:
    release: {Deployment cart: {replicas: 1, cpu: 6}}
    plan --what-if release: Fails; cart 0>0>0 RequestTooLarge
  but a pod of its own has no node to go to:
    cluster: {Deployment kube-system/scaler: {at: n1, cpu: 800m, image: "registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.0", container: {command: [./cluster-autoscaler]}}, Deployment till: {cpu: 3}, Deployment cart: {at: n2, cpu: 500m}}
    plan --lose n1: {is: Fails; scaler 1>0>0 NodesFull; till 2>1>1 NodesFull, says: [autoscaler has no ready pod]}

a group's only node:
  cluster:
    Node n1: {}
    Node m1: {pool: memory}
    Autoscaler status: {groups: {general: [1, 1], memory: [1, 3]}}
    Deployment cache: {at: m1, pod: {nodeSelector: {doks.digitalocean.com/node-pool: memory}}}
  plan --drain m1: NeedsScaleUp
  plan --lose m1: NeedsScaleUp
  plan --upgrade all --strategy replace: Clear
  audit: none

a group at zero:
  cluster:
    Node n1: {}
    Autoscaler status: {groups: {general: [1, 1], batch: [0, 5]}}
  release: {Deployment till: {replicas: 1, pod: {nodeSelector: {doks.digitalocean.com/node-pool: batch}}}}
  plan --what-if release: {is: NeedsScaleUp, notes: NodesGuessed}
  but for a CronJob:
    cluster: {CronJob report: {pod: {nodeSelector: {doks.digitalocean.com/node-pool: batch}}}}
    audit: none
  but the pod selects another:
    release: {Deployment till: {pod: {nodeSelector: {doks.digitalocean.com/node-pool: general}}, cpu: 6}}
    plan --what-if release: Fails; till 0>0>0 RequestTooLarge
  but the pod has a typo:
    release: {Deployment till: {pod: {nodeSelector: {doks.digitalocean.com/node-pool: batc}}}}
    plan --what-if release: Fails; till 0>0>0 NoMatchingNode
  but the pod asks for none:
    release: {Deployment till: {pod: null, replicas: 2, cpu: 3}}
    plan --what-if release: {is: Fails; till 0>0>1 NodesFull, says: [node group batch]}
  but it is named after a device:
    cluster: {Autoscaler status: {groups: {batch: null, gpu-l4: [0, 2]}}}
    release: {Deployment till: {pod: null, replicas: 2, container: {resources: {limits: {nvidia.com/gpu: "1"}}}}}
    plan --what-if release: NeedsScaleUp
  but it may not grow:
    cluster: {Autoscaler status: {groups: {batch: [0, 0]}}}
    plan --what-if release: Fails; till 0>0>0 NoMatchingNode

Karpenter:
  cluster:
    Node a1: {karpenter: elastic, zone: zone-a}
    Node b1: {karpenter: elastic, zone: zone-b}
    NodePool elastic: {used: 8, limit: 100, requires: {topology.kubernetes.io/zone: [zone-a, zone-b]}}
    Deployment till: {at: a1 b1, cpu: 3, peak: 6}
  plan --peak: {is: NeedsScaleUp, says: [Karpenter]}
  plan --lose topology.kubernetes.io/zone=zone-a: NeedsScaleUp
  audit: none
  but at its limit:
    cluster: {NodePool elastic: {limit: 8}}
    plan --drain a1: {is: Fails; till 2>1>1 NodesFull, do: FixAutoscaler? AddNode}
  but with a limit below the peak:
    cluster: {NodePool elastic: {limit: 16}}
    plan --peak: Fails; till 2>2>4 NodesFull
  but not ready:
    cluster: {NodePool elastic: {ready: false}}
    plan --drain a1: Fails; till 2>1>1 NodesFull
  but its controller is down:
    cluster: {Deployment kube-system/scaler: {at: b1!, image: "public.ecr.aws/karpenter/controller:1.8.0"}}
    plan --drain a1: Fails; till 2>1>1 NodesFull
  but its controller is scaled to zero:
    cluster: {Deployment kube-system/scaler: {image: "public.ecr.aws/karpenter/controller:1.8.0"}}
    plan --drain a1: Fails; till 2>1>1 NodesFull
  but for a pod larger than its nodes:
    release: {Deployment cart: {replicas: 2, cpu: 14, apart: host}}
    plan --what-if release: {is: NeedsScaleUp, notes: NodesGuessed}
  but for an architecture that no machine has:
    release: {Deployment cart: {replicas: 1, pod: {nodeSelector: {kubernetes.io/arch: x86_64}}}}
    plan --what-if release: Fails; cart 0>0>0 NoMatchingNode
  but for a pod larger than the machines that it allows now:
    cluster: {NodePool elastic: {requires: {karpenter.k8s.aws/instance-cpu: ["2"]}}}
    plan --drain a1: Fails; till 2>1>1 NodesFull
  but for a disk in a zone that it has left:
    cluster:
      NodePool elastic: {requires: {topology.kubernetes.io/zone: [zone-b]}}
      StatefulSet books: {at: a1, disk: zonal}
    plan --drain a1: Fails; books 1>0>0 NodesCordoned
  but for a pod larger than any machine:
    release: {Deployment cart: {replicas: 1, cpu: 2000}}
    plan --what-if release: Fails; cart 0>0>0 RequestTooLarge
  but for a zone that it does not have:
    release: {Deployment cart: {replicas: 1, pod: {nodeSelector: {topology.kubernetes.io/zone: eu-north}}}}
    plan --what-if release: Fails; cart 0>0>0 NoMatchingNode
  but for a zone that has no node yet:
    cluster: {NodePool elastic: {requires: {topology.kubernetes.io/zone: [zone-a, zone-b, zone-c]}}}
    release: {Deployment cart: {replicas: 3, apart: zone}}
    plan --what-if release: NeedsScaleUp
  but for a pod that must be in the lost zone:
    cluster: {Node a2: {karpenter: elastic, zone: zone-a}, Deployment cart: {at: a1, pod: {nodeSelector: {topology.kubernetes.io/zone: zone-a}}}}
    plan --lose topology.kubernetes.io/zone=zone-a: {is: Fails; cart 1>0>0 NodesUnhealthy, never: [may bring]}
  but for a GPU that the pool does not offer:
    release: {Deployment model: {replicas: 1, container: {resources: {limits: {nvidia.com/gpu: "1"}}}}}
    plan --what-if release: Fails; model 0>0>0 ResourceNotOffered

an empty NodePool:
  cluster:
    Node n1: {cpu: 1}
    NodePool gpus: {taint: nvidia.com/gpu, requires: {karpenter.k8s.aws/instance-family: [g5]}}
    DaemonSet agent: {at: n1, pod: {tolerations: [{operator: Exists}]}}
  release:
    Deployment model:
      replicas: 2
      cpu: 2
      container: {resources: {limits: {nvidia.com/gpu: "1"}}}
      pod: {tolerations: [{key: nvidia.com/gpu, operator: Exists}]}
  plan --what-if release: NeedsScaleUp
  but its taint is not tolerated:
    release: {Deployment model: {container: null, pod: null}}
    plan --what-if release: Fails; model 0>0>0 RequestTooLarge
  but for pods that spread over zones:
    release: {Deployment model: {spread: zone}}
    cluster: {Node n1: {zone: zone-a}}
    plan --what-if release: NeedsScaleUp
