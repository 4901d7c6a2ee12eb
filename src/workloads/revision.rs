//! What changed? The pods that fail are of a new revision, and the last one ran. This needs no knowledge of the error.

mod differences;

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use self::differences::differences;
pub use self::differences::of_containers;
use super::{Context, Recorder, WorkloadRule, commands::kubectl, counts::serves};
use crate::{
    api::{Action, Outlook, Stage, WorkloadCause},
    cluster::{PodInfo, SharedPodInfo},
    diagnosis::Manager,
    findings::{Advice, Code},
    k8s::{Kind, Labels, PodSpec, Str, Workload, annotation},
    limits::GRACE,
    text::{Text, clock, counted, listed, public, text},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[NEW_REVISION], detect };

pub const NEW_REVISION: Code = Code {
    name: "NewRevision",
    meaning: "The pods that fail are of a new revision and the last one ran: when it came, and what differs",
};

/// A rollback comes after at most this many remedies for the cause, so that it is among those that are shown.
const MAX_BETTER_REMEDIES: usize = 2;
/// After this long, a time of day says too little.
const MOST_OF_A_DAY: SignedDuration = SignedDuration::from_hours(20);

/// One version of a workload's pods.
struct Revision {
    hash: Str,
    /// What `kubectl rollout history` calls it. Only a Deployment's is known.
    number: Option<u64>,
    since: Option<Timestamp>,
    /// Of its template if that was read, and otherwise of a pod.
    spec: Option<PodSpec>,
}

struct Change {
    new: Revision,
    last: Revision,
    /// How many pods of the last revision serve.
    serving: usize,
}

/// What tells the pods of one template from those of another.
pub fn revision_of(labels: &Labels) -> Option<&Str> {
    labels.get("pod-template-hash").or_else(|| labels.get("controller-revision-hash"))
}

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let rolls_out = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet].into_iter().any(|kind| cx.is(kind));
    let is_of_nodes = out.found.incident.as_ref().is_some_and(|incident| incident.is_of_nodes());
    let passes = out.found.outlook == Outlook::Resolving;
    if !rolls_out || is_of_nodes || passes || out.found.cause == WorkloadCause::NodeUnresponsive {
        return;
    }
    let Some(change) = change(cx, out) else { return };
    out.first_finding(NEW_REVISION, describe(cx, &change));
    if !has_later_template(cx, &change.new) {
        let for_the_cause = out.found.remedies.iter().take_while(|remedy| remedy.action != Action::ReadLogs).count();
        out.remedy_after(for_the_cause.min(MAX_BETTER_REMEDIES), rolling_back(cx, &change));
    }
}

fn change(cx: &Context<'_>, out: &Recorder<'_>) -> Option<Change> {
    let (new, placed) = (failing_revision(cx, out)?, cx.live_pods());
    let (own, others): (Vec<_>, Vec<_>) =
        placed.iter().partition(|pod| revision_of(&pod.shared.labels) == Some(&new.hash));
    let runs = |pod: &&Arc<PodInfo>| serves(cx, pod) && pod.has_recovered(cx.now);
    if own.iter().any(runs) {
        return None;
    }
    if others.is_empty() {
        return Some(Change { last: replaced_revision(cx, &new, out.found.since)?, new, serving: 0 });
    }
    let serving: Vec<_> = others.into_iter().filter(runs).collect();
    let newest = serving.iter().max_by_key(|pod| pod.started)?;
    let last = revision_of_pod(cx, &newest.shared, newest.started)?;
    let is_newer = match new.number.zip(last.number) {
        Some((new, last)) => new > last,
        None => new.since > last.since && !is_awaiting_update(cx, &new, &last),
    };
    is_newer.then_some(Change { new, last, serving: serving.len() })
}

/// Whether the pods that fail are those that a StatefulSet has yet to update, however young they are.
fn is_awaiting_update(cx: &Context<'_>, failing: &Revision, serving: &Revision) -> bool {
    let Some(workload) = cx.workload() else { return false };
    workload.status.current_revision == failing.hash && workload.status.update_revision == serving.hash
}

/// The revision of the pods that decide the answer, if they have only one.
fn failing_revision(cx: &Context<'_>, out: &Recorder<'_>) -> Option<Revision> {
    let (members, placed) = (cx.members, cx.live_pods());
    let is_predecessor = out.found.cause == WorkloadCause::PredecessorStuck;
    let mut pods: Vec<(Arc<SharedPodInfo>, Option<Timestamp>)> = Vec::new();
    match out.found.stage {
        Stage::Creation if is_predecessor => {
            pods.extend(members.unwell.iter().map(|pod| (pod.shared.clone(), pod.started)))
        }
        Stage::Creation => return refused_revision(cx, out.found.since),
        Stage::Queue | Stage::Scheduling => {
            let oldest = members.waiting.iter().min_by_key(|pod| pod.metadata.creation_timestamp)?;
            let revision = revision_of(&oldest.metadata.labels);
            if members.waiting.iter().any(|pod| revision_of(&pod.metadata.labels) != revision) {
                return None;
            }
            let shared = SharedPodInfo::of(oldest, cx.cluster.version);
            return revision_of_pod(cx, &shared, oldest.metadata.creation_timestamp);
        }
        Stage::Startup | Stage::Running => {
            let named = placed.iter().filter(|pod| out.found.pod_names.binary_search(&pod.name).is_ok());
            pods.extend(named.map(|pod| (pod.shared.clone(), pod.started.or(out.found.since))));
        }
    }
    let (oldest, since) = pods.iter().min_by_key(|(_, since)| *since)?;
    let is_alike = pods.iter().all(|(pod, _)| revision_of(&pod.labels) == revision_of(&oldest.labels));
    revision_of_pod(cx, oldest, *since).filter(|_| is_alike)
}

/// The revision of pods that cannot be made.
fn refused_revision(cx: &Context<'_>, since: Option<Timestamp>) -> Option<Revision> {
    let workload = cx.workload()?;
    if cx.is(Kind::Deployment) {
        let short = cx.members.short.iter().filter(|(kind, _)| *kind == Kind::ReplicaSet);
        return short.filter_map(|(_, set)| revision_of_replica_set(set)).max_by_key(|revision| revision.number);
    }
    let hash = Some(workload.status.update_revision.clone()).filter(|hash| !hash.is_empty())?;
    Some(Revision { hash, number: None, since, spec: None })
}

fn revision_of_pod(cx: &Context<'_>, pod: &SharedPodInfo, since: Option<Timestamp>) -> Option<Revision> {
    let hash = revision_of(&pod.labels)?.clone();
    let of_template = replica_sets(cx).filter_map(revision_of_replica_set).find(|revision| revision.hash == hash);
    Some(of_template.unwrap_or(Revision { hash, number: None, since, spec: Some(pod.spec.clone()) }))
}

fn replica_sets<'a>(cx: &Context<'a>) -> impl Iterator<Item = &'a Workload> + use<'a> {
    let (deployment, namespace) = (cx.workload().filter(|_| cx.is(Kind::Deployment)), cx.namespace);
    let store = deployment.and(cx.cluster.workloads.get(&Kind::ReplicaSet));
    let all = store.into_iter().flat_map(move |store| store.within(namespace));
    all.filter(move |set| deployment.is_some_and(|deployment| set.metadata.is_controlled_by(&deployment.metadata)))
}

fn revision_of_replica_set(set: &Workload) -> Option<Revision> {
    Some(Revision {
        hash: revision_of(&set.metadata.labels)?.clone(),
        number: revision_number(set),
        since: set.metadata.creation_timestamp,
        spec: set.template().map(|template| template.spec.clone()),
    })
}

pub fn revision_number(workload: &Workload) -> Option<u64> {
    workload.metadata.annotations.get(annotation::REVISION)?.parse().ok()
}

/// The revision before, of which no pod is left. One moment of readiness completes a rollout, and `Recreate` needs none.
///
/// It is taken to have run if it stood for a while, and the new one has failed from the first.
fn replaced_revision(cx: &Context<'_>, new: &Revision, failing_since: Option<Timestamp>) -> Option<Revision> {
    if cx.is(Kind::StatefulSet) {
        let status = &cx.workload()?.status;
        let hash = status.current_revision.clone();
        let is_updating = new.hash == status.update_revision && hash != new.hash && !hash.is_empty();
        return is_updating.then_some(Revision { hash, number: None, since: None, spec: None });
    }
    let set =
        replica_sets(cx).filter(|set| revision_number(set) < new.number).max_by_key(|set| revision_number(set))?;
    let mut last = revision_of_replica_set(set).filter(|_| set.spec.replicas == Some(0))?;
    let containers = set.spec.retired_containers.clone();
    last.spec = match &new.spec {
        Some(spec) if !containers.is_empty() => Some(PodSpec { containers, ..spec.clone() }),
        _ => None,
    };
    let has_stood = new.since?.duration_since(last.since?) >= GRACE;
    (has_stood && failing_since?.duration_since(new.since?) < GRACE).then_some(last)
}

/// Whether the workload has a later template than that of the pods that fail.
fn has_later_template(cx: &Context<'_>, new: &Revision) -> bool {
    let Some(workload) = cx.workload() else { return false };
    let has_other_image = |spec: &PodSpec| {
        let mut wanted = workload.template().into_iter().flat_map(|template| template.spec.all_containers());
        wanted.any(|wanted| spec.all_containers().any(|own| own.name == wanted.name && own.image != wanted.image))
    };
    if !workload.status.update_revision.is_empty() {
        return workload.status.update_revision != new.hash;
    }
    let has_later_number = new.number.is_some() && revision_number(workload) > new.number;
    has_later_number || new.spec.as_ref().is_some_and(has_other_image)
}

fn describe(cx: &Context<'_>, Change { new, last, serving }: &Change) -> Text {
    let f = &cx.f;
    // A ReplicaSet that is used again is older than the one that it replaces.
    let since = new.since.filter(|since| Some(*since) > last.since).map(|since| {
        let day =
            (cx.now.duration_since(since) > MOST_OF_A_DAY).then(|| public(since.strftime("%Y-%m-%d ").to_string()));
        text!(f, ", from {}{}", day, clock(since))
    });
    let (new_name, last_name) = match new.number.zip(last.number) {
        Some((new, last)) => (text!(f, "revision {}", new), text!(f, "Revision {}", last)),
        None => ("a new revision".into(), "The last one".into()),
    };
    let state = match serving {
        0 => "has no pod left".into(),
        _ => text!(f, "still has {}", counted(*serving, "ready pod")),
    };
    let changes = match last.spec.as_ref().zip(new.spec.as_ref()).map(|(last, new)| differences(f, last, new)) {
        Some(changes) if changes.is_empty() => {
            "They differ in no field that podfit holds, so perhaps in env, a command or a probe.".into()
        }
        Some(changes) => text!(f, "New: {}.", listed(changes)),
        None => Text::default(),
    };
    text!(f, "The pods that fail are of {}{}. {} {}.", new_name, since, last_name, state).then(&changes)
}

/// Whether a DaemonSet's pods that serve are older than the revision before, to which a plain undo would go.
fn skips_a_revision(cx: &Context<'_>) -> bool {
    let generation = |pod: &Arc<PodInfo>| pod.shared.labels.get("pod-template-generation")?.parse::<u64>().ok();
    let generations: BTreeSet<u64> = cx.live_pods().iter().filter_map(generation).collect();
    let mut newest_first = generations.iter().rev();
    newest_first.next().zip(newest_first.next()).is_some_and(|(newest, last)| newest - last > 1)
}

fn rolling_back(cx: &Context<'_>, change: &Change) -> Advice {
    let (f, subject) = (&cx.f, cx.subject());
    let target = change.last.number.map_or("its last revision".into(), |number| text!(f, "revision {}", number));
    let (description, command) = match cx.workload().and_then(|workload| Manager::of(&workload.metadata)) {
        Some(manager @ Manager::Helm { .. }) => {
            (text!(f, "Roll back with helm rollback, or take back the last change to {}.", manager.source(f)), None)
        }
        Some(manager) => (text!(f, "Take back the last change to {}.", manager.source(f)), None),
        None if cx.workload().is_some_and(|workload| workload.spec.paused) => {
            (text!(f, "Resume {}, which is paused, and roll it back to {}.", f.owner(subject), target), None)
        }
        None if skips_a_revision(cx) => {
            let command = kubectl(cx.namespace, "rollout history", &["daemonset", &subject.key.name], &[]);
            (
                text!(f, "Find the revision of {} that still serves, and roll back to that one.", f.owner(subject)),
                command,
            )
        }
        None => {
            let flag = change.last.number.map(|number| format!("--to-revision={number}"));
            let names = [&subject.kind.to_lowercase(), subject.key.name.as_str()];
            let command = kubectl(cx.namespace, "rollout undo", &names, flag.as_deref().as_slice());
            (text!(f, "Roll {} back to {}.", f.owner(subject), target), command)
        }
    };
    let cost = if cx.is(Kind::StatefulSet) {
        "The release is undone. Then delete the pod that fails: a StatefulSet leaves it."
    } else if change.serving == 0 {
        "The release is undone. No old pod is left to show that the last revision still works."
    } else {
        "The release is undone."
    };
    Advice::new(Action::RollBack, description).cost(cost).command(command)
}
