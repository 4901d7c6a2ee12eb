a gate holds the pod:
  cause: SchedulingGated
  pending: [{pod: web, said: "", spec: {schedulingGates: [{name: example.com/checks}]}}]
  objects: [{node: n0}]
Kueue has no quota:
  cause: SchedulingGated
  pending: [{pod: train, said: "", spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}}]
  objects:
  - {node: n0}
  - Workload: pod-train
    owner: Pod/train
    status: {conditions: [{type: QuotaReserved, status: "False", reason: Pending, message: "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor default, 2 more needed"}]}
the scheduler's name is mistyped:
  cause: SchedulerNotResponding
  pending: [{pod: web, said: "", spec: {schedulerName: default-schedular}}]
  objects: [{node: n0}]
the scheduler is not installed:
  cause: SchedulerNotResponding
  pending: [{pod: web, said: "", spec: {schedulerName: volcano}}]
  objects: [{node: n0}]
the scheduler is absent and the pod too large:
  cause: RequestTooLarge
  pending: [{pod: web, said: "", requests: {cpu: 5}, spec: {schedulerName: volcano}}]
  objects: [{node: n0}]
the default scheduler is down:
  cause: SchedulerNotResponding
  pending: [{pod: web, said: ""}]
  objects: [{node: n0}]
the scheduler's view is stale:
  cause: SchedulerDisagrees
  pending: [{pod: web, requests: {cpu: 100m, memory: 400Mi}, said: "0/1 nodes are available: 1 Insufficient memory."}]
  objects: [{node: n0}, {pod: a, at: n0, requests: {memory: 1Gi}}]
the file lacks other namespaces:
  cause: Undetermined
  omits: [neighbours]
  pending: [{pod: web, said: "0/1 nodes are available: 1 Insufficient cpu."}]
  objects: [{node: n0}]
the file has no nodes:
  cause: Undetermined
  omits: [Node]
  pending: [{pod: web, said: "0/1 nodes are available: 1 Insufficient cpu."}]
an extender refuses:
  cause: ExternalConstraint
  pending: [{pod: web, said: "0/1 nodes are available: 1 no licence for n0. preemption: none."}]
  objects: [{node: n0}]
binding fails:
  cause: SchedulerError
  pending: [{pod: web, status: {conditions: [{type: PodScheduled, status: "False", reason: SchedulerError, message: "running Bind plugin \"DefaultBinder\": webhook denied n0"}]}}]
  objects: [{node: n0}]
victims are leaving:
  cause: AwaitingPreemption
  pending: [{pod: web, requests: {cpu: 2}, spec: {priority: 1000}, status: {nominatedNodeName: n0}}]
  objects: [{node: n0}, {pod: batch, ns: other, at: n0, requests: {cpu: 3}, metadata: {deletionTimestamp: "2026-03-09T08:00:20Z"}}]
