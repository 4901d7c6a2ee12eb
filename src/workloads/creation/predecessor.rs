//! `PredecessorStuck`: a controller makes no more pods until an earlier one is ready, or gone.

use std::collections::BTreeSet;

use jiff::SignedDuration;

use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::PodInfo,
    findings::{Advice, Code},
    k8s::{Kind, Workload, ordinal},
    text::{Text, clock, counted, own, public, text, when},
    workloads::{
        Context, REPORTED, Recorder, WorkloadRule, commands::kubectl, counts::Counts, owners::is_outdated,
        startup::fencing,
    },
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[OVERDUE], detect };

const OVERDUE: Code = Code { name: "Overdue", meaning: "When the terminating pod was due to be gone" };

fn is_ordered(set: &Workload) -> bool {
    set.spec.pod_management_policy != "Parallel"
}

/// Whether the StatefulSet is not even trying to make a pod, as one that it has is not ready.
pub fn awaits_turn(cx: &Context<'_>, set: &Workload) -> bool {
    is_ordered(set) && !(cx.members.waiting.is_empty() && cx.members.unsettled.is_empty())
}

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let mut started: Vec<_> = cx.members.unsettled.iter().copied().filter(|pod| !pod.is_starting()).collect();
    started.sort_by_key(|pod| ordinal(&pod.name));
    let is_stuck = |pod: &&PodInfo| match pod.deletion_timestamp {
        Some(end) if is_on_silent_node(cx, pod) => cx.has_lasted(Some(end), SignedDuration::ZERO),
        Some(end) => cx.has_settled(Some(end)),
        None => false,
    };
    let stateful_set = if cx.is(Kind::StatefulSet) { cx.workload() } else { None };
    let is_wanted = |pod: &&PodInfo| stateful_set.is_none_or(|set| has_ordinal(set, &pod.name));
    let stuck: Vec<_> = started.iter().copied().filter(is_wanted).filter(is_stuck).collect();
    let Some(first) = started.first() else { return };
    let unmade = unmade(cx, first);
    if let Some(pod) = stuck.first() {
        let lacking = match cx.subject().known_kind() {
            Some(Kind::StatefulSet) => stuck.len() + unmade,
            Some(Kind::DaemonSet) => stuck.len().min(Counts::of(cx).unmade),
            _ => unmade,
        };
        if lacking > 0 {
            terminating(cx, pod, lacking, out.pods(lacking, pod.deletion_timestamp));
        }
        return;
    }
    let Some(set) = stateful_set.filter(|set| is_ordered(set)) else { return };
    let Some(detail) = first.detail.as_ref().filter(|_| first.deletion_timestamp.is_none()) else { return };
    let awaits_update =
        set.spec.update_strategy.r#type != "OnDelete" && is_outdated(set, &first.name, &first.shared.labels);
    let lacking = unmade.max(usize::from(awaits_update));
    let names =
        cx.members.waiting.iter().map(|pod| &pod.metadata.name).chain(cx.members.starting().map(|pod| &pod.name));
    let is_first = names.map(|name| ordinal(name)).all(|other| other > ordinal(&first.name));
    if lacking > 0 && is_first && cx.has_settled(detail.since) {
        unready(cx, first, unmade, out.pods(lacking, detail.since));
    }
}

fn is_on_silent_node(cx: &Context<'_>, pod: &PodInfo) -> bool {
    cx.cluster.nodes.named(&pod.node).is_some_and(|node| node.is_silent())
}

fn has_ordinal(set: &Workload, pod: &str) -> bool {
    ordinal(pod).and_then(|own| own.checked_sub(set.spec.ordinals.start)).is_some_and(|index| index < set.wanted_pods())
}

/// How many pods the controller has not made because of this one.
fn unmade(cx: &Context<'_>, stuck: &PodInfo) -> usize {
    let Some(workload) = cx.workload() else { return 0 };
    let placed = cx.placed();
    let wanted = workload.wanted_pods() as usize;
    if !cx.is(Kind::StatefulSet) {
        let has_successor = !cx.members.waiting.is_empty() || placed.iter().any(|pod| pod.deletion_timestamp.is_none());
        return if has_successor { 0 } else { wanted };
    }
    let names = placed.iter().map(|pod| &pod.name).chain(cx.members.waiting.iter().map(|pod| &pod.metadata.name));
    let existing: BTreeSet<u32> =
        names.filter(|name| has_ordinal(workload, name)).filter_map(|name| ordinal(name)).collect();
    // A gap below the pod is filled whatever the pod does.
    let own = ordinal(&stuck.name).unwrap_or_default();
    let has_gap_below = existing.range(..own).count() < own.saturating_sub(workload.spec.ordinals.start) as usize;
    if is_ordered(workload) && !has_gap_below { wanted.saturating_sub(existing.len()) } else { 0 }
}

fn terminating(cx: &Context<'_>, pod: &PodInfo, lacking: usize, out: &mut Recorder<'_>) {
    let (f, name, node) = (&cx.f, own(&pod.name), cx.f.node(&pod.node));
    let is_silent = is_on_silent_node(cx, pod);
    let consequence = if lacking == 1 && !cx.is(Kind::Deployment) {
        "It cannot be made again".into()
    } else {
        text!(f, "{} cannot be made", counted(lacking, "pod"))
    };
    let summary = text!(
        f,
        "Pod {} is stuck terminating on {}{}. {} until it is gone.",
        name,
        node,
        when(is_silent, ", which has stopped reporting"),
        consequence
    );
    let due = pod.deletion_timestamp.map(|end| text!(f, "It was due to be gone at {}.", clock(end)));
    out.cause(WorkloadCause::PredecessorStuck, summary)
        .headline(text!(f, "{} is stuck terminating", name))
        .headline("a pod is stuck terminating")
        .finding(OVERDUE, due);
    let outage = cx.outages().of_node(&pod.node);
    out.remedy(outage.map(|outage| outage.repair(f))).incident(outage.map(|outage| outage.incident(f)));
    if is_silent {
        out.remedy(fencing(cx, &pod.node));
        return;
    }
    let look = text!(
        f,
        "See whether a finalizer holds pod {}, or the kubelet of {} cannot stop it or unmount its volumes.",
        name,
        node
    );
    let command = kubectl(cx.namespace, "get pod", &[&pod.name], &["-o", "jsonpath={.metadata.finalizers}"]);
    out.outlook(Outlook::Unknown).remedy(Advice::new(Action::ReadLogs, look).command(command));
}

fn unready(cx: &Context<'_>, pod: &PodInfo, unmade: usize, out: &mut Recorder<'_>) {
    let (f, name) = (&cx.f, own(&pod.name));
    let waits_for = if unmade == 0 { "its update".into() } else { counted(unmade, "more pod") };
    let outage = cx.outages().of_node(&pod.node);
    let probe = cx.newest_event(pod, |event| event.reason == "Unhealthy");
    let state = if outage.is_some() {
        text!(f, "It is on {}, which is down.", f.node(&pod.node))
    } else {
        container_state(cx, pod)
    };
    let summary = text!(f, "The StatefulSet holds back {} until pod {} is ready.", waits_for, name).then(&state);
    let logs = Advice::new(Action::ReadLogs, text!(f, "Find out why pod {} is not ready, from its logs.", name))
        .command(kubectl(cx.namespace, "logs", &[&pod.name], &["--all-containers"]));
    let parallel = text!(
        f,
        "If {} needs its peers to become ready, make the StatefulSet again with podManagementPolicy Parallel. That field cannot be changed.",
        name
    );
    out.cause(WorkloadCause::PredecessorStuck, summary)
        .headline(text!(f, "waits for {}, which is not ready", name))
        .headline("waits for a pod that is not ready")
        .outlook(Outlook::Unknown)
        .finding(REPORTED, probe.and_then(|event| cx.reported("The kubelet", &event.message)))
        .remedy(outage.map_or(logs, |outage| outage.repair(f)))
        .remedy((unmade > 0 && outage.is_none()).then(|| Advice::new(Action::ChangeRollout, parallel)))
        .incident(outage.map(|outage| outage.incident(f)));
}

/// In words that stay the same from one restart to the next.
fn container_state(cx: &Context<'_>, pod: &PodInfo) -> Text {
    let Some(status) = pod.detail.as_ref().and_then(|detail| detail.containers.first()) else {
        return Text::default();
    };
    let (f, name) = (&cx.f, own(&status.name));
    match (status.state.terminated.as_ref().or(status.last_state.terminated.as_ref()), &status.state.waiting) {
        (Some(end), _) if end.is_out_of_memory() => text!(f, "Its container {} was last OOM-killed.", name),
        (Some(end), _) => text!(f, "Its container {} last ended with exit code {}.", name, end.exit_code),
        (None, Some(waiting)) => text!(f, "Its container {} waits with {}.", name, public(&waiting.reason)),
        (None, None) if status.state.running.is_some() => {
            text!(f, "Its container {} runs, and has not passed its probes.", name)
        }
        (None, None) => Text::default(),
    }
}
