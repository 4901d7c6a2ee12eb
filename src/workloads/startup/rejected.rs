//! `RejectedByKubelet`: the node refuses to admit the pod, which is then `Failed`.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Action, WorkloadCause},
    cluster::{FailedPod, Owner, Resource},
    findings::{Advice, Code, errors::Layer},
    k8s::{Kind, PodFailure, Requirement},
    text::{Text, amount, amount_of, listed, noun, pod_label, public, text},
    workloads::{Context, REPORTED, Recorder, WorkloadRule, messages::word_after},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[SENT_BY], detect };

const SENT_BY: Code = Code { name: "SentBy", meaning: "What sends the pods to that node again and again" };

/// The longest that a Job or a DaemonSet waits before it tries again.
const BACK_OFF: SignedDuration = SignedDuration::from_mins(20);

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let Some((_, newest)) = cx.members.failed(PodFailure::Rejected).max_by_key(|(key, pod)| (pod.created, *key)) else {
        return;
    };
    if let Some(lacking @ 1..) = lacking(cx, newest) {
        explain(cx, newest, out.pods(lacking, since(cx, newest)));
    }
}

/// Rejected pods lie about for days, so one counts only while its owner has not got a pod in its place.
fn lacking(cx: &Context<'_>, rejected: &FailedPod) -> Option<usize> {
    let Some(owner) = &rejected.shared.owner else { return Some(cx.members.failed(PodFailure::Rejected).count()) };
    let placed = cx.placed();
    let own = placed.iter().filter(|pod| pod.shared.owner.as_ref() == Some(owner) && pod.deletion_timestamp.is_none());
    // The next pod on that node is Pending for a moment before it is rejected too.
    let admitted: Vec<_> = own
        .filter(|pod| pod.node != rejected.node || pod.detail.as_ref().is_none_or(|it| it.is_acknowledged))
        .collect();
    let waiting = cx.members.waiting.iter().filter(|pod| pod.metadata.controller() == Some(owner)).count();
    let controller = Owner::of_reference(cx.namespace, owner);
    let workload = cx.cluster.workload(&controller);
    let wanted = workload.and_then(|workload| workload.wanted_now(controller.known_kind()?));
    let lacking = match wanted {
        Some(wanted) => wanted.saturating_sub(admitted.len() + waiting),
        None => usize::from(waiting == 0 && admitted.iter().all(|pod| pod.started < rejected.created)),
    };
    (lacking > 0 && !cx.has_lasted(rejected.created.or(Some(cx.now)), BACK_OFF)).then_some(lacking)
}

/// A DaemonSet deletes each rejected pod, and only its events remember the first.
fn since(cx: &Context<'_>, newest: &FailedPod) -> Option<Timestamp> {
    let events = cx.cluster.events.named(&cx.subject().key).filter(|event| event.reason == "FailedDaemonPod");
    let alike = cx.members.failed(PodFailure::Rejected).filter(|(_, pod)| pod.shared.owner == newest.shared.owner);
    alike.map(|(_, pod)| pod.created).chain(events.map(|event| event.time())).flatten().min()
}

fn explain(cx: &Context<'_>, pod: &FailedPod, out: &mut Recorder<'_>) {
    let (f, node) = (&cx.f, cx.f.node(&pod.node));
    let opening = text!(f, "The kubelet of {} rejects the pod", node);
    let computed = match pod.reason.as_str() {
        reason if let Some(resource) = reason.strip_prefix("OutOf") => {
            Some(shortage(cx, pod, &Resource::named(resource)))
        }
        "NodeAffinity" => {
            let advice = text!(f, "Make the node selector in {} agree with the labels of {}.", cx.template(), node);
            Some((unmatched(cx, pod), Advice::new(Action::FixSelector, advice)))
        }
        _ => None,
    };
    if let Some((fault, advice)) = computed {
        out.cause(WorkloadCause::RejectedByKubelet, text!(f, "{}: {}.", opening, fault))
            .headline("the kubelet rejects the pod")
            .remedy(advice);
    } else {
        let tolerates_all = pod.shared.spec.tolerations.iter().any(|toleration| toleration.key.is_empty());
        let known = cx.known().with("nodes", node.clone()).with("reason", public(&pod.reason));
        let error = pod.message.trim_start_matches("Pod was rejected: ");
        let reading =
            Layer::Kubelet.read(&format!("{}: {error}", pod.reason), &known.flag("tolerates_all", tolerates_all));
        out.failure(cx, WorkloadCause::RejectedByKubelet, &opening, &reading, error);
    }
    let is_pinned = cx.sets_node_name();
    let sent_by = if is_pinned {
        Some(text!(f, "The template sets nodeName, which sends each pod there without asking the scheduler."))
    } else if cx.is(Kind::DaemonSet) {
        Some(text!(f, "The DaemonSet makes a pod for that node again and again."))
    } else {
        None
    };
    out.better_headline(text!(f, "{} rejects it: {}", node, public(&pod.reason)))
        .finding(SENT_BY, sent_by)
        .finding(REPORTED, cx.reported("The kubelet", &pod.message));
    if is_pinned && pod.reason != "SysctlForbidden" {
        let unpin = text!(f, "Remove nodeName from {}, so that the scheduler chooses a node.", cx.template());
        out.remedy_after(0, Advice::new(Action::FixSelector, unpin));
    }
}

/// The numbers are those of the rejection, in the scheduler's units.
fn shortage(cx: &Context<'_>, pod: &FailedPod, resource: &Resource) -> (Text, Advice) {
    let f = &cx.f;
    let number = |label| word_after(&pod.message, label)?.parse::<i64>().ok();
    let (Some(requested), Some(used), Some(capacity)) = (number("requested: "), number("used: "), number("capacity: "))
    else {
        let remedy = text!(f, "Free {} on {}.", noun(resource), f.that_node(&pod.node));
        return (text!(f, "it lacks {}", noun(resource)), Advice::new(Action::FreeCapacity, remedy));
    };
    let fault = text!(
        f,
        "it asks for {}, and {} of {} is taken",
        amount_of(resource, requested),
        amount(resource, used),
        amount(resource, capacity)
    );
    let free = capacity.saturating_sub(used);
    if free > 0 && !resource.is_pod_slots() {
        let remedy = text!(f, "Request at most {} in {}.", amount_of(resource, free), cx.template());
        return (fault, Advice::new(Action::LowerRequests, remedy));
    }
    let lacking = amount_of(resource, requested.saturating_sub(free));
    (fault, Advice::new(Action::FreeCapacity, text!(f, "Free {} on {}.", lacking, f.that_node(&pod.node))))
}

/// The kubelet does not say which label is lacking.
fn unmatched(cx: &Context<'_>, pod: &FailedPod) -> Text {
    let spec = &pod.shared.spec;
    let mut unmet: Vec<_> = spec.node_selector.iter().map(|(key, value)| Requirement::equals(key, value)).collect();
    if let Some(required) = &spec.affinity.node_affinity.required
        && let [only_term] = &required.node_selector_terms[..]
    {
        unmet.extend(only_term.match_expressions.iter().cloned());
    }
    let node = cx.cluster.nodes.named(&pod.node);
    unmet.retain(|wanted| node.is_some_and(|node| !wanted.matches(node.labels())));
    if unmet.is_empty() {
        return "the node does not match its selector or affinity".into();
    }
    text!(cx.f, "it selects {}, which the node does not have", listed(unmet.iter().map(pod_label)))
}
