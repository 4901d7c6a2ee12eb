//! `NotReady`: a pod runs, and has not turned ready within its grace.

use jiff::{SignedDuration, Timestamp};

use super::{Failing, Fault, Rule};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::PodInfo,
    findings::Advice,
    k8s::{ContainerStatus, Event, Terminated},
    limits::{GRACE, PROBE_GRACE},
    text::{Text, counted, own, public, text},
    workloads::{Context, REPORTED, Recorder, commands::kubectl},
};

pub const RULE: Rule = Rule { codes: &[], detect };

/// A probe fails a few times before the pod turns unready, and the kubelet may write no event after those.
const FAILURES_BEFORE: SignedDuration = SignedDuration::from_mins(5);

pub(super) fn is_overdue(cx: &Context<'_>, pod: &PodInfo) -> bool {
    let Some(detail) = pod.detail.as_ref().filter(|detail| !pod.is_ready && !detail.is_finishing) else { return false };
    match unready_containers(pod).next() {
        Some(_) => unready_containers(pod).any(|container| container_is_overdue(cx, pod, container)),
        None => cx.has_lasted(detail.since, GRACE),
    }
}

/// A sidecar that fails its startup probe keeps its pod Pending.
pub(super) fn sidecar_is_overdue(cx: &Context<'_>, pod: &PodInfo) -> bool {
    let mut sidecars = unready_containers(pod).filter(|container| is_sidecar(pod, container));
    sidecars.any(|sidecar| failing_probe(cx, pod, sidecar).is_some() && container_is_overdue(cx, pod, sidecar))
}

fn container_is_overdue(cx: &Context<'_>, pod: &PodInfo, container: &ContainerStatus) -> bool {
    let may_start_slowly =
        container.started == Some(false) && container.state.running.is_some() && !is_sidecar(pod, container);
    let has_failed = match failing_probe(cx, pod, container) {
        Some(probe) => !may_start_slowly && (is_sidecar(pod, container) || !probe.message.starts_with("Startup")),
        None => container.state.waiting.as_ref().is_some_and(|waiting| !waiting.message.is_empty()),
    };
    let grace = if has_failed { PROBE_GRACE } else { GRACE };
    // The pod may have spent its grace on a pull. But restarts must not renew a container's share of it for ever.
    let has_had_time = cx.has_lasted(container.running_since(), grace / 2)
        || (container.restart_count > 0 && cx.has_lasted(pod_unready_since(pod), GRACE));
    cx.has_lasted(pod_unready_since(pod), grace) && has_had_time
}

fn unready_containers(pod: &PodInfo) -> impl Iterator<Item = &ContainerStatus> {
    pod.detail.iter().flat_map(|detail| &detail.containers).filter(|container| !container.ready)
}

fn is_sidecar(pod: &PodInfo, container: &ContainerStatus) -> bool {
    pod.shared.spec.init_containers.iter().any(|init| init.name == container.name && init.is_sidecar())
}

fn pod_unready_since(pod: &PodInfo) -> Option<Timestamp> {
    pod.detail.as_ref()?.since
}

fn failing_probe<'a>(cx: &Context<'a>, pod: &PodInfo, container: &ContainerStatus) -> Option<&'a Event> {
    let run = container.state.running.as_ref()?;
    let is_its_probe = |event: &Event| {
        let is_passed = event.message.starts_with("Startup") && container.started == Some(true);
        let is_about_it = event.container().is_none_or(|name| name == container.name);
        event.reason == "Unhealthy" && !event.message.starts_with("Liveness") && is_about_it && !is_passed
    };
    let earliest = pod_unready_since(pod).and_then(|since| since.checked_sub(FAILURES_BEFORE).ok()).max(run.started_at);
    cx.newest_event(pod, is_its_probe).filter(|event| event.time() >= earliest)
}

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let Fault::NotReady = cx.fault else { return };
    let (f, pod) = (&cx.f, cx.first);
    let pods = match cx.pods.len() {
        1 => text!(f, "Pod {} is not ready", own(&pod.name)),
        count => text!(f, "{} are not ready", counted(count, "pod")),
    };
    let since = cx.pods.iter().filter_map(|pod| pod_unready_since(pod)).min();
    out.pods(cx.pods.len(), since).outlook(Outlook::Unknown).blame_unclear_if(true);
    let probed = unready_containers(pod).find(|container| failing_probe(cx, pod, container).is_some());
    match probed.or(unready_containers(pod).next()) {
        Some(container) => explain_container(cx, &pods, container, out),
        None => explain_gates(cx, &pods, out),
    }
}

fn describing_pod(cx: &Failing<'_>, advice: &'static str) -> Advice {
    Advice::new(Action::ReadLogs, advice).command(kubectl(cx.namespace, "describe pod", &[&cx.first.name], &[]))
}

/// Every container is ready, and the pod is not.
fn explain_gates(cx: &Failing<'_>, pods: &Text, out: &mut Recorder<'_>) {
    let f = &cx.f;
    let gates = cx.first.detail.as_ref().map_or("", |detail| &detail.gates);
    if gates.is_empty() {
        out.cause(WorkloadCause::NotReady, text!(f, "{}, though no container reports a fault.", pods))
            .headline("runs, and is not ready")
            .remedy(describing_pod(cx, "Read the pod's conditions and events."));
    } else {
        let quote = f.quote_reported(cx.namespace, gates);
        out.cause(WorkloadCause::NotReady, text!(f, "{}, held by a readiness gate{}.", pods, quote))
            .headline("a readiness gate holds it")
            .remedy(describing_pod(cx, "Look at the controller that sets the gate, such as that of a load balancer."));
    }
}

fn explain_container(cx: &Failing<'_>, pods: &Text, container: &ContainerStatus, out: &mut Recorder<'_>) {
    let (f, pod) = (&cx.f, cx.first);
    let name =
        text!(f, "{} {}", if is_sidecar(pod, container) { "sidecar" } else { "container" }, own(&container.name));
    let logs = Advice::new(Action::ReadLogs, text!(f, "Read the log of {} in pod {}.", name, own(&pod.name)))
        .command(kubectl(cx.namespace, "logs", &[&pod.name], &[&format!("--container={}", container.name)]));
    if let Some(event) = failing_probe(cx, pod, container) {
        let probe = if event.message.starts_with("Startup") { "startup probe" } else { "readiness probe" };
        let answer = event.message.split_once(": ").map_or("", |(_, answer)| answer);
        let check = text!(f, "Check that the {} in {} asks for what the program serves.", probe, cx.template());
        out.cause(WorkloadCause::NotReady, text!(f, "{}: {} fails its {}.", pods, name, probe))
            .also(f.say(cx.reported("The probe", answer)))
            .headline(text!(f, "{} fails its {}", name, probe))
            .headline(text!(f, "a container fails its {}", probe))
            .remedy(logs)
            .recommend(Action::FixConfiguration, check);
    } else if let Some(waiting) = &container.state.waiting {
        out.cause(WorkloadCause::NotReady, text!(f, "{}: {} waits with {}.", pods, name, public(&waiting.reason)))
            .headline(text!(f, "{} does not start again", name))
            .headline("a container does not start again")
            .blame_unclear_if(false)
            .finding(REPORTED, cx.reported("The kubelet", &waiting.message))
            .remedy(describing_pod(cx, "Read the pod's events."));
    } else if let Some(end) = &container.state.terminated {
        let how = how_it_ended(cx, end);
        out.cause(WorkloadCause::NotReady, text!(f, "{}: {} {}.", pods, name, how))
            .headline(text!(f, "{} {}", name, how))
            .headline(text!(f, "a container {}", how))
            .remedy(logs);
    } else {
        let summary = text!(f, "{}: {} has not passed its probes, and no event says what they found.", pods, name);
        out.cause(WorkloadCause::NotReady, summary)
            .headline(text!(f, "{} is not ready", name))
            .headline("a container is not ready")
            .remedy(logs);
        if let Some(end) = container.last_exit() {
            out.also(text!(f, "In its last run it {}.", how_it_ended(cx, end)));
        }
    }
}

fn how_it_ended(cx: &Context<'_>, end: &Terminated) -> Text {
    if end.is_out_of_memory() { "was OOM-killed".into() } else { text!(cx.f, "exited with code {}", end.exit_code) }
}
