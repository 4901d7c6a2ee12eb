//! Whether a new node would take the pod, and whether an autoscaler will bring one.

pub mod advice;
mod cluster_autoscaler;
mod evidence;
mod group_names;
mod groups_at_zero;
mod karpenter;
mod limits;
mod node_pools;
mod offers;
mod refusal;
mod status;
mod template_nodes;
mod timing;
pub mod wording;

use jiff::Timestamp;

use self::{
    cluster_autoscaler::{Groups, NewNodes},
    node_pools::Pools,
    template_nodes::template_nodes,
};
pub use self::{
    evidence::{Evidence, Provider, Scaling},
    group_names::pool_name,
    limits::limit_on,
    offers::{groups_at_zero, is_autoscaler_down, node_offers},
    timing::START_UP,
};
use super::{context::AnalysisContext, filter_results::NodeRef};
use crate::{
    api::Cause,
    cluster::{Access, Cluster},
    k8s::{Kind, Pod, Requirement, Str},
};

/// What holds for every pod of one signature.
#[derive(Debug, Default)]
pub struct ScaleUpOptions {
    /// A node of which one more would take the pod.
    pub model: Option<NodeRef>,
    new_nodes: NewNodes,
    groups: Option<Groups>,
    pools: Pools,
}

impl ScaleUpOptions {
    pub(super) fn of(cx: &AnalysisContext<'_>, cause: Cause) -> Self {
        let templates = template_nodes(cx);
        let model = templates.iter().find(|template| template.blocker.is_none()).filter(|_| cause.is_about_nodes());
        Self {
            model: model.map(|template| template.like.into()),
            new_nodes: NewNodes::of(cx, &templates),
            groups: Groups::of(cx, &templates),
            pools: Pools::of(cx, &templates),
        }
    }

    /// Of two autoscalers, the more hopeful.
    pub(super) fn scaling(&self, cluster: &Cluster, pod: &Pod, now: Timestamp) -> Scaling {
        let both = [
            cluster_autoscaler::judge(self.groups.as_ref(), &self.new_nodes, cluster, pod, now),
            karpenter::judge(&self.pools, cluster, pod, now),
        ];
        let may_bring_node = both.iter().flatten().any(|each| each.may_bring_node);
        let best = both.into_iter().flatten().max_by_key(|each| each.evidence.state());
        let is_forbidden = *cluster.coverage.of(Kind::ConfigMap) == Access::Forbidden;
        let evidence = if is_forbidden { Evidence::StatusForbidden } else { Evidence::NotDetected };
        let none = Scaling { provider: None, evidence, last_event: None, refused_at: None, may_bring_node };
        Scaling { may_bring_node, ..best.unwrap_or(none) }
    }

    /// Whether there is a node group or a NodePool, which may have no node now.
    pub(super) fn has_groups(&self) -> bool {
        !self.pools.all.is_empty() || self.groups.as_ref().is_some_and(Groups::is_any)
    }

    /// Whether cluster-autoscaler has groups, and all of them have nodes, so that none is waiting in another zone.
    pub(super) fn are_all_groups_in_use(&self) -> bool {
        self.groups.as_ref().is_some_and(Groups::are_all_in_use)
    }

    /// A node group or NodePool whose nodes would meet the requirement, though it has none now.
    pub(super) fn group_that_offers(&self, cluster: &Cluster, wanted: &Requirement) -> Option<Str> {
        node_pools::pool_that_offers(cluster, wanted).or_else(|| self.groups.as_ref()?.named_by(cluster, wanted))
    }

    /// A node group or NodePool at zero that seems to be there for this extended resource.
    pub(super) fn empty_group_with(&self, resource: &str) -> Option<Str> {
        let pool = self.pools.all.iter().find(|pool| pool.is_empty && pool.has_device);
        pool.map(|pool| pool.name.clone()).or_else(|| self.groups.as_ref()?.empty_with_device(resource))
    }
}
