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
