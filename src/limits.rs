//! The limits that can change an answer. Work is counted in steps and never in time, so one input always gives one
//! answer. An answer that a limit cut short says so.

use jiff::SignedDuration;

// One workload's diagnosis.

/// How long a workload may be short of ready pods while nothing reports a failure.
pub const GRACE: SignedDuration = SignedDuration::from_mins(10);
/// How long a pod may be unready while its probe fails.
pub const PROBE_GRACE: SignedDuration = SignedDuration::from_mins(2);
/// From this many restarts of a container, or failed pods of a Job in a row, it is crashing.
pub const CRASHES_THAT_COUNT: u32 = 2;
/// From this many, waiting is not expected to help.
pub const CRASHES_THAT_NEED_A_CHANGE: u32 = 3;
/// How many different faults of a workload's running pods are explained. The pods with others are only counted.
pub const FAULTS_EXPLAINED: usize = 6;
/// How many workloads that fail in one way are compared, to find the node, zone or pool that they share.
pub const WORKLOADS_COMPARED: usize = 64;

// One pod's diagnosis.

/// How many of the closest nodes a rule tries, where it must run the filters again or look for an agent on each.
pub const NODES_EXAMINED: usize = 32;
/// How many pods a rule takes away in turn, to see which one holds the room.
pub const PODS_EXAMINED: usize = 32;
/// How many of a pod's requirements, affinity terms or tolerations are searched for a mistake. Nobody writes more by
/// hand, and each costs a pass over the nodes or the pods.
pub const TERMS_EXAMINED: usize = 32;
/// How many claims are searched for the one that a missing claim was meant to be.
pub const CLAIMS_SEARCHED: usize = 256;
/// For placing the members of one gang.
pub const GANG_STEPS: usize = 3_000_000;
/// How many kinds of node are tried as the model for a new one.
pub const NODE_KINDS: usize = 256;
/// How many of the labels that pods go by tell kinds of node apart.
pub const LABELS_OF_A_NODE_KIND: usize = 16;
/// A remedy of more edits than this is a redesign, and nobody should paste it at night.
pub const EDITS_IN_A_REMEDY: usize = 6;
/// How many nodes one remedy enlarges. Each is a step of its own, and a diagnosis has room for few.
pub const NODES_RESIZED: usize = 12;
/// For how many of a workload's pods one node is enlarged. It is the kubelet's default for all pods of a node.
pub const PODS_FOR_A_RESIZE: usize = 110;
/// How many other waiting pods a larger node gets room for. More than that need nodes of their own.
pub const COMPETITORS_FOR_A_LARGER_NODE: usize = 16;
/// A request that is divided by at most this is trimmed before larger nodes are bought for it.
pub const SLIGHT_CUT: f64 = 1.1;
/// A request that is divided by more than this is a last resort.
pub const DEEP_CUT: i64 = 4;
/// A request that is divided by more than this is no advice at all, where nodes would do.
pub const ABSURD_CUT: i64 = 50;

// `status --wait`.

/// How long a workload's pods must stay ready, with no restart, before its deploy has worked.
pub const STEADY_READINESS: std::time::Duration = std::time::Duration::from_secs(10);

// One workload's remedies.

/// For finding enough nodes, and as many again for proving them: it is the remedy that nearly always exists.
pub const STEPS_FOR_NODES: usize = 3_000_000;
/// For finding fewer nodes, and as many again for all other remedies.
pub const STEPS_FOR_OTHER_REMEDIES: usize = 2_000_000;
/// Each kind of waiting pod has a search of its own. More kinds than this share the steps of so many.
pub const KINDS_WITH_ALL_STEPS: usize = 8;
/// How many kinds of waiting pod compete in one simulation. More are a crowd, which is counted by a bound.
pub const KINDS_THAT_COMPETE: usize = 24;
/// The same for the waiting pods of this many controllers, however alike they are.
pub const WORKLOADS_THAT_COMPETE: usize = 1_000;

// The simulation.

/// The most replicas that one workload may ask for. It is the most pods that Kubernetes supports.
pub const MAX_REPLICAS: u32 = 150_000;
/// The most nodes that one remedy or plan adds.
pub const MAX_NEW_NODES: usize = 5_000;
/// How many lost pods are made again at once. The real controllers, too, take minutes over more.
pub const PODS_IN_A_WAVE: usize = 2_000;
/// Some minutes' work at most, and enough to move every pod of the largest cluster several times.
pub const FORECAST_STEPS: usize = 2_000_000_000;

// The proof.

/// How many courses are searched for a bad one where there is no proof, and within how many steps.
pub const REMEDY_COURSES: (usize, usize) = (12, 1_000_000);
pub const PLAN_COURSES: (usize, usize) = (48, 2_000_000);
pub const FORECAST_COURSES: (usize, usize) = (200, 10_000_000);
/// For an audit's scenarios of one workload or node, and for those of the whole cluster.
pub const AUDIT_COURSES: (usize, usize) = (24, 200_000);
pub const WIDE_AUDIT_COURSES: (usize, usize) = (32, 4_000_000);
/// In how many of them each choice of nodes is tried. The last choice goes through all.
pub const COURSES_FOR_A_CHOICE: usize = 5;
/// A verified action has been through this many, whatever they cost.
pub const COURSES_FOR_ANY_PROMISE: usize = 2;
/// Past either of these, room is proved by the bound alone, which may ask for a node more.
pub const NODES_IN_A_WHOLE_SEARCH: usize = 64;
pub const WHOLE_SEARCH_STEPS: usize = 50_000;
/// More shapes of pod than the first are merged into about as many as the second.
pub const SHAPES_IN_A_WHOLE_SEARCH: usize = 40;
pub const SHAPES_AFTER_MERGING: usize = 10;
/// For listing the ways to fill one node, which tightens the bound.
pub const FILL_STEPS: usize = 2_000;

// A plan.

/// A few seconds for choosing nodes, after which the best choice so far stands.
pub const PROVISIONING_STEPS: usize = 40_000_000;
/// How many kinds of waiting pod are weighed in choosing the next node.
pub const PODS_TO_BUY_FOR: usize = 200;
/// Up to this many new nodes, others are tried in their place.
pub const NODES_TO_TRADE: usize = 24;
/// For how many workloads a plan tries a move or a freer rollout in place of nodes, and passes on a full diagnosis.
pub const WORKLOADS_SEARCHED: usize = 12;
/// How often quotas are raised and the change played again.
pub const QUOTA_RAISES: usize = 64;

/// A rollout over more nodes than this goes in as many batches, for as long as none of its pods is stuck.
pub const DAEMON_SET_BATCHES: usize = 64;

// An audit.

/// How many of a workload's pods are deleted in turn. Those that no longer fit their own node come first.
pub const PODS_TO_RESTART: usize = 8;
/// For one check of one workload, and for the remedies of one risk.
pub const CHECK_STEPS: usize = 200_000_000;
pub const RISK_REMEDY_STEPS: usize = 4_000_000;
/// Past this many risks, the others get advice that was not simulated.
pub const RISKS_WITH_REMEDIES: usize = 200;
