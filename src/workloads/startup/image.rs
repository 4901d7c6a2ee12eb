//! `ImageUnavailable`: which container and image, and what the registry's answer comes to.

use itertools::Itertools;

use super::{Affected, Rule, Starting};
use crate::{
    api::WorkloadCause,
    cluster::{Field, NodeInfo, platforms},
    findings::{
        Code,
        errors::{Blame, Class, ErrorKind, Known, Layer},
    },
    k8s::{PodSpec, Str},
    limits::NODES_EXAMINED,
    text::{Text, joined, own, public, text, when},
    workloads::{
        Context, Incident, IncidentKind, REPORTED, Recorder,
        messages::{after, between},
    },
};

pub const RULE: Rule = Rule {
    codes: &[RUNS_ELSEWHERE],
    detect: |cx, out| cx.explain_commonest(out, Unavailable::of, Unavailable::explain),
};

const RUNS_ELSEWHERE: Code = Code { name: "RunsElsewhere", meaning: "The architecture on which the same image runs" };

const PLATFORM_LABELS: [&str; 2] = ["kubernetes.io/arch", "kubernetes.io/os"];
const DOCKER_HUB: &str = "docker.io";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unavailable {
    container: Str,
    image: Str,
    kind: ErrorKind,
}

impl Unavailable {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        pod.waiting().find_map(|(status, _)| {
            let kind = Layer::Pull.kind_of(most_useful_attempt(&report(cx, pod, &status.name)?));
            Some(Self { container: status.name.clone(), image: pod.container(&status.name)?.image.clone(), kind })
        })
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let f = &cx.f;
        let report = report(cx, &pods.first, &self.container).unwrap_or_default();
        let error = most_useful_attempt(&report);
        let known = self.known(cx, pods);
        let reading = Layer::Pull.read(error, &known);
        let opening = text!(f, "Container {} cannot get image {}", own(&self.container), own(&self.image));
        let registry = own(registry_of(&self.image));
        let incident = |kind, state| Incident::new(kind, &registry, text!(f, "Registry {} {}.", registry, state));
        let incident = match reading.blames {
            Blame::Server => Some(incident(IncidentKind::Registry, "gives the nodes no images")),
            Blame::Login => Some(incident(IncidentKind::RegistryLogin, "does not authorize pulls")),
            _ => None,
        };
        let elsewhere = known.get("working_platform").map(|label| text!(f, "The same image runs on {}.", label));
        out.failure(cx, WorkloadCause::ImageUnavailable, &opening, &reading, error)
            .secondary_if(reading.blames == Blame::Unknown)
            .finding(REPORTED, cx.reported("The kubelet", &report))
            .finding(RUNS_ELSEWHERE, elsewhere)
            .incident(incident);
    }

    fn known(&self, cx: &Context<'_>, pods: &Affected<'_>) -> Known {
        let (pod, registry) = (&pods.first, registry_of(&self.image));
        let host = registry.split(':').next().unwrap_or_default();
        let secrets = &pod.info.shared.spec.image_pull_secrets;
        let absent = cx.newest_event(pod.info, |event| event.reason == "FailedToRetrieveImagePullSecret");
        let is_on_node = pod.node.is_some_and(|node| self.is_listed_by(node));
        let other_node = cx.cluster.nodes.iter().take(NODES_EXAMINED).find(|node| self.is_listed_by(node));
        let platform = pod.node.map(|node| PLATFORM_LABELS.iter().filter_map(|key| node.labels().get(*key)).join(" "));
        pods.known(cx, Some(&self.container))
            .with("registry", own(registry))
            .with("short_name", own(self.image.rsplit('/').next().unwrap_or_default()))
            .with("platform", platform.filter(|it| !it.is_empty()).map_or("the node's platform".into(), public))
            .with("working_platform", self.working_platform(cx, pod))
            .with("secrets", (!secrets.is_empty()).then(|| joined(secrets.iter().map(|it| own(&it.name)), "or")))
            .with("absent_secret", absent.and_then(|event| between(&event.message, "(", ")")).map(own))
            .with("working_secret", working_secret(cx, pod, registry))
            .with("cloud_role", platforms::role_for_pulls(host).map(Text::from))
            .with("other_node", other_node.filter(|_| !is_on_node).map(|node| cx.f.node(&node.name)))
            .with("none_named", when(cx.cluster.coverage.knows(Field::PullSecrets), " The pods name none."))
            .flag("is_on_node", is_on_node)
            .flag("is_local_image", is_on_node && registry == DOCKER_HUB && secrets.is_empty())
            .flag("is_cluster_name", matches!(host, "localhost" | "127.0.0.1") || host.split('.').contains("svc"))
    }

    /// containerd lists an image of Docker Hub by its full name.
    fn is_listed_by(&self, node: &NodeInfo) -> bool {
        let mut names = ["", "docker.io/", "docker.io/library/"].iter().map(|prefix| format!("{prefix}{}", self.image));
        names.any(|name| node.object.status.images.size_of(&name).is_some())
    }

    /// The label in which a node that runs this image differs from the pod's.
    fn working_platform(&self, cx: &Context<'_>, pod: &Starting<'_>) -> Option<Text> {
        let (own_labels, placed) = (pod.node?.labels(), cx.placed());
        let has_image = |spec: &PodSpec| spec.all_containers().any(|each| each.image == self.image);
        let running = placed.iter().filter(|other| !other.is_starting() && has_image(&other.shared.spec));
        let nodes = running.filter_map(|other| cx.cluster.nodes.named(&other.node));
        let mut labels = nodes.cartesian_product(PLATFORM_LABELS).map(|(node, key)| (key, node.labels().get(key)));
        let (key, value) = labels.find(|(key, value)| *value != own_labels.get(*key))?;
        Some(text!(cx.f, "{}={}", key, public(value?)))
    }
}

/// A pull secret that the pod lacks, and with which a ready pod of its namespace pulls from that registry.
fn working_secret(cx: &Context<'_>, pod: &Starting<'_>, registry: &str) -> Option<Text> {
    let uses_registry = |spec: &PodSpec| spec.all_containers().all(|each| registry_of(&each.image) == registry);
    let replicas = cx.cluster.placed.replicas_in(cx.namespace);
    let working = replicas.filter(|(shared, pods)| uses_registry(&shared.spec) && pods.iter().any(|pod| pod.is_ready));
    let secrets = working.flat_map(|(shared, _)| &shared.spec.image_pull_secrets);
    let own_secrets = &pod.info.shared.spec.image_pull_secrets;
    secrets.filter(|secret| !own_secrets.contains(secret)).map(|secret| own(&secret.name)).min()
}

/// Why the container's image is not there. `None` if it waits for something else.
fn report(cx: &Context<'_>, pod: &Starting<'_>, container: &str) -> Option<String> {
    let (_, waiting) = pod.waiting().find(|(status, _)| status.name == container)?;
    let status = waiting.message.as_str();
    match waiting.reason.as_str() {
        "ErrImagePull" | "ImagePullBackOff" | "RegistryUnavailable" => {}
        "InvalidImageName" | "ErrImageNeverPull" | "ImageInspectError" | "SignatureValidationFailed" => {
            return Some(format!("{}: {status}", waiting.reason));
        }
        _ => return None,
    }
    // Before 1.32 the back-off's status leaves out why the pull failed, and only the event tells.
    let is_bare =
        status.is_empty() || (status.starts_with("Back-off") && status.ends_with('"') && !status.contains("\": "));
    let event = || {
        cx.newest_event(pod.info, |event| {
            event.reason == "Failed" && event.container().is_none_or(|name| name == container)
        })
    };
    let message = if is_bare { event().map_or("", |event| &event.message) } else { status };
    // The pod alternates between two states, which wrap the same failure in different words.
    let is_wrapped = message.starts_with("Back-off pulling") || message.starts_with("Failed to pull");
    let failure = if is_wrapped { after(message, "\": ").unwrap_or(message) } else { message };
    Some(failure.trim_start_matches("ErrImagePull: ").to_owned())
}

/// The kubelet reports `[a, b]`, one error for each login that it tried. One that was not refused shows what is wrong.
fn most_useful_attempt(report: &str) -> &str {
    let Some(list) = report.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else { return report };
    let attempts = list.split(", rpc error").flat_map(|part| part.split(", failed to pull"));
    attempts.min_by_key(|attempt| Class::of(attempt) == Some(Class::Unauthorized)).unwrap_or(list)
}

fn registry_of(image: &str) -> &str {
    let host = image.split_once('/').map(|(first, _)| first);
    host.filter(|host| host.contains(['.', ':']) || *host == "localhost").unwrap_or(DOCKER_HUB)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_without_a_host_is_from_docker_hub() {
        let registries = ["nginx:1", "acme/app", "localhost/app", "r.io:5000/a/b"].map(registry_of);
        assert_eq!(registries, ["docker.io", "docker.io", "localhost", "r.io:5000"]);
    }

    #[test]
    fn a_login_that_works_outranks_one_that_does_not() {
        assert_eq!(most_useful_attempt("[a: not found, failed to pull b: 401 Unauthorized]"), "a: not found");
        assert_eq!(most_useful_attempt("[a: 401 Unauthorized, rpc error: b: not found]"), ": b: not found");
    }
}
