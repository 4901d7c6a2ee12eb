//! `ImageUnavailable`, where the pull has not failed and does not end.

use jiff::Timestamp;

use super::{Affected, Rule, SLOW_START, Starting};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    k8s::Str,
    text::{own, span, text},
    workloads::{Context, Recorder},
};

pub const RULE: Rule =
    Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, SlowPull::of, SlowPull::explain) };

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SlowPull {
    container: Str,
}

impl SlowPull {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let (container, since) = pull_under_way(cx, pod)?;
        cx.has_lasted(since, SLOW_START).then(|| Self { container: container.into() })
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, nodes) = (&cx.f, pods.nodes(cx));
        let image = pods.first.container(&self.container).map(|container| own(&container.image));
        let summary = text!(
            f,
            "Container {} has been pulling image {} for over {}, and has not failed.",
            own(&self.container),
            image,
            span(SLOW_START)
        );
        let check = text!(
            f,
            "Check the image's size, and the network and disk of {}. A node pulls one image at a time by default.",
            nodes
        );
        out.cause(WorkloadCause::ImageUnavailable, summary)
            .headline("image pull is still going")
            .blame_unclear_if(true)
            .outlook(Outlook::Unknown)
            .recommend(Action::FixImage, check);
    }
}

/// The container whose image is being pulled, and since when.
pub(super) fn pull_under_way<'a>(cx: &Context<'a>, pod: &Starting<'a>) -> Option<(&'a str, Option<Timestamp>)> {
    let event = cx.newest_event(pod.info, |event| event.reason == "Pulling")?;
    let container = event.container()?;
    let is_waiting = !pod.detail.is_acknowledged || pod.waiting().any(|(status, _)| status.name == container);
    is_waiting.then_some((container, event.time()))
}
