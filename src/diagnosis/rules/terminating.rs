//! Room that terminating pods hold: it comes free by itself, unless one of them is stuck.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Action, Cause},
    cluster::{NodeInfo, PodInfo},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    limits::{NODES_EXAMINED, PODS_EXAMINED},
    text::{Formatter, text},
};

pub const RULE: Rule = Rule { codes: &[NEIGHBOUR_LEAVING, NEIGHBOUR_STUCK], detect };

const NEIGHBOUR_LEAVING: Code =
    Code { name: "NeighbourLeaving", meaning: "There will be room once terminating pods have gone" };
const NEIGHBOUR_STUCK: Code =
    Code { name: "NeighbourStuck", meaning: "A pod five minutes past its grace period holds the room" };

/// A pod that outlives its grace period by this much is held by a finalizer or a dead kubelet.
const OVERDUE: SignedDuration = SignedDuration::from_mins(5);

pub(super) fn is_overdue(pod: &PodInfo, now: Timestamp) -> bool {
    pod.deletion_timestamp.is_some_and(|due| now.duration_since(due) > OVERDUE)
}

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let is_overdue = |pod: &PodInfo| is_overdue(pod, cx.now);
    let is_on_time = |pod: &PodInfo| pod.deletion_timestamp.is_some() && !is_overdue(pod);
    if cx.cause.is_about_nodes()
        && let Some(node) = freed_by(cx, is_on_time)
    {
        let leaving = |f: &Formatter<'_>| {
            let pods = f.other_pods(node.pods.iter().filter(|pod| is_on_time(pod)));
            text!(f, "There will be room on {} after the termination of {}.", f.node(&node.name), pods)
        };
        out.under_way(NEIGHBOUR_LEAVING, leaving, None);
    }
    if (cx.cause.blocks_suitable_nodes() || cx.cause == Cause::AwaitingPreemption)
        && let Some(node) = freed_by(cx, |pod| pod.deletion_timestamp.is_some())
        && let Some(pod) = stuck_in_the_way(cx, node, is_overdue)
    {
        out.clue(NEIGHBOUR_STUCK, |f| {
            text!(
                f,
                "The room on {} is held by {}, which is stuck terminating: look at its finalizers and the kubelet.",
                f.node(&node.name),
                f.other_pod(pod)
            )
        })
        .brief(|f| text!(f, "The room is held by {}, which is stuck terminating.", f.other_pod(pod)));
        out.advise(Action::FreeCapacity, Rank::Mend, |f| {
            text!(f, "Find what keeps {} from going: a finalizer, or a kubelet that is down.", f.other_pod(pod))
        });
    }
}

fn freed_by<'a>(cx: &RuleContext<'a>, leaves: impl Fn(&PodInfo) -> bool) -> Option<&'a NodeInfo> {
    let emptying = cx.results.nodes_where(|row| row.is_eligible() && row.has_terminating);
    emptying.take(NODES_EXAMINED).find(|node| cx.filters.fits(&node.without(&leaves)))
}

/// An overdue pod that must go before there is room, or the first if any of several would do. `None` if none need go.
fn stuck_in_the_way<'n>(
    cx: &RuleContext<'_>,
    node: &'n NodeInfo,
    is_overdue: impl Fn(&PodInfo) -> bool,
) -> Option<&'n PodInfo> {
    let fits_beside = |stays: &dyn Fn(&PodInfo) -> bool| {
        cx.filters.fits(&node.without(|pod| pod.deletion_timestamp.is_some() && !stays(pod)))
    };
    let overdue = || node.pods.iter().map(|pod| &**pod).filter(|pod| is_overdue(pod));
    let first = overdue().next()?;
    if fits_beside(&is_overdue) {
        return None;
    }
    Some(overdue().take(PODS_EXAMINED).find(|stuck| !fits_beside(&|pod| pod == *stuck)).unwrap_or(first))
}
