//! `ContainerConfigInvalid`: the kubelet has the image, and cannot make a container of it.

use super::{Affected, Rule, Starting};
use crate::{
    api::WorkloadCause,
    findings::errors::{ErrorKind, Layer},
    k8s::Str,
    text::{own, text},
    workloads::{Context, REPORTED, Recorder},
};

pub const RULE: Rule = Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, Invalid::of, Invalid::explain) };

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Invalid {
    container: Str,
    kind: ErrorKind,
}

/// The container, and the kubelet's message.
fn refused<'a>(pod: &Starting<'a>) -> Option<(&'a Str, &'a str)> {
    let is_refused = |reason: &str| matches!(reason, "CreateContainerConfigError" | "CreateContainerError");
    let (status, waiting) = pod.waiting().find(|(_, waiting)| is_refused(&waiting.reason))?;
    Some((&status.name, &waiting.message))
}

impl Invalid {
    fn of(_: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let (container, message) = refused(pod)?;
        Some(Self { container: container.clone(), kind: Layer::Container.kind_of(message) })
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let message = refused(&pods.first).map_or("", |(_, message)| message);
        let reading = Layer::Container.read(message, &pods.known(cx, Some(&self.container)));
        let opening = text!(cx.f, "Container {} cannot be created", own(&self.container));
        out.failure(cx, WorkloadCause::ContainerConfigInvalid, &opening, &reading, message)
            .finding(REPORTED, cx.reported("The kubelet", message));
    }
}
