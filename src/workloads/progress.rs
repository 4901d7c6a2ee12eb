//! The waits of normal life: a rollout, a Job or a pod that is still on its way.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::{BlockedPods, Context, counts::Counts, revision::revision_of};
use crate::{
    api::{Cause, Outlook, Stage, WorkloadCause},
    cluster::{Cluster, PodInfo},
    k8s::{Key, Kind, Pod, Str},
    limits::NODES_EXAMINED,
    scheduler::Filters,
};

/// A kubelet takes a moment to report a pod that it has had to kill.
const TIME_TO_VANISH: SignedDuration = SignedDuration::from_secs(10);

/// Those of one workload's waiting pods that would fit once its own terminating pods have gone, unless those are overdue.
/// Where more pods wait than leave, that accounts only for a wait of up to `settle`.
pub fn successors(cluster: &Cluster, waiting: &[&Pod], now: Timestamp, settle: SignedDuration) -> BTreeSet<Key> {
    let Some(workload) = waiting.first().and_then(|pod| cluster.owners_of(pod).pop()) else { return BTreeSet::new() };
    let is_leaving = |pod: &PodInfo| {
        pod.deletion_timestamp.is_some_and(|end| now.duration_since(end) < TIME_TO_VANISH)
            && cluster.top_owner(&pod.shared).as_ref() == Some(&workload)
    };
    let leaving: Vec<_> = cluster.placed.unsettled_in(&workload.key.namespace).filter(|pod| is_leaving(pod)).collect();
    if leaving.is_empty() {
        return BTreeSet::new();
    }
    let would_fit = |pod: &Pod| {
        let filters = Filters::pre_filter(cluster, pod);
        let mut nodes = leaving.iter().take(NODES_EXAMINED).filter_map(|old| cluster.nodes.named(&old.node));
        nodes.any(|node| filters.fits(&node.without(is_leaving)))
    };
    // The pods of one revision have one answer.
    let mut fits_by_revision = BTreeMap::new();
    let mut successors = BTreeSet::new();
    for pod in waiting {
        let is_young = pod.metadata.creation_timestamp.is_some_and(|created| now.duration_since(created) < settle);
        if (is_young || waiting.len() <= leaving.len())
            && *fits_by_revision.entry(revision_of(&pod.metadata.labels)).or_insert_with(|| would_fit(pod))
        {
            successors.insert(pod.metadata.key());
        }
    }
    successors
}

/// Whether these pods wait as they do in every start, rollout or run. `all` is all that blocks the workload.
pub fn is_normal(cx: &Context<'_>, blocked: &BlockedPods, all: &[BlockedPods]) -> bool {
    let has_failing_pods = all.iter().any(|other| other.stage >= Stage::Startup);
    let takes_turns = || cx.is(Kind::Job) || cx.is(Kind::CronJob);
    match blocked.cause {
        WorkloadCause::Pod(Cause::NodesFull) => (takes_turns() || is_rolling(cx)) && !cx.has_settled(blocked.since),
        WorkloadCause::Pod(Cause::ResourceQuotaExceeded) if takes_turns() => {
            !cx.placed().is_empty() && !cx.has_settled(blocked.since)
        }
        WorkloadCause::Pod(Cause::ResourceQuotaExceeded) => !has_failing_pods && rollout_moves(cx),
        // The pod that a StatefulSet waits for has the grace of any other.
        WorkloadCause::PredecessorStuck => {
            !has_failing_pods && cx.members.unsettled.iter().all(|pod| pod.deletion_timestamp.is_none())
        }
        WorkloadCause::VolumeMountFailed => blocked.outlook == Outlook::Resolving && leaving_pods(cx) > 0,
        _ => false,
    }
}

/// When anything last happened to the workload or its pods. It lies ahead while a pod has time left to stop.
pub fn last_activity(cx: &Context<'_>) -> Option<Timestamp> {
    let (members, placed) = (cx.members, cx.placed());
    let mut times: Vec<Option<Timestamp>> = members.waiting.iter().map(|pod| pod.metadata.creation_timestamp).collect();
    times.extend(members.failed.iter().map(|(_, pod)| pod.ended));
    times.extend(members.short.iter().flat_map(|(_, it)| [it.metadata.creation_timestamp, it.status.start_time]));
    // A pod that has gone leaves no other trace, and its successor may be a moment away.
    if Counts::of(cx).unmade > 0 {
        let controllers = members.short.iter().map(|(_, controller)| *controller).chain(cx.workload());
        times.extend(controllers.map(|controller| controller.status.podfit_written));
    }
    times.extend(placed.iter().flat_map(|pod| [pod.started, pod.deletion_timestamp]));
    for pod in members.unwell_or_starting() {
        let Some(detail) = &pod.detail else { continue };
        let pull = cx.newest_event(pod, |event| event.reason == "Pulling");
        times.extend([detail.since, pull.and_then(|event| event.time())]);
        times.extend(detail.containers.iter().map(|container| container.running_since()));
    }
    if let Some(workload) = cx.workload() {
        let unavailable = workload.condition("Available").and_then(|condition| condition.last_transition_time);
        times.extend([workload.metadata.creation_timestamp, unavailable, last_progress(cx)]);
    }
    times.into_iter().max().flatten()
}

/// When a Deployment's controller last saw its rollout move.
fn last_progress(cx: &Context<'_>) -> Option<Timestamp> {
    cx.workload()?.condition("Progressing").filter(|progressing| progressing.is_true())?.last_update_time
}

/// How many of its pods are stopping, and have time left.
pub fn leaving_pods(cx: &Context<'_>) -> usize {
    let is_in_time = |end: &Timestamp| !cx.has_lasted(Some(*end), TIME_TO_VANISH);
    cx.placed().iter().filter_map(|pod| pod.deletion_timestamp).filter(is_in_time).count()
}

/// Whether it has pods of several revisions.
fn is_rolling(cx: &Context<'_>) -> bool {
    let placed = cx.placed();
    let labels =
        placed.iter().map(|pod| &pod.shared.labels).chain(cx.members.waiting.iter().map(|pod| &pod.metadata.labels));
    labels.filter_map(revision_of).collect::<BTreeSet<&Str>>().len() > 1
}

/// A rollout with no new pod and none that leaves has not begun, however young it is.
fn rollout_moves(cx: &Context<'_>) -> bool {
    if leaving_pods(cx) > 0 {
        return true;
    }
    let is_on_its_way = cx.members.starting().next().is_some() || !cx.members.unwell.is_empty();
    let last_start = cx.placed().iter().filter_map(|pod| pod.started).max();
    is_rolling(cx) && (is_on_its_way || !cx.has_settled(last_progress(cx).max(last_start)))
}
