//! `ImageUnavailable`: which container and image, and what the registry's answer comes to.

mod registry;

use std::{collections::BTreeSet, sync::Arc};

use self::registry::{Why, classify, registry_of};
use super::{Affected, Rule, Starting};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{Field, PodInfo},
    findings::{Advice, Code},
    k8s::Str,
    text::{Text, joined, listed, own, public, text},
    workloads::{Context, Incident, IncidentKind, REPORTED, Recorder},
};

pub const RULE: Rule = Rule {
    codes: &[RUNS_ELSEWHERE],
    detect: |cx, out| cx.explain_commonest(out, Unavailable::of, Unavailable::explain),
};

const RUNS_ELSEWHERE: Code = Code { name: "RunsElsewhere", meaning: "The architectures on which the same image runs" };

const ARCHITECTURE_LABEL: &str = "kubernetes.io/arch";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unavailable {
    container: Str,
    image: Str,
    why: Why,
}

impl Unavailable {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        pod.waiting().find_map(|(status, waiting)| {
            let image = pod.container(&status.name)?.image.clone();
            let why = match waiting.reason.as_str() {
                "InvalidImageName" => Why::InvalidName,
                "ErrImageNeverPull" => Why::NeverPulled,
                "RegistryUnavailable" => Why::Unreachable,
                "ErrImagePull" | "ImagePullBackOff" | "ImageInspectError" | "SignatureValidationFailed" => {
                    classify(report(cx, pod, &status.name), &image)
                }
                _ => return None,
            };
            Some(Self { container: status.name.clone(), image, why })
        })
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, image, registry) = (&cx.f, own(&self.image), own(registry_of(&self.image)));
        let (headline, reason) = match self.why {
            Why::InvalidName => ("image name is not valid", text!(f, "that is not a valid image name")),
            Why::NeverPulled => {
                ("image is not on the node", text!(f, "it is not on the node, and its pull policy is Never"))
            }
            Why::RateLimit => ("registry limits the rate of pulls", text!(f, "{} limits the rate of pulls", registry)),
            Why::Architecture => {
                ("image lacks the node's architecture", text!(f, "it is not built for {}", architecture(cx, pods)))
            }
            Why::Certificate => (
                "no trusted TLS to the registry",
                text!(f, "the node gets no TLS connection that it trusts to {}", registry),
            ),
            Why::Unreachable => ("registry cannot be reached", text!(f, "{} cannot be reached, or is down", registry)),
            Why::PrivateOrAbsent => (
                "image is private or does not exist",
                text!(f, "{} has no such repository, or wants a login for it", registry),
            ),
            Why::Credentials => ("registry refuses the login", text!(f, "{} does not authorize the pull", registry)),
            Why::DiskFull => ("no disk space for the image", text!(f, "the disk of {} is full", pods.nodes(cx))),
            Why::NotFound => ("image does not exist", text!(f, "the registry answers, and does not have it")),
            Why::Unknown => ("image cannot be pulled", text!(f, "the pull fails, and podfit cannot tell why")),
        };
        let summary = text!(f, "Container {} cannot get image {}: {}.", own(&self.container), image, reason);
        let short_name = own(self.image.rsplit('/').next().unwrap_or_default());
        let specific = match self.why {
            Why::NotFound => Some(text!(f, "image {} does not exist", short_name)),
            Why::RateLimit | Why::Unreachable | Why::Credentials => Some(reason.clone()),
            _ => None,
        };
        let incident = match self.why {
            Why::RateLimit | Why::Unreachable | Why::Certificate => Some(IncidentKind::Registry),
            Why::Credentials => Some(IncidentKind::RegistryLogin),
            _ => None,
        };
        out.cause(WorkloadCause::ImageUnavailable, summary)
            .headline(specific.unwrap_or_default())
            .headline(headline)
            .outlook(if matches!(self.why, Why::RateLimit | Why::Unreachable | Why::Unknown) {
                Outlook::Unknown
            } else {
                Outlook::NeedsChange
            })
            .open_if(matches!(self.why, Why::Unknown | Why::Unreachable | Why::Certificate | Why::DiskFull))
            .secondary_if(self.why == Why::Unknown)
            .finding(REPORTED, cx.reported("The kubelet", report(cx, &pods.first, &self.container)))
            .finding(RUNS_ELSEWHERE, self.runs_on(cx))
            .incident(
                incident.map(|kind| Incident::new(kind, &registry, text!(f, "Images cannot be pulled: {}.", reason))),
            );
        out.found.remedies.extend(self.remedies(cx, pods));
    }

    fn remedies(&self, cx: &Context<'_>, pods: &Affected<'_>) -> Vec<Advice> {
        let (f, registry, container) = (&cx.f, own(registry_of(&self.image)), own(&self.container));
        let fix = |description| Advice::new(Action::FixImage, description);
        let correct = || text!(f, "Correct the image of container {} in {}.", container, cx.template());
        let secrets = &pods.first.detail.pull_secrets;
        let names = || joined(secrets.iter().map(|secret| own(&secret.name)), "or");
        let login = || match secrets.is_empty() {
            _ if !cx.cluster.coverage.knows(Field::PullSecrets) => {
                text!(f, "Give the pods a valid pull secret for {}.", registry)
            }
            true => text!(
                f,
                "Add a pull secret for {} to the pods or their service account, or let the nodes' own identity read the image. The pods name none.",
                registry
            ),
            false => text!(
                f,
                "Check that pull secret {} exists in this namespace and holds a valid login for {}.",
                names(),
                registry
            ),
        };
        match self.why {
            Why::InvalidName => vec![fix(correct())],
            Why::NotFound => vec![fix(correct().then(&"Or push that tag: the pods then start by themselves.".into()))],
            Why::PrivateOrAbsent => {
                vec![fix(correct()), fix(text!(f, "If the name is right, the repository is private. {}", login()))]
            }
            Why::Credentials => vec![fix(login())],
            Why::NeverPulled => vec![fix(text!(
                f,
                "Load the image onto {}, or set imagePullPolicy IfNotPresent in {}.",
                pods.nodes(cx),
                cx.template()
            ))],
            Why::RateLimit => vec![
                fix(text!(f, "Pull with a login that has a higher limit at {}, or through a mirror.", registry)),
                Advice::new(Action::Wait, "Wait for the registry's allowance to return. The kubelet keeps trying."),
            ],
            Why::Unreachable => vec![Advice::new(
                Action::FixNetwork,
                text!(
                    f,
                    "Check that registry {} is up, and that the nodes can resolve and reach it. If it has moved, correct the images.",
                    registry
                ),
            )],
            Why::Certificate => vec![fix(text!(
                f,
                "Renew the certificate of registry {}, or make the nodes' container runtime trust it.",
                registry
            ))],
            Why::Architecture => vec![fix(text!(
                f,
                "Build the image for {} too, or keep the pods off those nodes with a selector on {} in {}.",
                architecture(cx, pods),
                ARCHITECTURE_LABEL,
                cx.template(),
            ))],
            Why::DiskFull => {
                vec![Advice::new(Action::RepairNode, text!(f, "Free or enlarge the disk of {}.", pods.nodes(cx)))]
            }
            Why::Unknown => vec![fix(text!(
                f,
                "Check the image's name and tag, the pull secret, and that the nodes reach {}.",
                registry
            ))],
        }
    }

    /// The architectures on which the workload's other pods run this image.
    fn runs_on(&self, cx: &Context<'_>) -> Option<Text> {
        let placed = (self.why == Why::Architecture).then(|| cx.placed())?;
        let has_image = |pod: &&Arc<PodInfo>| pod.shared.spec.all_containers().any(|each| each.image == self.image);
        let nodes = placed
            .iter()
            .filter(|pod| !pod.is_starting())
            .filter(has_image)
            .filter_map(|pod| cx.cluster.nodes.named(&pod.node));
        let architectures: BTreeSet<_> = nodes.filter_map(|node| node.labels().get(ARCHITECTURE_LABEL)).collect();
        (!architectures.is_empty())
            .then(|| text!(cx.f, "The same image runs on {}.", listed(architectures.into_iter().map(public))))
    }
}

/// Before 1.32 the back-off's status leaves out why the pull failed, and only the event tells.
fn report<'a>(cx: &Context<'a>, pod: &Starting<'a>, container: &str) -> &'a str {
    let status = pod.waiting().find(|(status, _)| status.name == container).map_or("", |(_, waiting)| &waiting.message);
    let is_bare =
        status.is_empty() || (status.starts_with("Back-off") && status.ends_with('"') && !status.contains("\": "));
    let event =
        || pod.newest(cx, |event| event.reason == "Failed" && event.container().is_none_or(|name| name == container));
    let message = is_bare.then(event).flatten().map_or(status, |event| &event.message);
    // The pod alternates between two states, which wrap the same failure in different words.
    let is_wrapped = message.starts_with("Back-off pulling") || message.starts_with("Failed to pull");
    let failure = message.split_once("\": ").filter(|_| is_wrapped).map_or(message, |(_, failure)| failure);
    failure.trim_start_matches("ErrImagePull: ")
}

fn architecture(cx: &Context<'_>, pods: &Affected<'_>) -> Text {
    let label = pods.first.node.and_then(|node| node.labels().get(ARCHITECTURE_LABEL));
    label.map_or_else(|| text!(cx.f, "the architecture of {}", pods.nodes(cx)), public)
}
