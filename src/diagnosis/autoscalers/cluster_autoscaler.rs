//! cluster-autoscaler: its groups matched to nodes, judged by fit first and by its own excuses second.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{
    Evidence, Ignored, Obstacle, Provider, Scaling, TemplateNode, is_within, passed_over,
    status::{Group, Status},
};
use crate::{
    api::AutoscalerState,
    cluster::{Cluster, NodeInfo, POOL_LABELS},
    diagnosis::{
        AnalysisContext,
        filter_results::cause_of,
        scheduler_message::{Said, counted_items},
    },
    k8s::{Event, HOSTNAME_LABEL, Kind, NODE_NAME_FIELD, Operator, Pod, Requirement, Str, annotation},
    scheduler::Blocker,
};

/// It rewrites its status every ten seconds.
const STALE_AFTER: SignedDuration = SignedDuration::from_mins(5);
const DEFAULT_PRIORITY_CUTOFF: i32 = -10;

#[derive(Debug)]
pub struct Groups {
    status: Status,
    /// For each of the status's groups.
    fits: Vec<Fit>,
    /// A pool that would take the pod, and that no group stands for.
    unmanaged: Option<Str>,
    flags: Vec<Str>,
}

#[derive(Debug, PartialEq)]
enum Fit {
    Yes,
    No(Option<Blocker>),
    /// It has no node to judge by.
    Unknown,
}

impl Groups {
    pub fn of(cx: &AnalysisContext<'_>, template_nodes: &[TemplateNode]) -> Option<Self> {
        let cluster = cx.cluster;
        let status = cluster.autoscaler_statuses.iter().filter_map(Status::read).max_by_key(|status| status.updated)?;
        let node = |template_node: &TemplateNode| &cluster.nodes[template_node.position];
        let strays: Vec<_> = template_nodes
            .iter()
            .filter(|template_node| !status.groups.iter().any(|group| holds(group, node(template_node))))
            .collect();
        let mut is_all_mapped = true;
        let mut fit = |group: &Group| {
            let own: Vec<_> = template_nodes.iter().filter(|template_node| holds(group, node(template_node))).collect();
            if !own.is_empty() {
                let easiest = own.iter().min_by_key(|template_node| template_node.blocker.as_ref().map(cause_of));
                return easiest
                    .and_then(|template_node| template_node.blocker.clone())
                    .map_or(Fit::Yes, |blocker| Fit::No(Some(blocker)));
            }
            if group.registered == 0 || strays.is_empty() {
                return if is_excluded_by_name(cx, group) { Fit::No(None) } else { Fit::Unknown };
            }
            // Its name gives no link to its nodes, but they are among those that no other group holds.
            is_all_mapped = false;
            match strays.iter().filter(|template_node| template_node.blocker.is_none()).count() {
                0 => Fit::No(None),
                fitting if fitting == strays.len() => Fit::Yes,
                _ => Fit::Unknown,
            }
        };
        let fits = status.groups.iter().map(&mut fit).collect();
        let unmanaged = strays
            .iter()
            .find(|template_node| is_all_mapped && template_node.blocker.is_none())
            .map(|template_node| node(template_node).pool.clone());
        let flags = cluster.placed.autoscalers().filter_map(|(shared, _)| shared.spec.autoscaler_flags()).flatten();
        let flags: std::collections::BTreeSet<_> = flags.cloned().collect();
        Some(Self { status, fits, unmanaged, flags: flags.into_iter().collect() })
    }

    pub fn named_by(&self, wanted: &Requirement) -> Option<Str> {
        let named =
            self.status.groups.iter().find(|group| wanted.values.iter().any(|value| is_named_after(group, value)));
        named.map(|group| group.name.clone())
    }

    fn priority_cutoff(&self) -> i32 {
        let set =
            self.flags.iter().find_map(|flag| flag.strip_prefix("--expendable-pods-priority-cutoff=")?.parse().ok());
        set.unwrap_or(DEFAULT_PRIORITY_CUTOFF)
    }

    fn each(&self) -> impl Iterator<Item = (&Group, &Fit)> {
        self.status.groups.iter().zip(&self.fits)
    }

    fn evidence(&self, pod: &Pod, event: Option<&Event>, now: Timestamp) -> Evidence {
        let status = &self.status;
        if let Some(updated) = status.updated.filter(|updated| now.duration_since(*updated) > STALE_AFTER) {
            return Evidence::StaleSince(updated);
        }
        let ignored = ignored(pod, self.priority_cutoff(), now);
        if let Some(group) = self.growing_for(event, ignored.is_none(), now) {
            return Evidence::ScalingUp {
                group: group.name.clone(),
                from: Some(group.registered),
                to: Some(group.target),
            };
        }
        match ignored {
            _ if status.is_initializing => Evidence::Initializing,
            _ if status.groups.is_empty() => Evidence::NoGroups {
                flags: self.flags.iter().filter(|flag| flag.starts_with("--node")).cloned().collect(),
            },
            Some(why) => Evidence::Ignores(why),
            None => self.why_no_node(event),
        }
    }

    fn growing_for(&self, event: Option<&Event>, is_considered: bool, now: Timestamp) -> Option<&Group> {
        let is_for_it = |(group, fit): &(&Group, &Fit)| match event {
            Some(event) if event.reason == "TriggeredScaleUp" => {
                // The event comes first, and the status follows within a loop.
                let is_ahead = is_within(event, now, 1) && !group.is_failing();
                event.message.contains(&format!("{{{} ", group.name)) && (group.is_growing() || is_ahead)
            }
            // It sends nothing for a pod that fits a node which is already on its way.
            _ => event.is_none() && is_considered && **fit == Fit::Yes && group.is_growing(),
        };
        self.each().find(is_for_it).map(|(group, _)| group)
    }

    /// The groups that would or might take the pod, the certain ones first.
    fn hopes(&self, event: Option<&Event>) -> Vec<(&Group, &Fit)> {
        // It tests the fit only of groups that may grow, so a refusal speaks for those alone.
        let is_refused = |group: &Group| Excuses::of(event).has_misfit && !group.is_failing() && !group.is_at_maximum();
        let certain = self.each().filter(|(_, fit)| **fit == Fit::Yes);
        certain.chain(self.each().filter(|(group, fit)| **fit == Fit::Unknown && !is_refused(group))).collect()
    }

    fn why_no_node(&self, event: Option<&Event>) -> Evidence {
        let hopes = self.hopes(event);
        let Some((best, best_fit)) = hopes.first() else {
            let obstacles =
                self.each().filter_map(
                    |(group, fit)| if let Fit::No(Some(blocker)) = fit { Some((group, blocker)) } else { None },
                );
            let closest = obstacles.min_by_key(|(_, blocker)| cause_of(blocker));
            return match self.unmanaged.clone() {
                Some(pool) => Evidence::NotAutoscaled { pool },
                None => Evidence::NoGroupFits(
                    closest.map(|(group, blocker)| (group.name.clone(), Obstacle::OnNewNode(blocker.clone()))),
                ),
            };
        };
        let peers = || hopes.iter().filter(|(_, fit)| fit == best_fit).map(|(group, _)| *group);
        let free = peers().find(|group| !group.is_failing() && !group.is_at_maximum());
        match (free, peers().find(|group| group.is_failing())) {
            _ if self.status.is_cluster_unhealthy => Evidence::ClusterUnhealthy,
            (Some(_), _) if Excuses::of(event).has_cluster_limit => Evidence::AtOtherLimit,
            (Some(group), _) if event.is_some_and(|event| event.reason == "FailedScaleUp") => {
                Evidence::Backoff { group: group.name.clone(), error: group.error.clone() }
            }
            (Some(group), _) if **best_fit == Fit::Yes => Evidence::CouldGrow { group: group.name.clone() },
            (Some(group), _) => Evidence::ShapeUnknown { group: group.name.clone() },
            (None, Some(group)) => Evidence::Backoff { group: group.name.clone(), error: group.error.clone() },
            (None, None) => Evidence::AtMaximum { group: best.name.clone(), size: best.max },
        }
    }
}

/// What a `NotTriggerScaleUp` event blames.
#[derive(Default)]
struct Excuses {
    has_misfit: bool,
    has_backoff: bool,
    has_group_limit: bool,
    has_cluster_limit: bool,
}

impl Excuses {
    fn of(event: Option<&Event>) -> Self {
        let Some((_, list)) =
            event.filter(|event| event.reason == "NotTriggerScaleUp").and_then(|event| event.message.split_once(": "))
        else {
            return Self::default();
        };
        let is_misfit = |(_, text): &(usize, &str)| !matches!(Said::read(text), Some(Said::Foreign(_)));
        Self {
            has_misfit: counted_items(list).iter().any(is_misfit),
            has_backoff: list.contains("in backoff") || list.contains("not ready for scale-up"),
            has_group_limit: list.contains("max node group size"),
            has_cluster_limit: ["max cluster ", "exceeded quota", "max total nodes", "node count limit"]
                .iter()
                .any(|limit| list.contains(limit)),
        }
    }
}

pub fn judge(groups: Option<&Groups>, cluster: &Cluster, pod: &Pod, now: Timestamp) -> Option<Scaling> {
    let event = cluster.events.newest(Kind::Pod, &pod.metadata, Event::is_from_cluster_autoscaler);
    let (evidence, may_surprise) = match groups {
        Some(groups) => {
            let evidence = groups.evidence(pod, event, now);
            let is_free_unknown =
                |(group, fit): &(&Group, &Fit)| **fit == Fit::Unknown && !group.is_failing() && !group.is_at_maximum();
            let is_deciding = evidence.state() >= AutoscalerState::AtLimit;
            (evidence, is_deciding && groups.hopes(event).iter().any(is_free_unknown))
        }
        None if event.is_some()
            || cluster.placed.autoscalers().any(|(shared, _)| shared.spec.autoscaler_flags().is_some()) =>
        {
            let evidence = by_event_alone(pod, event, now);
            let may_surprise = evidence == Evidence::Unexplained && event.is_none();
            (evidence, may_surprise)
        }
        None => return None,
    };
    Some(Scaling {
        provider: Some(Provider::ClusterAutoscaler),
        evidence,
        said: event.map(|event| event.message.clone()),
        may_surprise,
    })
}

/// Without its status, a limit that it blames may belong to a group that would never take the pod.
fn by_event_alone(pod: &Pod, event: Option<&Event>, now: Timestamp) -> Evidence {
    let excuses = Excuses::of(event);
    let triggered = event.filter(|event| event.reason == "TriggeredScaleUp" && is_within(event, now, 15));
    if let Some(event) = triggered {
        let group = event.message.split_once('{').and_then(|(_, rest)| rest.split(' ').next()).unwrap_or_default();
        return Evidence::ScalingUp { group: group.into(), from: None, to: None };
    }
    let has_failed = event.is_some_and(|event| event.reason == "FailedScaleUp");
    match (ignored(pod, DEFAULT_PRIORITY_CUTOFF, now), excuses) {
        (Some(why), _) => Evidence::Ignores(why),
        (_, excuses) if has_failed || excuses.has_backoff => {
            Evidence::Backoff { group: Str::default(), error: Str::default() }
        }
        (_, excuses) if excuses.has_group_limit || excuses.has_cluster_limit => Evidence::AtOtherLimit,
        (_, excuses) if excuses.has_misfit => Evidence::NoGroupFits(None),
        _ => Evidence::Unexplained,
    }
}

fn ignored(pod: &Pod, cutoff: i32, now: Timestamp) -> Option<Ignored> {
    let (meta, priority) = (&pod.metadata, pod.spec.priority());
    let delay = meta.annotations.get(annotation::SCALE_UP_DELAY).and_then(|delay| delay.parse::<SignedDuration>().ok());
    let is_delayed = delay.zip(meta.creation_timestamp).is_some_and(|(delay, made)| now.duration_since(made) <= delay);
    passed_over(pod)
        .or((priority < cutoff).then_some(Ignored::Priority { priority, cutoff }))
        .or(is_delayed.then_some(Ignored::Delayed))
        .or(meta.annotations.contains_key(annotation::PROVISIONING_REQUEST).then_some(Ignored::ProvisioningRequest))
}

/// Whether the node is one of the group's, by each platform's way of naming groups.
fn holds(group: &Group, node: &NodeInfo) -> bool {
    let last = group.name.rsplit('/').next().unwrap_or_default();
    if group.name.contains("/instanceGroups/") {
        return last.strip_suffix("grp").is_some_and(|prefix| node.name.starts_with(prefix));
    }
    let is_set_of_deployment = group.name.starts_with("MachineDeployment/")
        && node.pool.rsplit_once('-').is_some_and(|(deployment, _)| deployment == last);
    let has_id = ["doks.digitalocean.com/node-pool-id", "k8s.scaleway.com/pool"]
        .iter()
        .any(|label| node.labels().get(*label) == Some(&group.name));
    is_set_of_deployment || has_id || (!node.pool.is_empty() && pool_name(&group.name) == node.pool)
}

/// The pool inside a group's name, where the platform puts it at a known place.
pub fn pool_name(group: &str) -> &str {
    let name = group.rsplit('/').next().unwrap_or_default();
    // `eks-<pool>-<uuid>`, `eksctl-<cluster>-nodegroup-<pool>-NodeGroup-<id>` and `aks-<pool>-<number>-vmss`.
    let eks = || name.strip_prefix("eks-")?.rsplitn(6, '-').nth(5);
    let eksctl = || Some(name.split_once("-nodegroup-")?.1.rsplit_once("-NodeGroup-")?.0);
    let aks = || Some(name.strip_prefix("aks-")?.strip_suffix("-vmss")?.rsplit_once('-')?.0);
    eks().or_else(eksctl).or_else(aks).unwrap_or(name)
}

fn is_named_after(group: &Group, pool: &str) -> bool {
    pool_name(&group.name) == pool
        || (group.name.contains("/instanceGroups/") && group.name.contains(&format!("-{pool}-")))
}

/// Whether the pod asks for one node, or for a pool that this group is known not to be.
fn is_excluded_by_name(cx: &AnalysisContext<'_>, group: &Group) -> bool {
    let is_name_readable = pool_name(&group.name) != group.name.rsplit('/').next().unwrap_or_default();
    let excludes = |wanted: &Arc<Requirement>| {
        let is_other_pool = is_name_readable
            && POOL_LABELS.contains(&wanted.key.as_str())
            && !wanted.accepts(Some(&pool_name(&group.name).into()));
        is_other_pool
            || (wanted.operator == Operator::In && [HOSTNAME_LABEL, NODE_NAME_FIELD].contains(&wanted.key.as_str()))
    };
    cx.filters.node_affinity.alternatives().iter().all(|all| all.iter().any(excludes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_pool_in_each_platforms_group_name() {
        for (name, pool) in [
            ("eks-web-spot-1ac7e0b2-55d1-9f03-7be4-0c2d9a61f3e8", "web-spot"),
            ("eksctl-prod-nodegroup-ng-1-NodeGroup-1A2B3C", "ng-1"),
            ("aks-user-12345678-vmss", "user"),
            ("MachineSet/openshift-machine-api/prod-worker-a", "prod-worker-a"),
            ("workers", "workers"),
        ] {
            assert_eq!(pool_name(name), pool);
        }
    }
}
