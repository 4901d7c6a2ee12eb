//! `ImageUnavailable`, where the pull has not failed and does not end.

use jiff::Timestamp;

use super::{Affected, Fault, PATIENCE, Starting};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    k8s::Str,
    text::{own, span, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation},
    },
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SlowPull {
    container: Str,
}

impl Fault for SlowPull {
    fn detect(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let (container, since) = pull_under_way(cx, pod)?;
        cx.has_lasted(since, PATIENCE).then(|| Self { container: container.into() })
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>) -> Explanation {
        let (f, nodes) = (&cx.f, pods.nodes(cx));
        let image = pods.first.container(&self.container).map(|container| own(&container.image));
        let summary = text!(
            f,
            "Container {} has been pulling image {} for over {}, and has not failed.",
            own(&self.container),
            image,
            span(PATIENCE)
        );
        let check = text!(
            f,
            "Check the image's size, and the network and disk of {}. A node pulls one image at a time by default.",
            nodes
        );
        Explanation::new(WorkloadCause::ImageUnavailable, summary)
            .headline("image pull is still going")
            .outlook(Outlook::Unknown)
            .remedy(Advice::new(Action::FixImage, check))
    }
}

/// The container whose image is being pulled, and since when.
pub(super) fn pull_under_way<'a>(cx: &Context<'a>, pod: &Starting<'a>) -> Option<(&'a str, Option<Timestamp>)> {
    let event = pod.newest(cx, |event| event.reason == "Pulling")?;
    let container = event.container()?;
    let is_waiting = !pod.detail.is_acknowledged || pod.waiting().any(|(status, _)| status.name == container);
    is_waiting.then_some((container, event.time()))
}
