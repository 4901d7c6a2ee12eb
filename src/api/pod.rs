//! The `SchedulingDiagnosis` resource. The comments on its fields are what `kubectl explain` prints.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parts::resource_parts;

pub const CAUSE_LABEL: &str = "podfit.dev/cause";

/// The pod that this diagnosis is about.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "podfit.dev",
    version = "v1alpha1",
    kind = "SchedulingDiagnosis",
    plural = "schedulingdiagnoses",
    shortname = "sdiag",
    namespaced,
    status = "Status",
    derive = "PartialEq",
    doc = "Why a pod is not scheduled, and what to change. podfit writes it, and deletes it when the pod is placed or gone.",
    printcolumn(name = "Cause", type_ = "string", json_path = ".status.cause"),
    printcolumn(name = "Outlook", type_ = "string", json_path = ".status.outlook"),
    printcolumn(name = "Pods", type_ = "integer", json_path = ".status.affectedPods"),
    printcolumn(name = "Age", type_ = "date", json_path = ".status.pendingSince"),
    printcolumn(name = "Headline", type_ = "string", json_path = ".status.headline"),
    printcolumn(name = "Summary", type_ = "string", json_path = ".status.summary", priority = 1)
)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    /// The unscheduled pod.
    pub pod_ref: PodRef,
    /// The pod's top owner: a Deployment, not its ReplicaSet. Absent for a bare pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workload_ref: Option<WorkloadRef>,
}

resource_parts! {
    pub struct PodRef {
        /// The pod's name.
        pub name: String,
        /// The pod's UID. Absent for a pod that exists only in a manifest.
        pub uid: String,
    }

    pub struct WorkloadRef {
        /// The owner's API group, such as apps.
        pub api_group: String,
        /// The owner's kind, such as Deployment.
        pub kind: String,
        /// The owner's name. It is in the pod's namespace.
        pub name: String,
    }

    pub struct Status {
        /// The cause, the summary and the best remedy, for people. kubectl describe sorts fields by name, and so shows it first.
        pub answer: String,
        /// The root cause, such as NodesFull or RequestTooLarge. Undetermined if it turns on something that podfit could not read. More codes may be added.
        pub cause: String,
        /// What it takes to place the pod: Resolving (wait), Unknown, NeedsCapacity (more nodes) or NeedsChange.
        pub outlook: String,
        /// The answer in at most 60 characters.
        pub headline: String,
        /// The answer in at most 240 characters, with the deciding numbers.
        pub summary: String,
        /// When the pod was created.
        pub pending_since: Option<Time>,
        /// When the cause or the outlook last changed.
        pub last_transition_time: Option<Time>,
        /// How many pods of this workload wait with this cause, including those without a diagnosis of their own.
        pub affected_pods: i64,
        /// Only from podfit explain --what-if: how many of the workload's replicas fit.
        pub replicas: Option<Replicas>,
        /// The pod's effective requests, as the scheduler counts them: with init containers, sidecars and overhead.
        pub requests: BTreeMap<String, String>,
        /// How many nodes there are, how many the pod was meant for, and how many it fits.
        pub node_counts: Option<NodeCounts>,
        /// From all nodes down to those that fit: each test that removed some, and how many were left.
        pub funnel: Vec<FunnelStep>,
        /// Evidence and side warnings, most important first.
        pub findings: Vec<Note>,
        /// Causes that were checked and are not the problem.
        pub ruled_out: Vec<Note>,
        /// The 10 closest nodes, eligible ones first, each with every blocker.
        pub nodes: Vec<NodeVerdict>,
        /// All nodes, grouped by pool and set of blockers.
        pub node_sets: Vec<NodeSet>,
        /// The names of the lists that were cut to keep this object under 16 KiB, or because the search for remedies ran out of steps.
        pub truncated: Vec<String>,
        /// What to do, best first.
        pub remedies: Vec<Remedy>,
        /// What the scheduler last said, as a cross-check.
        pub scheduler: Option<SchedulerView>,
        /// Whether an autoscaler will bring a node.
        pub autoscaler: Option<AutoscalerView>,
    }

    pub struct Replicas {
        /// How many pods the workload asks for.
        pub wanted: i64,
        /// How many of them fit, placed one after another.
        pub fitting: i64,
    }

    pub struct NodeCounts {
        /// All nodes.
        pub total: i64,
        /// Those left by the pod's selector, bound volumes, extended resources and tolerations.
        pub eligible: i64,
        /// Those with no blocker.
        pub fitting: i64,
    }

    pub struct FunnelStep {
        /// The cause that the nodes removed here would give.
        pub code: String,
        /// How many nodes are left after this test.
        pub remaining: i64,
    }

    pub struct Note {
        /// A stable CamelCase code. More may be added.
        pub code: String,
        /// The same in words. The wording may change.
        pub message: String,
    }

    pub struct NodeVerdict {
        /// The node's name.
        pub name: String,
        /// Its node group or pool, if a well-known label names one.
        pub pool: String,
        /// Whether the pod was meant for this node.
        pub eligible: bool,
        /// Everything that keeps the pod off the node. Absent if it fits.
        pub blockers: Vec<NodeBlocker>,
    }

    pub struct NodeBlocker {
        /// The scheduler plugin that refuses the node.
        pub plugin: String,
        /// Further plugins that refuse the pod for the same fact.
        pub also_rejected_by: Vec<String>,
        /// A stable code, such as InsufficientResource. Unknown if podfit could not evaluate the rule.
        pub reason: String,
        /// The same in words, with names and numbers.
        pub message: String,
        /// The resource that is short; pods for pod slots.
        pub resource: String,
        /// How much of it the pod requests, exactly.
        pub requested: String,
        /// Allocatable less what other pods request, exactly. Below zero on an overcommitted node.
        pub free: String,
        /// How much the node allocates to pods, exactly.
        pub allocatable: String,
    }

    pub struct NodeSet {
        /// How many nodes are in the set.
        pub count: i64,
        /// Their pool, if they name one.
        pub pool: String,
        /// The reasons of their blockers. Absent if the pod fits them.
        pub reasons: Vec<String>,
        /// The names of up to two of them.
        pub examples: Vec<String>,
    }

    pub struct Remedy {
        /// The kind of change, such as LowerRequests or AddNode. More may be added.
        pub action: String,
        /// What to do.
        pub description: String,
        /// What it takes away.
        pub cost: String,
        /// A shell command that makes the change where you own it.
        pub command: String,
        /// True if podfit simulated the change, and it placed that many pods and left no workload with fewer.
        pub verified: bool,
        /// How many of the workload's waiting pods are placed after it. Absent for advice that was not simulated.
        pub places: Option<i64>,
        /// The change in a form that a program can replay.
        pub steps: Vec<Step>,
    }

    pub struct Step {
        /// Patch, Delete, CloneNode or ResizeNode.
        pub op: String,
        /// The object to patch, delete, copy or resize.
        pub target: Target,
        /// For Patch: an RFC 6902 patch. A patched pod has to be recreated.
        pub json_patch: String,
        /// For CloneNode: how many copies. Absent for one.
        pub count: Option<i64>,
        /// For CloneNode and ResizeNode: what the node must allocate.
        pub allocatable: BTreeMap<String, String>,
    }

    pub struct Target {
        /// The object's API group and version.
        pub api_version: String,
        /// The object's kind.
        pub kind: String,
        /// The object's namespace, if it has one.
        pub namespace: String,
        /// The object's name.
        pub name: String,
    }

    pub struct SchedulerView {
        /// The scheduler that the pod asks for.
        pub name: String,
        /// Agrees if its message matches each node's first blocker, Disagrees if it refuses a pod that fits, otherwise Unknown.
        pub agreement: String,
        /// Its last message, which can be five minutes old.
        pub message: String,
    }

    pub struct AutoscalerView {
        /// cluster-autoscaler or karpenter.
        pub provider: String,
        /// NotDetected, Stale, ScalingUp, NoNodeGroups, IgnoresPod, NoGroupFits, Backoff, AtLimit or Unknown.
        pub state: String,
        /// The same in words, with the group and its numbers.
        pub message: String,
    }
}
