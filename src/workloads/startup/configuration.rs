//! `ContainerConfigInvalid`: the kubelet has the image, and cannot make a container of it.

use super::{Affected, Rule, Starting};
use crate::{
    api::{Action, WorkloadCause},
    k8s::Str,
    text::{own, text},
    workloads::{
        Context, REPORTED, Recorder,
        messages::{between, word_after},
    },
};

pub const RULE: Rule = Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, Invalid::of, Invalid::explain) };

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Invalid {
    container: Str,
    what: What,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum What {
    Key { key: Str, kind: &'static str, object: Str },
    Object { kind: &'static str, name: Str },
    RunsAsRoot,
    NamedUser(Str),
    Other,
}

/// The ConfigMap or Secret that a kubelet says is not there.
pub(super) fn missing_object(message: &str) -> Option<(&'static str, Str)> {
    let named = |(start, kind)| Some((kind, between(message, start, "\" not found")?.into()));
    [("configmap \"", "ConfigMap"), ("secret \"", "Secret")].into_iter().find_map(named)
}

fn read(message: &str) -> What {
    let key = |kind| {
        let object = word_after(message, &format!(" in {kind} "))?.rsplit('/').next()?.into();
        Some(What::Key { key: between(message, "couldn't find key ", " in ")?.into(), kind, object })
    };
    (key("ConfigMap").or_else(|| key("Secret")))
        .or_else(|| missing_object(message).map(|(kind, name)| What::Object { kind, name }))
        .or_else(|| between(message, "non-numeric user (", ")").map(|user| What::NamedUser(user.into())))
        .or_else(|| {
            (message.contains("run as root") || message.contains("non-root policy")).then_some(What::RunsAsRoot)
        })
        .unwrap_or(What::Other)
}

impl Invalid {
    fn of(_: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let is_refused = |reason: &str| matches!(reason, "CreateContainerConfigError" | "CreateContainerError");
        let (status, waiting) = pod.waiting().find(|(_, waiting)| is_refused(&waiting.reason))?;
        Some(Self { container: status.name.clone(), what: read(&waiting.message) })
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, container, template) = (&cx.f, own(&self.container), cx.template());
        let message =
            pods.first.waiting().find(|(status, _)| status.name == self.container).map_or("", |(_, it)| &it.message);
        let (fault, remedy) = match &self.what {
            What::Key { key, kind, object } => (
                text!(f, "{} {} has no key {}", *kind, own(object), own(key)),
                text!(
                    f,
                    "Add the key {} to {} {}, or correct the reference in {}.",
                    own(key),
                    *kind,
                    own(object),
                    template
                ),
            ),
            What::Object { kind, name } => (
                text!(f, "{} {} does not exist", *kind, own(name)),
                text!(
                    f,
                    "Create {} {} in namespace {}, or correct the name in {}.",
                    *kind,
                    own(name),
                    f.home(),
                    template
                ),
            ),
            What::RunsAsRoot => (
                text!(f, "it has runAsNonRoot, and would run as root"),
                text!(f, "Set a runAsUser other than 0 in {}, or use an image with a user of its own.", template),
            ),
            What::NamedUser(user) => (
                text!(f, "runAsNonRoot cannot check the image's user {}", own(user)),
                text!(f, "Set runAsUser to that user's number in {}.", template),
            ),
            What::Other => (
                text!(f, "the kubelet refuses its configuration"),
                text!(f, "Correct what the kubelet names for container {}, in {}.", container, template),
            ),
        };
        let quote = (self.what == What::Other).then(|| cx.reported("It", message)).flatten().unwrap_or_default();
        out.cause(
            WorkloadCause::ContainerConfigInvalid,
            text!(f, "Container {} cannot be created: {}.", container, fault).then(&quote),
        )
        .headline(fault)
        .open_if(self.what == What::Other)
        .headline("a container's configuration is invalid")
        .finding(REPORTED, cx.reported("The kubelet", message).filter(|_| quote.is_empty()))
        .recommend(Action::FixConfiguration, remedy);
    }
}
