//! `VolumeMountFailed`: a volume cannot be attached or mounted.

use super::{Affected, NODES, Rule, Starting, attachment::claim_of, configuration::missing_object};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::NodePlugin,
    findings::Advice,
    k8s::{Event, Str},
    text::{own, public, text},
    workloads::{
        Context, REPORTED, Recorder,
        messages::{between, says, word_after},
    },
};

pub const RULE: Rule = Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, Failed::of, Failed::explain) };

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failed {
    Object {
        kind: &'static str,
        name: Str,
    },
    Key(Str),
    HostPath(Str),
    Driver(Str),
    Attach,
    Other,
    /// The kubelet only says that it is tired of waiting.
    TimedOut,
}

fn read(event: &Event) -> Failed {
    let message = &event.message;
    let driver =
        between(message, "driver name ", " not found").or_else(|| word_after(message, "does not contain driver "));
    (missing_object(message).map(|(kind, name)| Failed::Object { kind, name }))
        .or_else(|| driver.map(|driver| Failed::Driver(driver.into())))
        .or_else(|| {
            word_after(message, "references non-existent ")
                .and(word_after(message, " key: "))
                .map(|key| Failed::Key(key.into()))
        })
        .or_else(|| word_after(message, "hostPath type check failed: ").map(|path| Failed::HostPath(path.into())))
        .unwrap_or(match () {
            () if event.reason == "FailedAttachVolume" => Failed::Attach,
            () if is_vague(event) => Failed::TimedOut,
            () => Failed::Other,
        })
}

fn is_vague(event: &Event) -> bool {
    event.message.starts_with("Unable to attach or mount volumes") && event.message.contains("timed out waiting")
}

/// A kubelet that has just started or is busy says these of volumes that are in order.
fn is_passing(event: &Event) -> bool {
    says(&event.message, &["\" not registered", "cache: timed out waiting"])
}

fn event<'a>(cx: &Context<'a>, pod: &Starting<'a>) -> Option<&'a Event> {
    let later = ["FailedCreatePodSandBox", "Pulling"];
    let is_mount = |event: &Event| matches!(&*event.reason, "FailedMount" | "FailedMapVolume") && !is_passing(event);
    let is_attach = |event: &Event| event.reason == "FailedAttachVolume" && !event.message.starts_with("Multi-Attach");
    (pod.failure(cx, &later, |event| is_mount(event) && !is_vague(event)))
        .or_else(|| pod.failure(cx, &[&later[..], &["SuccessfulAttachVolume"]].concat(), is_attach))
        .or_else(|| pod.failure(cx, &later, is_mount))
}

impl Failed {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        event(cx, pod).map(read)
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, nodes, message) = (&cx.f, pods.nodes(cx), event(cx, &pods.first).map_or("", |event| &event.message));
        let name = word_after(message, "for volume ").or_else(|| between(message, "unmounted volumes=[", "]"));
        let volume = match name.map(|name| (name, claim_of(cx, pods.first.info, name))) {
            Some((_, Some(claim))) => text!(f, "The volume of claim {}", own(claim)),
            Some((name, None)) => text!(f, "Volume {}", own(name)),
            None => "A volume".into(),
        };
        let storage = |remedy| Advice::new(Action::FixStorage, remedy);
        let configuration = |remedy| Advice::new(Action::FixConfiguration, remedy);
        let (fault, remedy) = match self {
            Self::Object { kind, name } => (
                text!(f, "{} {} does not exist", *kind, own(name)),
                configuration(text!(
                    f,
                    "Create {} {} in namespace {}, or correct the name in {}.",
                    *kind,
                    own(name),
                    f.home(),
                    cx.template()
                )),
            ),
            Self::Key(key) => (
                text!(f, "its source has no key {}", own(key)),
                configuration(text!(
                    f,
                    "Add the key {} to the volume's ConfigMap or Secret, or correct its items in {}.",
                    own(key),
                    cx.template()
                )),
            ),
            Self::HostPath(path) => (
                text!(f, "hostPath {} is missing or of another type on {}", own(path), nodes),
                configuration(text!(
                    f,
                    "Create {} on {}, or correct the hostPath or its type in {}.",
                    own(path),
                    nodes,
                    cx.template()
                )),
            ),
            Self::Driver(driver) => (
                text!(f, "driver {} is not registered on {}", public(driver), nodes),
                storage(text!(
                    f,
                    "Install or repair the node plugin of driver {} on {}. The claim needs no change.",
                    public(driver),
                    nodes
                )),
            ),
            Self::Attach => (
                text!(f, "attaching it to {} fails", nodes),
                storage(text!(
                    f,
                    "Read the log of the storage driver's controller, and check the volume at its provider."
                )),
            ),
            Self::Other => (
                text!(f, "the mount fails on {}", nodes),
                storage(text!(
                    f,
                    "Correct what the kubelet names. The log of the storage driver on {} says more.",
                    nodes
                )),
            ),
            Self::TimedOut => (
                text!(f, "the kubelet of {} timed out waiting for it", nodes),
                storage(text!(f, "Read the logs of the storage driver, and of the kubelet on {}.", nodes)),
            ),
        };
        let is_plain = !matches!(self, Self::Attach | Self::Other | Self::TimedOut);
        out.cause(WorkloadCause::VolumeMountFailed, text!(f, "{} cannot be mounted: {}.", volume, fault))
            .headline(fault)
            .headline("a volume cannot be mounted")
            .outlook(if is_plain { Outlook::NeedsChange } else { Outlook::Unknown })
            .open_if(!is_plain)
            .secondary_if(*self == Self::TimedOut)
            .finding(NODES, pods.listed_nodes(cx).filter(|_| !matches!(self, Self::Object { .. } | Self::Key(_))))
            .finding(REPORTED, cx.reported("The pod's event", message))
            .remedy(remedy);
        if let Self::Driver(driver) = self {
            NodePlugin::Storage(driver.clone()).trace(cx, &pods.first, out);
        }
    }
}
