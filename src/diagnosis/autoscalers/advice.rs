//! What to do about an autoscaler that brings no node.

use super::{
    evidence::{Evidence, Ignored, Limit, Misfit, Obstacle, Provider},
    group_names::pool_name,
    groups_at_zero::is_machine_size,
    wording::group_at_zero,
};
use crate::{
    api::Action,
    cluster::platforms::LaunchFault,
    diagnosis::{finding::Recorder, suggestion::Rank},
    k8s::Str,
    scheduler::Blocker,
    text::{Formatter, Text, counted, exact, noun, public, text},
};

pub fn advise(out: &mut Recorder<'_>, provider: Provider, evidence: &Evidence) {
    let who = provider.subject();
    let named = |f: &Formatter<'_>, name: &Str| f.group(provider.group_noun(), name);
    let mut fix =
        |description: &dyn Fn(&Formatter<'_>) -> Text| out.advise(Action::FixAutoscaler, Rank::Mend, description);
    match evidence {
        Evidence::StaleSince(_) => fix(&|_| "Check that cluster-autoscaler is running, and that its cloud credentials work.".into()),
        Evidence::Silent { .. } => fix(&|_| "Check that Karpenter's controller is running, and read its log. It normally answers in seconds.".into()),
        Evidence::Overdue { .. } => fix(&|_| "Read the autoscaler's log to see why it passes over the pod. It normally answers in seconds.".into()),
        Evidence::NoGroups { .. } => fix(&|_| {
            "Give the node groups the tags that the autoscaler's --node-group-auto-discovery flag names, or correct the flag. Check its region too.".into()
        }),
        Evidence::NoReadyPool(None) => fix(&|_| "Create a NodePool.".into()),
        Evidence::NoReadyPool(Some((pool, why))) => fix(&|f| match why.as_ref().map(|why| (why.r#type.as_str(), why.reason.as_str())) {
            Some((_, "NodeClassNotFound")) => text!(f, "Create the node class that {} names, or correct its nodeClassRef.", named(f, pool)),
            Some(("NodeClassReady", _)) => text!(f, "Make the node class of {} ready. Its own conditions say what it lacks.", named(f, pool)),
            _ => text!(f, "Make {} ready: look at its conditions and its node class.", named(f, pool)),
        }),
        Evidence::Ignores(Ignored::Priority { .. }) => fix(&|_| "Raise the pod's priority to the autoscaler's cutoff, if it should bring up nodes.".into()),
        Evidence::NotAutoscaled { pool } => fix(&|f| text!(f, "Put {} under the autoscaler.", f.group("pool", pool))),
        Evidence::Backoff { group, fault, .. } => fix(&|f| after_failure(f, who, named(f, group), *fault)),
        Evidence::AtMaximum { group, size } => fix(&|f| text!(f, "Raise the maximum size of {} above {}.", named(f, group), counted(*size, "node"))),
        Evidence::AtPoolLimit { pool, limit } => fix(&|f| raise_limit(f, pool, limit)),
        Evidence::StaticPool { pool, replicas } => fix(&|f| raise_replicas(f, pool, *replicas, 1)),
        Evidence::AtOtherLimit => fix(&|f| text!(f, "Raise the limit that {}'s event on the pod names.", who)),
        Evidence::ClusterUnhealthy => fix(&|_| "Repair or remove the unready nodes, so that the autoscaler resumes.".into()),
        Evidence::NoGroupFits(None) => out.advise(Action::FixAutoscaler, Rank::Spend, |_| match provider {
            Provider::Karpenter => "Widen a NodePool's requirements, or add a NodePool that suits the pod.".into(),
            Provider::ClusterAutoscaler => "Add a node group that suits the pod. The autoscaler's log says why it refuses each of the present ones.".into(),
        }),
        Evidence::NoGroupFits(Some(misfit)) => for_misfit(out, provider, misfit),
        Evidence::NodeStuck { name, why, .. } => out.advise(Action::RepairNode, Rank::Mend, |f| {
            text!(f, "Mend what keeps the new node{} from coming up{}. Waiting will not help, and a copy would fare no better.", f.aside(name), f.quote(why))
        }),
        Evidence::CouldGrow { group } | Evidence::ShapeUnknown { group } => out.advise(Action::Wait, Rank::Wait, |f| {
            text!(f, "See whether {} grows {} within a minute or two. If it does not, its log says why.", who, named(f, group))
        }),
        Evidence::MayCreateGroup => out.advise(Action::Wait, Rank::Wait, |_| {
            "See whether GKE creates a node pool for the pod within a few minutes. If it does not, the pod's events say why.".into()
        }),
        Evidence::NotDetected | Evidence::StatusForbidden | Evidence::ScalingUp { .. } | Evidence::Ignores(_) | Evidence::Initializing | Evidence::Unexplained => {}
    }
}

fn for_misfit(out: &mut Recorder<'_>, provider: Provider, Misfit { group, obstacle, limit }: &Misfit) {
    let named = |f: &Formatter<'_>| f.group(provider.group_noun(), pool_name(group));
    let limit = |f: &Formatter<'_>| {
        limit.as_ref().map(|limit| {
            text!(
                f,
                " Raise its {} limit of {} too, which would not hold such a node.",
                public(&limit.resource),
                limit.limit
            )
        })
    };
    let mut change_pool = |rank, what: &dyn Fn(&Formatter<'_>) -> Text| {
        out.advise(Action::FixAutoscaler, rank, |f| text!(f, "{}{}", what(f), limit(f)))
    };
    match obstacle {
        Obstacle::OnNewNode(blocker) => for_new_node(out, blocker),
        Obstacle::TemplateLacks(resource) if is_machine_size(resource) => change_pool(Rank::Spend, &|f| {
            text!(f, "Give {} a machine type with more {}, or add a node group that has one.", group_at_zero(f, group), noun(resource))
        }),
        Obstacle::TemplateLacks(resource) => change_pool(Rank::Mend, &|f| {
            declare(f, group, text!(f, "enough {}", resource), text!(f, "resources/{}", resource))
        }),
        Obstacle::TemplateLabel(wanted) | Obstacle::TemplateZone(wanted) => change_pool(Rank::Mend, &|f| {
            declare(f, group, f.requirement(wanted), text!(f, "label/{}", wanted.key))
        }),
        Obstacle::Taint(taint) if taint.is_off_limits() => {
            change_pool(Rank::Spend, &|_| "Add a NodePool for ordinary workloads.".into())
        }
        Obstacle::Taint(taint) => out.advise(Action::AddToleration, Rank::CorrectMistake, |f| {
            text!(f, "Tolerate {}, if the pod belongs in {}.{}", f.taint(taint), named(f), limit(f))
        }),
        Obstacle::UnnamedTaint => out.advise(Action::AddToleration, Rank::CorrectMistake, |f| {
            text!(
                f,
                "Look up the taint of {} at the cloud, and tolerate it if the pod belongs there. The group has no node that would show it.",
                group_at_zero(f, group)
            )
        }),
        Obstacle::Requirement(wanted) => change_pool(Rank::Mend, &|f| {
            text!(f, "Let {} make nodes with {}, or add a NodePool that does.", named(f), f.requirement(wanted))
        }),
        Obstacle::TooSmall { .. } | Obstacle::NoLargeType => {
            change_pool(Rank::Mend, &|f| text!(f, "Allow larger instance types in the requirements of {}.", named(f)))
        }
        Obstacle::NoType => change_pool(Rank::Mend, &|f| {
            text!(f, "Correct the requirements of {}: no instance type on offer meets them all.", named(f))
        }),
        Obstacle::NoOffering => change_pool(Rank::Mend, &|f| {
            text!(f, "Allow more instance types, more zones or on-demand capacity in {}. Its node class must have a subnet in the zone that the pod needs.", named(f))
        }),
    }
}

/// cluster-autoscaler knows of an empty group only what its template says.
fn declare(f: &Formatter<'_>, group: &Str, what: Text, tag: Text) -> Text {
    text!(
        f,
        "If the nodes of {} do have {}, declare that in its template (on AWS, the tag k8s.io/cluster-autoscaler/node-template/{}), or keep one node in it. If not, add a node group whose nodes do.",
        group_at_zero(f, group),
        what,
        tag
    )
}

/// Of the other blockers a new group would have the same, and the rule that explains each has its remedy.
fn for_new_node(out: &mut Recorder<'_>, blocker: &Blocker) {
    let kind: &dyn Fn(&Formatter<'_>) -> Text = match blocker {
        Blocker::Resource(shortage) | Blocker::ResourceWithDevices(shortage) => &|f| {
            let needed = shortage.requested.saturating_add(shortage.allocatable - shortage.room);
            let size = exact(&shortage.resource, needed).then(&noun(&shortage.resource));
            text!(f, "whose nodes allocate at least {}", size)
        },
        Blocker::Selector(Some((wanted, _))) => &|f| text!(f, "whose nodes have {}", f.requirement(wanted)),
        Blocker::Taint(..) => &|_| "with no taint against the pod".into(),
        Blocker::Skew { key, .. } | Blocker::AntiAffinity { key, .. } | Blocker::Repelled { key, .. } => {
            &|f| text!(f, "in a {} that the pod's rules allow", f.scope(key))
        }
        _ => return,
    };
    // A node that is added by hand is quicker, so this comes after it.
    out.advise(Action::FixAutoscaler, Rank::MoveCostly, |f| text!(f, "Give the autoscaler a node group {}.", kind(f)));
}

fn after_failure(f: &Formatter<'_>, who: &'static str, group: Text, fault: LaunchFault) -> Text {
    match fault {
        LaunchFault::Quota => text!(f, "Raise the cloud quota that the error names, so that {} can grow.", group),
        LaunchFault::Addresses => text!(f, "Free addresses in the subnets of {}, or give it another subnet.", group),
        LaunchFault::Permission => text!(
            f,
            "Give {} the permission or role that the error names, so that it can launch machines for {}.",
            who,
            group
        ),
        LaunchFault::Capacity => {
            text!(f, "Allow more machine types or zones in {}, or wait until the cloud has capacity again.", group)
        }
        LaunchFault::NeverJoins => {
            text!(
                f,
                "Find out why the machines of {} do not join: read one's boot and kubelet logs, and check its credentials and its route to the API server.",
                group
            )
        }
        LaunchFault::Other => text!(
            f,
            "Find out from the cloud why {} cannot grow (quota, capacity, addresses), or allow other machine types or zones.",
            group
        ),
    }
}

pub fn raise_limit(f: &Formatter<'_>, pool: &Str, Limit { resource, limit, needed, .. }: &Limit) -> Text {
    let by = needed.map_or_else(
        || text!(f, "above {}, by at least one whole node", limit),
        |needed| text!(f, "from {} to at least {}", limit, needed),
    );
    text!(f, "Raise spec.limits.{} of {} {}.", public(resource), f.group("NodePool", pool), by)
}

pub fn raise_replicas(f: &Formatter<'_>, pool: &Str, replicas: i64, more: i64) -> Text {
    let needed = replicas.saturating_add(more);
    text!(f, "Raise spec.replicas of {} from {} to {}.", f.group("NodePool", pool), replicas, needed)
}
