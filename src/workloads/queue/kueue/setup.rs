//! `QueueMisconfigured` and `QueueStopped`: the queue admits nothing, or nothing from this namespace.

use serde_json::json;

use super::{Queued, Rule, ledger::Name};
use crate::{
    api::{Action, WorkloadCause},
    cluster::Field,
    diagnosis::{Manager, similar},
    findings::Advice,
    k8s::{ClusterQueue, Condition, Kind, QUEUE_NAME_LABEL},
    text::{Text, joined, listed, own, pod_label, public, text, when},
    workloads::{
        Incident, IncidentKind, Recorder,
        commands::{kubectl, merge_patch},
    },
};

pub const MISCONFIGURED: Rule = Rule { codes: &[], detect: misconfigured };
pub const STOPPED: Rule = Rule { codes: &[], detect: stopped };

pub fn holds_back(stop_policy: &str) -> bool {
    matches!(stop_policy, "Hold" | "HoldAndDrain")
}

/// What keeps a queue from admitting the job.
struct Fault {
    summary: Text,
    headline: &'static str,
    advice: Advice,
    incident: Option<Incident>,
}

fn misconfigured(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let fault = match (cx.local, cx.queue) {
        _ if cx.queued.status.admission.is_some() => None,
        (None, _) => no_local_queue(cx),
        (Some(_), None) => no_cluster_queue(cx),
        (Some(_), Some(queue)) => inactive(cx, queue).or_else(|| namespace_not_selected(cx, queue)),
    };
    if let Some(Fault { summary, headline, advice, incident }) = fault {
        out.cause(WorkloadCause::QueueMisconfigured, summary).headline(headline).remedy(advice).incident(incident);
    }
}

fn no_local_queue(cx: &Queued<'_>) -> Option<Fault> {
    let (f, name) = (&cx.f, &cx.queued.spec.queue_name);
    let is_reported = cx.message().starts_with("LocalQueue") && cx.message().ends_with("doesn't exist");
    if !(is_reported || (cx.has_read(Kind::LocalQueue) && !cx.queued.spec.pod_sets.is_empty()))
        || !cx.cluster.coverage.knows(Field::QueueName)
    {
        return None;
    }
    let existing: Vec<_> =
        cx.cluster.kueue.local_queues.within(cx.namespace).map(|queue| &queue.metadata.name).collect();
    let meant = similar::closest(name, existing.iter().copied());
    let job = cx.workload().filter(|job| cx.is(Kind::Job) && Manager::of(&job.metadata).is_none());
    let advice = if let Some(meant) = meant {
        let relabel = text!(f, "Set the label {} to {} in {}.", QUEUE_NAME_LABEL, own(meant), cx.source());
        let label = format!("{QUEUE_NAME_LABEL}={meant}");
        let command =
            job.and_then(|job| kubectl(cx.namespace, "label job", &[&job.metadata.name], &[&label, "--overwrite"]));
        Advice::new(Action::FixQueue, relabel).command(command)
    } else {
        let choice = if existing.is_empty() {
            "a LocalQueue of this namespace".into()
        } else {
            joined(existing.into_iter().map(own), "or")
        };
        Advice::new(
            Action::FixQueue,
            text!(f, "Set the label {} to {}, or create the queue.", QUEUE_NAME_LABEL, choice),
        )
    };
    let summary = if name.is_empty() {
        "Kueue manages it, and it names no LocalQueue.".into()
    } else {
        text!(f, "It names LocalQueue {}, which does not exist in namespace {}.", own(name), f.home())
    };
    Some(Fault { summary, headline: "its LocalQueue does not exist", advice, incident: None })
}

fn no_cluster_queue(cx: &Queued<'_>) -> Option<Fault> {
    let (f, local) = (&cx.f, cx.local?);
    let is_reported = Condition::find(&local.status.conditions, "Active")
        .is_some_and(|active| active.reason == "ClusterQueueDoesNotExist");
    if !(is_reported || cx.has_read(Kind::ClusterQueue)) {
        return None;
    }
    let (name, queue) = (own(&local.metadata.name), cx.queue_name());
    let existing = cx.cluster.kueue.cluster_queues.iter().map(|queue| &queue.metadata.name);
    let meant = similar::closest(&local.spec.cluster_queue, existing);
    let meant = meant.map_or("an existing ClusterQueue".into(), |meant| f.group("ClusterQueue", meant));
    let advice = text!(
        f,
        "Delete LocalQueue {} and make it again with {}, since that field cannot be changed. Or create {}.",
        name,
        meant,
        queue
    );
    let summary = text!(f, "LocalQueue {} points to {}, which does not exist.", name, queue);
    let (advice, incident) = (Advice::new(Action::FixQueue, advice), cx.incident("does not exist"));
    Some(Fault { summary, headline: "its ClusterQueue does not exist", advice, incident })
}

/// One missing part makes the whole queue inactive, even for a job that does not need it.
fn inactive(cx: &Queued<'_>, queue: &ClusterQueue) -> Option<Fault> {
    let (f, kueue, name) = (&cx.f, &cx.cluster.kueue, cx.queue_name());
    let active = Condition::find(&queue.status.conditions, "Active").filter(|active| !active.is_true());
    let reports_absent = |flavor: &str| {
        active.is_some_and(|active| active.reason == "FlavorNotFound" && active.message.contains(flavor))
    };
    let mut flavors = queue.spec.resource_groups.iter().flat_map(|group| &group.flavors).map(|flavor| &flavor.name);
    let flavor = flavors
        .find(|it| kueue.flavors.named(it).is_none() && (cx.has_read(Kind::ResourceFlavor) || reports_absent(it)));
    let by_strategy = queue.spec.admission_checks_strategy.admission_checks.iter().map(|check| &check.name);
    let mut checks = queue.spec.admission_checks.iter().chain(by_strategy);
    let check = checks.find_map(|check| match kueue.checks.named(check) {
        Some(object) => (!Condition::find(&object.status.conditions, "Active").is_some_and(Condition::is_true))
            .then_some((check, "is not active")),
        None => cx.has_read(Kind::AdmissionCheck).then_some((check, "does not exist")),
    });
    let (what, advice) = match (flavor, check, active.filter(|active| active.reason != "Stopped")) {
        (Some(flavor), ..) => (
            text!(f, "its ResourceFlavor {} does not exist", public(flavor)),
            text!(f, "Create the ResourceFlavor {}, or take that flavor out of {}.", public(flavor), name),
        ),
        (_, Some((check, state)), _) => (
            text!(f, "its AdmissionCheck {} {}", public(check), state),
            text!(
                f,
                "Create the AdmissionCheck {} and start its controller, or take that check out of {}.",
                public(check),
                name
            ),
        ),
        (.., Some(active)) => (
            text!(f, "it is inactive ({}){}", public(&active.reason), f.quote(&active.message)),
            text!(f, "Supply what the Active condition of {} names.", name),
        ),
        _ if cx.queues.ledger.has_circle_above(&Name::Queue(queue.metadata.name.clone())) => {
            ("its cohorts are each other's parents".into(), "Correct the parentName of the Cohorts.".into())
        }
        _ => return None,
    };
    let (summary, advice) = (text!(f, "{} admits nothing: {}.", name, what), Advice::new(Action::FixQueue, advice));
    Some(Fault { summary, headline: "its ClusterQueue is inactive", advice, incident: cx.incident("is inactive") })
}

fn namespace_not_selected(cx: &Queued<'_>, queue: &ClusterQueue) -> Option<Fault> {
    let (f, name) = (&cx.f, cx.queue_name());
    let is_reported = || cx.message().contains("namespace doesn't match");
    let labels = cx.cluster.namespaces.named(cx.namespace).map(|namespace| &namespace.metadata.labels);
    let (what, advice) = match &queue.spec.namespace_selector {
        None => (
            "it has no namespaceSelector, which selects none".into(),
            text!(f, "Give {} a namespaceSelector. An empty one selects all.", name),
        ),
        Some(selector) if labels.map_or_else(is_reported, |labels| !selector.matches(labels)) => {
            let show = |each| if f.is_redacted() { f.requirement(&each) } else { pod_label(&each) };
            let advice = text!(
                f,
                "Use a queue that is meant for this namespace, label the namespace, or widen the namespaceSelector of {}.",
                name
            );
            (text!(f, "it selects namespaces with {}", listed(selector.requirements().map(show))), advice)
        }
        Some(_) => return None,
    };
    let summary = text!(f, "{} admits nothing from namespace {}: {}.", name, f.home(), what);
    let advice = Advice::new(Action::FixQueue, advice);
    Some(Fault { summary, headline: "its queue does not select this namespace", advice, incident: None })
}

fn stopped(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let f = &cx.f;
    let Some(local) = cx.local else { return };
    let (name, policy, verb, meta, incident) = match cx.queue.filter(|queue| holds_back(&queue.spec.stop_policy)) {
        Some(queue) => {
            (cx.queue_name(), &queue.spec.stop_policy, "patch clusterqueue", &queue.metadata, cx.incident("is stopped"))
        }
        None if holds_back(&local.spec.stop_policy) => {
            let name = text!(f, "LocalQueue {}", own(&local.metadata.name));
            let summary = text!(f, "{} of namespace {} is stopped.", name, f.home());
            let incident = Incident::new(IncidentKind::Queue, local.metadata.key(), summary);
            (name, &local.spec.stop_policy, "patch localqueue", &local.metadata, Some(incident))
        }
        None => return,
    };
    let summary = text!(
        f,
        "{} has stopPolicy {}, so it admits nothing{}.",
        name,
        public(policy),
        when(policy == "HoldAndDrain", " and evicts what ran")
    );
    let resume = Advice::new(Action::Resume, text!(f, "Have whoever stopped {} set its stopPolicy to None.", name))
        .command(merge_patch(verb, meta, &json!({"spec": {"stopPolicy": "None"}})));
    out.cause(WorkloadCause::QueueStopped, summary).headline("its queue is on hold").remedy(resume).incident(incident);
}
