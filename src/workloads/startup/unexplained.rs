//! A pod that has not started for too long, of which nothing has reported a failure.

use super::{Affected, Rule, SLOW_START, Starting, slow_pull::pull_under_way};
use crate::{
    api::{Action, Cause, Outlook, WorkloadCause},
    cluster::Field,
    findings::{Advice, errors::innermost},
    k8s::{Event, Kind},
    text::text,
    workloads::{Context, REPORTED, Recorder, commands::kubectl},
};

pub const RULE: Rule =
    Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, Unexplained::of, Unexplained::explain) };

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unexplained;

fn has_events(cx: &Context<'_>) -> bool {
    cx.has_read(Kind::Event) && cx.cluster.coverage.knows(Field::KubeletEvents)
}

/// A pull secret that is absent stops no pull by itself.
fn is_failure(event: &Event) -> bool {
    event.is_about_startup() && event.reason.starts_with("Failed") && event.reason != "FailedToRetrieveImagePullSecret"
}

impl Unexplained {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let is_at_work = pod.detail.containers.iter().any(|status| status.state.running.is_some());
        if is_at_work || pull_under_way(cx, pod).is_some() {
            return None;
        }
        // Without events a pull cannot be told from a hang, and between two containers a pod is idle for a moment.
        let may_be_at_work = !has_events(cx) || pod.has_sandbox();
        let since = pod.detail.since;
        let is_overdue = if may_be_at_work { cx.has_lasted(since, SLOW_START) } else { cx.has_settled(since) };
        is_overdue.then_some(Self)
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let f = &cx.f;
        let last = cx.newest_event(pods.first.info, is_failure);
        let silence = match last {
            Some(event) => {
                text!(f, "podfit cannot tell why; the last warning is \"{}\"", innermost(&event.message, usize::MAX))
            }
            None if has_events(cx) => "No event says why".into(),
            None => "The kubelet's events, which would say why, were not read".into(),
        };
        let look = Advice::new(
            Action::ReadLogs,
            text!(f, "Read the pod's events, and the log of the kubelet on {}.", f.node(&pods.first.info.node)),
        );
        let summary = text!(f, "The kubelet of {} has not started {}. {}.", pods.nodes(cx), pods.pods(cx), silence);
        out.cause(WorkloadCause::Pod(Cause::Undetermined), summary)
            .headline("placed, and not started yet")
            .outlook(Outlook::Unknown)
            .blame_unclear_if(true)
            .secondary_if(true)
            .finding(REPORTED, last.and_then(|event: &Event| cx.reported("Its last warning", &event.message)))
            .remedy(look.command(kubectl(cx.namespace, "describe pod", &[&pods.first.info.name], &[])));
    }
}
