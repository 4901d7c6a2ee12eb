//! cluster-autoscaler: its groups matched to nodes, judged by fit first and by its own reasons second.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{
    evidence::{Evidence, Ignored, Misfit, Obstacle, Provider, Scaling},
    group_names::{holds, is_excluded_by_name, is_named_after, pool_name},
    groups_at_zero::Demands,
    refusal::Refusal,
    status::{Group, Status},
    template_nodes::TemplateNode,
    timing::{START_UP, is_within, passed_over, silent_since},
};
use crate::{
    api::AutoscalerState,
    cluster::{
        Cluster, NodeInfo,
        platforms::{self, LaunchFault},
    },
    diagnosis::{context::AnalysisContext, filter_results::cause_of, scheduler_message::Reported},
    k8s::{Event, Kind, Operator, Pod, Requirement, Str, annotation},
    scheduler::{Blocker, Reason},
};

/// It rewrites its status every ten seconds.
pub const STALE_AFTER: SignedDuration = SignedDuration::from_mins(5);
const DEFAULT_PRIORITY_CUTOFF: i32 = -10;

#[derive(Debug)]
pub struct Groups {
    status: Status,
    /// For each of the status's groups.
    fits: Vec<Fit>,
    /// A pool that would take the pod, and that no group stands for.
    unmanaged: Option<Str>,
    flags: Vec<Str>,
    priority_cutoff: i32,
    /// The groups whose scale-up cannot be waited for, and why.
    stalled: Vec<(Str, Evidence)>,
    /// GKE creates pools to suit a pod, so the groups that exist do not bound the next node.
    creates_groups: bool,
}

#[derive(Debug, PartialEq)]
enum Fit {
    Yes,
    /// With the hardest blocker where its nodes are known, and all that the autoscaler might report of it.
    No(Option<Blocker>, Vec<Reported>),
    /// It has no node to judge by.
    Unknown,
}

/// What podfit can tell of the next node, whether or not it has the autoscaler's status.
#[derive(Debug, Default)]
pub struct NewNodes {
    demands: Demands,
    /// All that is against a copy of any node.
    reasons: Vec<Reported>,
    /// The blocker on the closest copy, and its pool, if no copy would take the pod.
    closest: Option<(Str, Blocker)>,
}

impl NewNodes {
    pub fn of(cx: &AnalysisContext<'_>, templates: &[TemplateNode<'_>]) -> Self {
        let closest = templates.iter().min_by_key(|template| template.blocker.as_ref().map(cause_of));
        Self {
            demands: Demands::of(cx),
            reasons: reasons_of(templates),
            closest: closest.and_then(|template| Some((template.like.pool.clone(), template.blocker.clone()?))),
        }
    }
}

fn reasons_of<'t>(templates: impl IntoIterator<Item = &'t TemplateNode<'t>>) -> Vec<Reported> {
    templates.into_iter().flat_map(|template| &template.reasons).unique().cloned().collect()
}

impl Fit {
    /// Of a group whose nodes are some of these.
    fn of_any(templates: &[&TemplateNode<'_>]) -> Self {
        match templates.iter().filter(|template| template.blocker.is_none()).count() {
            0 => Self::No(None, reasons_of(templates.iter().copied())),
            fitting if fitting == templates.len() => Self::Yes,
            _ => Self::Unknown,
        }
    }
}

impl Groups {
    pub fn of(cx: &AnalysisContext<'_>, templates: &[TemplateNode<'_>]) -> Option<Self> {
        let status = Status::newest(cx.cluster)?;
        let is_in_group = |template: &&TemplateNode<'_>| status.groups.iter().any(|group| holds(group, template.like));
        let ungrouped = templates.iter().filter(|template| !is_in_group(template)).collect_vec();
        let mut fits = Vec::new();
        let mut is_all_mapped = true;
        for group in &status.groups {
            let own = templates.iter().filter(|template| holds(group, template.like));
            fits.push(match own.min_by_key(|template| template.blocker.as_ref().map(cause_of)) {
                Some(TemplateNode { blocker: None, .. }) => Fit::Yes,
                Some(easiest) => Fit::No(easiest.blocker.clone(), easiest.reasons.clone()),
                None if group.registered > 0 && !ungrouped.is_empty() => {
                    // Its name gives no link to its nodes, but they are among those that no other group holds.
                    is_all_mapped = false;
                    Fit::of_any(&ungrouped)
                }
                None if is_excluded_by_name(cx, group) => {
                    Fit::No(None, [Reason::SelectorMismatch, Reason::UntoleratedTaint].map(Reported::Reason).into())
                }
                None => Fit::Unknown,
            });
        }
        let unmanaged = ungrouped.iter().find(|template| is_all_mapped && template.blocker.is_none());
        let flags = cx.cluster.placed.autoscalers().filter_map(|(shared, _)| shared.spec.autoscaler_flags());
        let stalled = |group: &Group| Some((group.name.clone(), stalled_scale_up(cx, group)?));
        let is_made_by_gke =
            |node: &NodeInfo| platforms::is_autopilot(&node.name) || platforms::is_auto_provisioned(&node.pool);
        Some(Self {
            fits,
            unmanaged: unmanaged.map(|template| template.like.pool.clone()),
            flags: flags.flatten().cloned().sorted().dedup().collect(),
            priority_cutoff: priority_cutoff(cx.cluster),
            stalled: status.groups.iter().filter_map(stalled).collect(),
            creates_groups: status.groups.iter().any(|group| platforms::is_auto_provisioned(&group.name))
                || templates.iter().any(|template| is_made_by_gke(template.like)),
            status,
        })
    }

    pub fn is_any(&self) -> bool {
        self.creates_groups || !self.status.groups.is_empty()
    }

    pub fn are_all_in_use(&self) -> bool {
        self.is_any() && !self.creates_groups && self.status.groups.iter().all(|group| group.registered > 0)
    }

    /// A group of a pool that the requirement asks for and that has no node. If it had one, another would be no better.
    pub fn named_by(&self, cluster: &Cluster, wanted: &Requirement) -> Option<Str> {
        if wanted.operator != Operator::In {
            return None;
        }
        let has_node = |group: &&Group| cluster.nodes.iter().any(|node| holds(group, node));
        wanted.values.iter().find_map(|pool| {
            let named = self.status.groups.iter().filter(|group| is_named_after(group, pool)).collect_vec();
            if named.iter().any(has_node) { None } else { Some(named.first()?.name.clone()) }
        })
    }

    /// A group at zero whose name suggests the hardware.
    pub fn empty_with_device(&self, resource: &str) -> Option<Str> {
        let is_its = |(group, fit): &(&Group, &Fit)| {
            **fit == Fit::Unknown
                && group.registered == 0
                && platforms::suggests_device(pool_name(&group.name), resource)
        };
        self.each().find(is_its).map(|(group, _)| group.name.clone())
    }

    fn stalled_scale_up(&self, group: &Group) -> Option<Evidence> {
        self.stalled.iter().find(|(name, _)| *name == group.name).map(|(_, evidence)| evidence.clone())
    }

    fn each(&self) -> impl Iterator<Item = (&Group, &Fit)> {
        self.status.groups.iter().zip(&self.fits)
    }

    fn evidence(&self, demands: &Demands, pod: &Pod, event: Option<&Event>, now: Timestamp) -> Evidence {
        let status = &self.status;
        if let Some(updated) = status.updated.filter(|updated| now.duration_since(*updated) > STALE_AFTER) {
            return Evidence::StaleSince(updated);
        }
        let ignored = ignored(pod, self.priority_cutoff, now);
        if let Some(group) = self.growing_for(event, ignored.is_none(), now) {
            let sizes = Some((group.registered, group.target));
            return self.stalled_scale_up(group).unwrap_or(Evidence::ScalingUp { group: group.name.clone(), sizes });
        }
        let unlisted = triggered(event, now).filter(|name| status.groups.iter().all(|group| group.name != *name));
        if let Some(group) = unlisted {
            return Evidence::ScalingUp { group, sizes: None };
        }
        if let Some(failure) = event.filter(|event| event.reason == "FailedScaleUp") {
            let group = self.candidates(event).first().map(|(group, _)| group.name.clone());
            return Evidence::backoff(group.unwrap_or_default(), &failure.message);
        }
        match ignored {
            None if self.creates_groups && event.is_none() && self.candidates(event).is_empty() => {
                Evidence::MayCreateGroup
            }
            _ if status.is_initializing => Evidence::Initializing,
            _ if status.groups.is_empty() => Evidence::NoGroups {
                flags: self.flags.iter().filter(|flag| flag.starts_with("--node")).cloned().collect(),
            },
            Some(why) => Evidence::Ignores(why),
            None => self.why_no_node(demands, event),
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
    fn candidates(&self, event: Option<&Event>) -> Vec<(&Group, &Fit)> {
        // It tests the fit only of groups that may grow, so a refusal speaks for those alone.
        let has_misfit = !Refusal::of(event).misfits.is_empty();
        let is_refused = |group: &Group| has_misfit && group.may_grow();
        let certain = self.each().filter(|(_, fit)| **fit == Fit::Yes);
        certain.chain(self.each().filter(|(group, fit)| **fit == Fit::Unknown && !is_refused(group))).collect()
    }

    /// Whether a group of unknown shape might yet bring a node, whatever holds back the others.
    fn may_bring_node(&self, evidence: &Evidence, event: Option<&Event>) -> bool {
        use AutoscalerState::{AtLimit, Backoff, ScalingUp, Unknown};

        // It has chosen a group for the pod, and tries no other.
        let has_chosen = event.is_some_and(|event| event.reason != "NotTriggerScaleUp");
        let is_open = match evidence.state() {
            Backoff => !has_chosen,
            state => matches!(state, AtLimit | Unknown | ScalingUp),
        };
        let has_unknown =
            || self.candidates(event).iter().any(|(group, fit)| **fit == Fit::Unknown && group.may_grow());
        *evidence == Evidence::MayCreateGroup || is_open && has_unknown()
    }

    /// Why no group takes the pod. What the groups with nodes leave unexplained of the refusal belongs to one at zero.
    fn misfit(&self, demands: &Demands, event: Option<&Event>) -> Option<Misfit> {
        let mut rest = Refusal::of(event);
        let mut at_zero = Vec::new();
        let mut known = Vec::new();
        for (group, fit) in self.each() {
            if let Fit::No(Some(blocker), _) = fit {
                known.push((&group.name, blocker));
            }
            match fit {
                Fit::No(_, reasons) if group.may_grow() => rest.account_for(reasons),
                Fit::Unknown if group.may_grow() && group.registered == 0 => at_zero.push(&group.name),
                _ => {}
            }
        }
        let closest = known.into_iter().min_by_key(|(_, blocker)| cause_of(blocker));
        let of_closest = closest.map(|(group, blocker)| Misfit::new(group, Obstacle::OnNewNode(blocker.clone())));
        if at_zero.is_empty() {
            return of_closest;
        }
        demands.misfit(&rest, &at_zero, closest.map(|(_, blocker)| cause_of(blocker))).or(of_closest)
    }

    fn why_no_node(&self, demands: &Demands, event: Option<&Event>) -> Evidence {
        let candidates = self.candidates(event);
        let Some((best, best_fit)) = candidates.first() else {
            return match self.unmanaged.clone() {
                Some(pool) => Evidence::NotAutoscaled { pool },
                None => Evidence::NoGroupFits(self.misfit(demands, event)),
            };
        };
        let peers = || candidates.iter().filter(|(_, fit)| fit == best_fit).map(|(group, _)| *group);
        let free = peers().find(|group| group.may_grow());
        match (free, peers().find(|group| group.is_failing())) {
            _ if self.status.is_cluster_unhealthy => Evidence::ClusterUnhealthy,
            (Some(_), _) if Refusal::of(event).has_cluster_limit => Evidence::AtOtherLimit,
            (Some(group), _) if let Some(failure) = self.stalled_scale_up(group) => failure,
            (Some(group), _) if **best_fit == Fit::Yes => Evidence::CouldGrow { group: group.name.clone() },
            (Some(group), _) => Evidence::ShapeUnknown { group: group.name.clone() },
            (None, Some(group)) => Evidence::backoff(group.name.clone(), &group.error),
            (None, None) => Evidence::AtMaximum { group: best.name.clone(), size: best.max },
        }
    }
}

pub fn judge(
    groups: Option<&Groups>,
    new_nodes: &NewNodes,
    cluster: &Cluster,
    pod: &Pod,
    now: Timestamp,
) -> Option<Scaling> {
    let event = cluster.events.newest(Kind::Pod, &pod.metadata, Event::is_from_cluster_autoscaler);
    let (evidence, may_bring_node) = match groups {
        Some(groups) => {
            let evidence = groups.evidence(&new_nodes.demands, pod, event, now);
            let may_bring_node = groups.may_bring_node(&evidence, event);
            (evidence, may_bring_node)
        }
        None if event.is_some()
            || cluster.placed.autoscalers().any(|(shared, _)| shared.spec.autoscaler_flags().is_some()) =>
        {
            let evidence = by_event_alone(cluster, new_nodes, pod, event, now);
            let may_bring_node = evidence == Evidence::Unexplained && event.is_none();
            (evidence, may_bring_node)
        }
        None => return None,
    };
    let is_awaited =
        matches!(evidence, Evidence::CouldGrow { .. } | Evidence::ShapeUnknown { .. } | Evidence::MayCreateGroup);
    if is_awaited && let Some(since) = silent_since(cluster, pod, event, now) {
        return Some(Scaling::new(Provider::ClusterAutoscaler, Evidence::Overdue { since }, event, false));
    }
    Some(Scaling::new(Provider::ClusterAutoscaler, evidence, event, may_bring_node))
}

/// The group that a recent event says it is growing.
fn triggered(event: Option<&Event>, now: Timestamp) -> Option<Str> {
    let event = event.filter(|event| event.reason == "TriggeredScaleUp" && is_within(event, now, 15))?;
    Some(event.message.split_once('{').and_then(|(_, rest)| rest.split(' ').next()).unwrap_or_default().into())
}

/// After a backoff the status shows no trace of a timeout, and a node that never gets ready counts as on its way.
fn stalled_scale_up(cx: &AnalysisContext<'_>, group: &Group) -> Option<Evidence> {
    let events = cx.cluster.autoscaler_statuses.iter().flat_map(|map| cx.cluster.events.named(&map.metadata.key()));
    let timeouts = events.filter(|event| event.reason == "ScaleUpTimedOut" && is_within(event, cx.now, 60));
    let timeouts = timeouts.filter(|event| event.message.split(' ').any(|word| word == group.name)).collect_vec();
    if !group.is_growing() && timeouts.len() < 2 {
        return None;
    }
    let nodes = cx.cluster.nodes.iter().filter(|node| holds(group, node));
    let unready = nodes.filter_map(|node| Some((node.object.metadata.creation_timestamp?, node, node.unreadiness()?)));
    match unready.max_by_key(|(joined, ..)| *joined) {
        Some((joined, ..)) if cx.now.duration_since(joined) < START_UP => None,
        _ if let [_, .., last] = timeouts.as_slice() => Some(Evidence::Backoff {
            group: group.name.clone(),
            fault: LaunchFault::NeverJoins,
            error: last.message.clone(),
        }),
        Some((since, node, ready)) if group.registered >= group.target => Some(Evidence::NodeStuck {
            group: group.name.clone(),
            name: node.name.clone(),
            since,
            why: ready.message.clone(),
        }),
        _ => None,
    }
}

/// Without its status the groups are unknown, so the nodes stand for them.
fn by_event_alone(
    cluster: &Cluster,
    new_nodes: &NewNodes,
    pod: &Pod,
    event: Option<&Event>,
    now: Timestamp,
) -> Evidence {
    if let Some(group) = triggered(event, now) {
        return Evidence::ScalingUp { group, sizes: None };
    }
    if let Some(why) = ignored(pod, priority_cutoff(cluster), now) {
        return Evidence::Ignores(why);
    }
    if let Some(failure) = event.filter(|event| event.reason == "FailedScaleUp") {
        return Evidence::backoff(Str::default(), &failure.message);
    }
    let mut refusal = Refusal::of(event);
    let closest = new_nodes.closest.as_ref();
    if refusal.has_backoff {
        return Evidence::backoff(Str::default(), "");
    }
    // A group at its maximum has nodes. If no copy of any node would take the pod, that maximum is not the reason.
    if refusal.has_cluster_limit || refusal.has_group_limit && closest.is_none() {
        return Evidence::AtOtherLimit;
    }
    if refusal.misfits.is_empty() && !refusal.has_group_limit {
        return Evidence::Unexplained;
    }
    refusal.misfits.retain(|(reason, _)| !new_nodes.reasons.contains(reason));
    let of_empty_group = new_nodes.demands.misfit(&refusal, &[], closest.map(|(_, blocker)| cause_of(blocker)));
    let of_closest = closest.map(|(pool, blocker)| Misfit::new(pool, Obstacle::OnNewNode(blocker.clone())));
    Evidence::NoGroupFits(of_empty_group.or(of_closest))
}

/// A pod of lower priority brings no node.
pub fn priority_cutoff(cluster: &Cluster) -> i32 {
    let flags = cluster.placed.autoscalers().filter_map(|(shared, _)| shared.spec.autoscaler_flags()).flatten();
    let cutoffs = flags.filter_map(|flag| flag.strip_prefix("--expendable-pods-priority-cutoff=")?.parse().ok());
    cutoffs.max().unwrap_or(DEFAULT_PRIORITY_CUTOFF)
}

fn ignored(pod: &Pod, cutoff: i32, now: Timestamp) -> Option<Ignored> {
    let (meta, priority) = (&pod.metadata, pod.spec.priority());
    let delay = meta.annotations.get(annotation::SCALE_UP_DELAY).and_then(|delay| delay.parse::<SignedDuration>().ok());
    let is_delayed = delay.zip(meta.creation_timestamp).is_some_and(|(delay, made)| now.duration_since(made) <= delay);
    match passed_over(pod) {
        None if priority < cutoff => Some(Ignored::Priority { priority, cutoff }),
        None if is_delayed => Some(Ignored::Delayed),
        None if meta.annotations.contains_key(annotation::PROVISIONING_REQUEST) => Some(Ignored::ProvisioningRequest),
        why => why,
    }
}
