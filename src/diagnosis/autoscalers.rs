//! Whether a new node would take the pod, and whether an autoscaler will bring one.

mod cluster_autoscaler;
mod karpenter;
mod status;
pub mod wording;

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::{HashSet, quality::FixedState};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

pub use self::cluster_autoscaler::pool_name;
use self::{cluster_autoscaler::Groups, karpenter::Pools};
use super::{
    context::AnalysisContext,
    filter_results::{NodeRef, NodeResult, cause_of},
};
use crate::{
    api::{AutoscalerState, Cause},
    cluster::{Access, Cluster, Resource},
    k8s::Quantity,
    k8s::{Event, HOSTNAME_LABEL, Kind, Pod, Requirement, Str, Taint, ZONE_LABEL},
    scheduler::Blocker,
};

/// How many kinds of node are tried as the model for a new one.
const MAX_KINDS: usize = 256;

/// What holds for every pod of a shape.
#[derive(Debug, Default)]
pub struct ScaleUpOptions {
    /// A node of which one more would take the pod.
    pub model: Option<NodeRef>,
    groups: Option<Groups>,
    pools: Pools,
}

/// One kind of node, and what would keep the pod off a new one.
struct TemplateNode {
    position: usize,
    blocker: Option<Blocker>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    ClusterAutoscaler,
    Karpenter,
}

/// An autoscaler's position on one pod.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub provider: Option<Provider>,
    pub evidence: Evidence,
    /// Its newest event on the pod.
    pub said: Option<Str>,
    /// A group of unknown shape, or Karpenter, might yet bring a node that takes the pod.
    pub may_surprise: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    NotDetected,
    StatusForbidden,
    StaleSince(Timestamp),
    ScalingUp {
        group: Str,
        from: Option<i64>,
        to: Option<i64>,
    },
    NoGroups {
        flags: Vec<Str>,
    },
    NoReadyPool {
        pool: Option<(Str, Str)>,
    },
    Ignores(Ignored),
    /// With the obstacle in the group that comes closest, where it is known.
    NoGroupFits(Option<(Str, Obstacle)>),
    /// The pool that would take the pod is not among the autoscaler's groups.
    NotAutoscaled {
        pool: Str,
    },
    Backoff {
        group: Str,
        error: Str,
    },
    AtMaximum {
        group: Str,
        size: i64,
    },
    AtPoolLimit {
        pool: Str,
        resource: Str,
        used: Quantity,
        limit: Quantity,
    },
    AtOtherLimit,
    Initializing,
    ClusterUnhealthy,
    CouldGrow {
        group: Str,
    },
    ShapeUnknown {
        group: Str,
    },
    Unexplained,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ignored {
    DaemonSet,
    Priority { priority: i32, cutoff: i32 },
    NotRefused,
    Nominated,
    Delayed,
    ProvisioningRequest,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    OnNewNode(Blocker),
    Taint(Taint),
    Requirement(Requirement),
    TooSmall { resource: Resource, requested: i64, largest: i64 },
}

impl Evidence {
    pub fn state(&self) -> AutoscalerState {
        match self {
            Self::NotDetected | Self::StatusForbidden => AutoscalerState::NotDetected,
            Self::StaleSince(_) => AutoscalerState::Stale,
            Self::ScalingUp { .. } => AutoscalerState::ScalingUp,
            Self::NoGroups { .. } | Self::NoReadyPool { .. } => AutoscalerState::NoNodeGroups,
            Self::Ignores(_) => AutoscalerState::IgnoresPod,
            Self::NoGroupFits(_) | Self::NotAutoscaled { .. } => AutoscalerState::NoGroupFits,
            Self::Backoff { .. } => AutoscalerState::Backoff,
            Self::AtMaximum { .. } | Self::AtPoolLimit { .. } | Self::AtOtherLimit => AutoscalerState::AtLimit,
            Self::Initializing
            | Self::ClusterUnhealthy
            | Self::CouldGrow { .. }
            | Self::ShapeUnknown { .. }
            | Self::Unexplained => AutoscalerState::Unknown,
        }
    }
}

impl ScaleUpOptions {
    pub(super) fn of(cx: &AnalysisContext<'_>, cause: Cause) -> Self {
        let template_nodes = template_nodes(cx);
        let model = template_nodes
            .iter()
            .find(|template_node| template_node.blocker.is_none())
            .filter(|_| cause.is_about_nodes());
        Self {
            model: model.map(|template_node| (&cx.cluster.nodes[template_node.position]).into()),
            groups: Groups::of(cx, &template_nodes),
            pools: Pools::of(cx),
        }
    }

    /// Of two autoscalers, the more hopeful.
    pub(super) fn scaling(&self, cluster: &Cluster, pod: &Pod, now: Timestamp) -> Scaling {
        let both =
            [cluster_autoscaler::judge(self.groups.as_ref(), cluster, pod, now), self.pools.judge(cluster, pod, now)];
        let may_surprise = both.iter().flatten().any(|each| each.may_surprise);
        let best = both.into_iter().flatten().max_by_key(|each| each.evidence.state());
        let is_forbidden = *cluster.coverage.of(Kind::ConfigMap) == Access::Forbidden;
        let evidence = if is_forbidden { Evidence::StatusForbidden } else { Evidence::NotDetected };
        Scaling { may_surprise, ..best.unwrap_or(Scaling { provider: None, evidence, said: None, may_surprise }) }
    }

    /// A node group or NodePool whose nodes would meet the requirement, though it has none now.
    pub(super) fn group_that_offers(&self, cluster: &Cluster, wanted: &Requirement) -> Option<Str> {
        karpenter::pool_that_offers(cluster, wanted).or_else(|| self.groups.as_ref()?.named_by(wanted))
    }
}

/// Tries a new node like the closest of each kind: by pool, size, zone and the domains that the pod's rules count in.
fn template_nodes(cx: &AnalysisContext<'_>) -> Vec<TemplateNode> {
    let (spec, nodes) = (&cx.pod.spec, &cx.cluster.nodes);
    let terms = spec.affinity.pod_affinity.required.iter().chain(&spec.affinity.pod_anti_affinity.required);
    let keys = terms
        .map(|term| term.topology_key.as_str())
        .chain(spec.topology_spread_constraints.iter().map(|each| each.topology_key.as_str()));
    let keys = keys.chain([ZONE_LABEL]).unique().filter(|key| *key != HOSTNAME_LABEL);
    let domains: Vec<_> = keys.take(8).map(|key| nodes.domains(&key.into())).collect();

    let mut seen = HashSet::default();
    let is_new_kind = |row: &&NodeResult| {
        let mut kind = FixedState::default().build_hasher();
        (row.node_type, row.reasons, row.is_too_large).hash(&mut kind);
        domains.iter().for_each(|each| each.at(row.position).hash(&mut kind));
        seen.insert(kind.finish())
    };
    let kinds = cx.results.rows.iter().filter(is_new_kind).take(MAX_KINDS).map(|row| cx.results.node(row));
    let hardest = |node| cx.filters.blockers_on(&node).into_iter().max_by_key(cause_of);
    kinds.map(|node| TemplateNode { position: node.position(), blocker: hardest(node.template_node()) }).collect()
}

/// Why both autoscalers pass over a pod without a word.
fn passed_over(pod: &Pod) -> Option<Ignored> {
    let is_refused = pod.refusal().is_some_and(|refusal| refusal.reason == "Unschedulable");
    if pod.is_daemon() {
        Some(Ignored::DaemonSet)
    } else if !pod.status.nominated_node_name.is_empty() {
        Some(Ignored::Nominated)
    } else {
        (!is_refused && !pod.is_hypothetical()).then_some(Ignored::NotRefused)
    }
}

fn is_within(event: &Event, now: Timestamp, minutes: i64) -> bool {
    event.time().is_none_or(|time| now.duration_since(time) <= SignedDuration::from_mins(minutes))
}
