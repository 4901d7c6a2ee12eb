//! `Crashing`: the kubelet restarts a container again and again.
//!
//! The pod may be ready for a moment in each turn. Nothing here turns on that moment, or counts the turns.

use jiff::{SignedDuration, Timestamp};

use super::{Failing, Fault, Rule, exit::Exit};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::PodInfo,
    findings::{Advice, errors::Class},
    k8s::{ContainerStatus, Event, STEADY_RUN, Terminated},
    limits::{CRASHES_THAT_COUNT, CRASHES_THAT_NEED_A_CHANGE},
    text::{own, text},
    workloads::{Context, REPORTED, Recorder},
};

pub const RULE: Rule = Rule { codes: &[], detect };

/// The kubelet waits at most this long before a restart.
const MAX_BACK_OFF: SignedDuration = SignedDuration::from_mins(5);
/// The kubelet soon writes only one event in five minutes for a pod, which need not be the one that is wanted.
const EVENT_LAG: SignedDuration = SignedDuration::from_mins(30);
/// The states between two runs. In any other, something keeps the container from running at all.
const BETWEEN_RUNS: [&str; 5] =
    ["CrashLoopBackOff", "RunContainerError", "PostStartHookError", "ContainerCreating", "PodInitializing"];

/// The first of a started pod's containers that is in a crash loop.
pub fn looping_container<'a>(cx: &Context<'_>, pod: &'a PodInfo) -> Option<&'a ContainerStatus> {
    let is_looping = |container: &&ContainerStatus| {
        let is_kept_from_running =
            container.state.waiting.as_ref().is_some_and(|it| !BETWEEN_RUNS.contains(&&*it.reason));
        let has_recovered =
            || container.state.running.is_some() && cx.has_lasted(container.running_since(), STEADY_RUN);
        container.restart_count >= CRASHES_THAT_COUNT
            && container.last_run_was_short()
            && !is_kept_from_running
            && !has_recovered()
    };
    pod.detail.as_ref().filter(|detail| !detail.is_pending)?.containers.iter().find(is_looping)
}

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let Fault::Crashing(container) = &cx.fault else { return };
    let (f, pod) = (&cx.f, cx.first);
    let Some(end) = looping_container(cx, pod).and_then(ContainerStatus::last_exit) else { return };
    let loops = || cx.pods.iter().filter_map(|pod| Some((*pod, looping_container(cx, pod)?)));
    let needs_change = loops().any(|(_, container)| container.restart_count >= CRASHES_THAT_NEED_A_CHANGE);
    out.pods(cx.pods.len(), loops().filter_map(|(pod, container)| crashing_since(pod, container)).min())
        .outlook(if needs_change { Outlook::NeedsChange } else { Outlook::Unknown });

    let exit = Exit { pod: &pod.name, spec: &pod.shared.spec, container, end, is_restarted: true };
    let about_it = |event: &Event| event.container().is_none_or(|name| name == container);
    let is_kill = |event: &Event| matches!(&*event.reason, "Killing" | "FailedPostStartHook") && about_it(event);
    let Some(kill) = cx.newest_event(pod, is_kill).filter(|kill| may_have_ended(kill, end)) else {
        return exit.explain(cx, out);
    };
    let (what, report) = if kill.reason == "FailedPostStartHook" {
        ("postStart hook", None)
    } else if kill.message.contains("startup probe") {
        ("startup probe", Some("Startup"))
    } else {
        ("liveness probe", Some("Liveness"))
    };
    let failure = match report {
        Some(probe) => cx.newest_event(pod, |event| event.message.starts_with(probe) && about_it(event)),
        None => Some(kill),
    };
    let (name, template) = (own(container), cx.template());
    let check = if report.is_some() { "asks for what the program serves, and gives it time" } else { "can succeed" };
    out.cause(WorkloadCause::Crashing, text!(f, "Container {} keeps being killed, because its {} fails.", name, what))
        .headline(text!(f, "container {} fails its {}", name, what))
        .headline(text!(f, "a container fails its {}", what))
        .blame_unclear_if(true)
        .finding(REPORTED, failure.and_then(|event| cx.reported("The kubelet", &event.message)))
        .remedy(failure.filter(|_| report.is_some()).and_then(|event| more_time(cx, event)))
        .remedy(exit.logs(cx))
        .recommend(Action::FixConfiguration, text!(f, "Check that the {} {}, in {}.", what, check, template));
}

/// For a probe that finds nothing listening, or gets its answer too late.
fn more_time(cx: &Context<'_>, probe: &Event) -> Option<Advice> {
    let (f, template) = (&cx.f, cx.template());
    let description = match Class::of(&probe.message)? {
        Class::Refused => {
            text!(
                f,
                "Nothing listens on the probe's port before the container is killed. If the program needs longer, give it a startupProbe with a higher failureThreshold in {}. Otherwise correct the port.",
                template
            )
        }
        Class::Timeout => text!(
            f,
            "Raise the probe's timeoutSeconds in {}, and check that no CPU limit throttles the program.",
            template
        ),
        _ => return None,
    };
    Some(Advice::new(Action::FixConfiguration, description))
}

/// Whether the kubelet's kill accounts for the exit. A program that is asked to stop may exit with any code.
fn may_have_ended(kill: &Event, end: &Terminated) -> bool {
    let is_as_asked = matches!(end.exit_code, 0 | 137 | 143);
    let lag = end.started_at.zip(kill.time()).map_or(SignedDuration::ZERO, |(start, kill)| start.duration_since(kill));
    let max_lag = if is_as_asked { EVENT_LAG } else { SignedDuration::ZERO };
    !end.is_out_of_memory() && !end.never_started() && lag <= max_lag
}

/// The pod's start, if its restarts can have filled its whole life. Otherwise when it was last ready, or began its last run.
pub fn crashing_since(pod: &PodInfo, container: &ContainerStatus) -> Option<Timestamp> {
    let end = container.last_exit()?;
    let (Some(finish), Some(pod_start)) = (end.finished_at, pod.started) else { return pod.started };
    let start = end.started_at.filter(|_| !end.never_started()).unwrap_or(finish);
    let turn = finish.duration_since(start).as_secs() + MAX_BACK_OFF.as_secs();
    let turns = i64::from(container.restart_count) + 1;
    if finish.duration_since(pod_start).as_secs() <= turn.saturating_mul(turns) {
        return Some(pod_start);
    }
    let readiness_changed = pod.detail.as_ref().and_then(|detail| detail.since);
    Some(readiness_changed.map_or(start, |changed| changed.min(start)))
}
