//! The sentences of the command line. Those about a pod's cause are in [`crate::diagnosis::wording`].

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{SchedulingDiagnosis, Stage, Status},
    cluster::Access,
    diagnosis::Audience,
    explainer::{Idleness, NodeState, NotFound, Remark, Selection},
    k8s::{Key, Str},
    sources::{live::Failure, snapshot::Kinds},
    text::{counted, listed, own, shell::quoted_name},
};

const OWNERS_OF_REPLICAS: [&str; 5] = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "CronJob"];

pub const HOW_TO_SEE_MORE: &str = "For the evidence and the commands, name one: podfit explain NAME -n NAMESPACE";

/// What the diagnosis is about, and its circumstances.
pub fn title(diagnosis: &SchedulingDiagnosis, status: &Status, now: Timestamp) -> (String, String) {
    let meta = &diagnosis.metadata;
    let name = [&meta.namespace, &meta.name].into_iter().flatten().join("/");
    let workload = diagnosis.spec.workload_ref.as_ref();
    if let Some(replicas) = &status.replicas {
        let (wanted, fitting) = (replicas.wanted, replicas.fitting);
        let count = match wanted {
            0 => "no pods".to_owned(),
            _ if status.cause == "Undetermined" => format!("{fitting} of {wanted} known to fit"),
            1 => format!("{fitting} of 1 pod fits"),
            _ => format!("{fitting} of {wanted} pods {}", if fitting == 1 { "fits" } else { "fit" }),
        };
        return (format!("{} {name}: {count}", workload.map_or("Pod", |workload| &workload.kind)), String::new());
    }
    let siblings = workload.map(|workload| match status.affected_pods {
        ..=1 => format!("of {} {}", workload.kind, workload.name),
        pods if OWNERS_OF_REPLICAS.contains(&workload.kind.as_str()) => {
            format!("and {} more of {} {}", pods - 1, workload.kind, workload.name)
        }
        // The others may have an owner each.
        pods => format!("of {} {}, and {} more like it", workload.kind, workload.name, pods - 1),
    });
    let wait = status.pending_since.as_ref().map(|since| now.duration_since(since.0)).filter(|wait| wait.as_secs() > 0);
    let wait = wait.map(|wait| format!("pending {}", age(wait)));
    (format!("Pod {name}"), [siblings, wait].into_iter().flatten().join(", "))
}

/// The cause, and the outlook in words.
pub fn verdict(status: &Status) -> (String, &'static str) {
    let outlook = outlook(&status.outlook);
    match (status.cause.as_str(), &status.replicas) {
        ("None", Some(replicas)) if replicas.wanted == 0 => (String::new(), ""),
        ("None", Some(replicas)) if replicas.wanted > 1 => ("Fits".to_owned(), "(the last pod)"),
        ("None", _) if is_disputed(status) => {
            ("Fits".to_owned(), "(the scheduler refuses it so far; --settle is not over)")
        }
        ("None", _) => ("Fits".to_owned(), ""),
        (cause, Some(replicas)) if replicas.fitting > 0 => (format!("The next one: {cause}"), outlook),
        (cause, _) => (cause.to_owned(), outlook),
    }
}

pub fn outlook(code: &str) -> &'static str {
    match code {
        "Resolving" => "(resolving: wait)",
        "NeedsCapacity" => "(needs capacity)",
        "NeedsChange" => "(needs a change)",
        _ => "(outlook unknown)",
    }
}

pub fn is_disputed(status: &Status) -> bool {
    status.scheduler.as_ref().is_some_and(|scheduler| scheduler.agreement == "Disagrees")
}

pub fn agreement(agreement: &str) -> &'static str {
    match agreement {
        "Agrees" => "agrees",
        "Disagrees" => "disagrees",
        _ => "its last message, which may be minutes old",
    }
}

/// What is true of the nodes that pass a step of the funnel.
pub fn passing(cause: &str) -> String {
    let test = match cause {
        "NoMatchingNode" => "matching its selector and affinity",
        "VolumeTopologyConflict" => "within reach of its volumes",
        "ResourceNotOffered" => "offering the resources it asks for",
        "UntoleratedTaint" => "with no taint against it",
        "RequestTooLarge" => "large enough, even when empty",
        "PodAffinityUnmet" => "near the pods it must be near",
        "TopologySpreadUnmet" => "allowed by its topology spread",
        "PodAntiAffinityConflict" => "clear of anti-affinity",
        "HostPortConflict" => "with its host ports free",
        "VolumeClaimUnbound" => "where its claims get a volume",
        "VolumeClaimMissing" => "usable without its volume claim",
        "VolumeInUse" => "where its volumes are not in use",
        "VolumeLimitReached" => "able to attach its volumes",
        "DeviceClaimUnmet" => "with the devices it claims",
        "NodesUnhealthy" => "healthy",
        "NodesCordoned" => "not cordoned",
        "NodesFull" => "with room for it now",
        "Undetermined" => "known to fit",
        newer => return format!("left after {newer}"),
    };
    test.to_owned()
}

/// A headline, and the detail below it.
pub fn remark(remark: &Remark) -> (String, String) {
    let plain = |headline: &str, detail: &str| (headline.to_owned(), detail.to_owned());
    match remark {
        Remark::NothingPending(selection) => (format!("No pod is Pending{}.", scope(selection)), String::new()),
        Remark::Placed { pod, node, node_state, waiting, alike } => {
            let others = if *alike > 0 { format!(", like {alike} more of its workload") } else { String::new() };
            let reason = waiting.as_ref().map(|(container, waiting)| {
                let message = if waiting.message.is_empty() { String::new() } else { format!(": {}", waiting.message) };
                format!("Container {container} waits with {}{}.", waiting.reason, message.trim_end_matches('.'))
            });
            let silence = "The kubelet has not said why, or an init container is still at work.";
            let detail = [reason, node_fault(*node_state)].into_iter().flatten().join(" ");
            (
                format!("Pod {pod} is scheduled but not running{others}."),
                format!(
                    "Scheduling is done: it is on node {node}. {} {}",
                    if detail.is_empty() { silence } else { &detail },
                    see_status("Pod", pod),
                ),
            )
        }
        Remark::Started { pod, node, node_state } => (
            format!("Pod {pod} is not Pending."),
            format!("It has started on node {node}. {}", node_fault(*node_state).unwrap_or_default()),
        ),
        Remark::NotCreated(diagnosis) => {
            let (workload, status) = (&diagnosis.spec.workload_ref, diagnosis.status.clone().unwrap_or_default());
            let namespace = diagnosis.metadata.namespace.as_deref().unwrap_or_default();
            let key = Key::new(&Str::new(namespace), &Str::new(&workload.name));
            let state =
                if status.stage == Stage::Queue.to_string() { "waits in a queue" } else { "cannot create its pods" };
            (
                format!("{} {key} {state}.", workload.kind),
                format!("The scheduler does not see them. {} {}", status.summary, see_status(&workload.kind, &key)),
            )
        }
        Remark::Idle { workload, why } => {
            let mut detail = idleness(*why).to_owned();
            if matches!(why, Idleness::Suspended | Idleness::Unexplained) {
                detail += &format!(" {}", see_status(&workload.kind, &workload.key));
            }
            (format!("{} {} has no pod.", workload.kind, workload.key), detail)
        }
        Remark::LikeJobs(jobs) => (
            format!("The same holds for {}.", counted(jobs.len(), "more Job")),
            format!(
                "Not shown: {}. Name one to see it, or use -o json for all.",
                listed(jobs.iter().map(|job| own(job.to_string())))
            ),
        ),
        Remark::FromController => plain(
            "This is the diagnosis of podfit's controller.",
            "You may not read all that the answer depends on, and the controller may.",
        ),
        Remark::NoPodsInInput => plain(
            "The input has no pods.",
            "Add the output of `kubectl get pods -A -o yaml`. To try a manifest, pass it to --what-if.",
        ),
        Remark::NothingToPlace => {
            plain("There is nothing to place.", "The manifests make no pod, and none is Pending.")
        }
        Remark::OnlyNamespace(namespace) => {
            (format!("Only namespace {namespace} was read."), "You may not list pods in all namespaces.".to_owned())
        }
    }
}

fn see_status(kind: &str, key: &Key) -> String {
    let arguments = match [kind.to_lowercase().as_str(), key.name.as_str(), key.namespace.as_str()].map(quoted_name) {
        [Some(kind), Some(name), Some(namespace)] => format!("{kind}/{name} -n {namespace}"),
        _ => "-A".to_owned(),
    };
    format!("For the cause and what to do: podfit status {arguments}")
}

pub fn scope(Selection { namespace, subject, labels }: &Selection) -> String {
    let of = subject.as_ref().map(|subject| format!(" for {subject}"));
    let labelled = (!labels.is_empty()).then(|| " with these labels".to_owned());
    let within = namespace.as_ref().map(|namespace| format!(" in namespace {namespace}"));
    [of, labelled, within].into_iter().flatten().collect()
}

fn node_fault(state: NodeState) -> Option<String> {
    Some(match state {
        NodeState::Ready | NodeState::Unread => return None,
        NodeState::Silent(Some(silence)) => format!("The node's kubelet has been silent for {}.", age(silence)),
        NodeState::Silent(None) => "The node's kubelet is silent.".to_owned(),
        NodeState::NotReady => "The node is not ready.".to_owned(),
        NodeState::Gone => "That node does not exist.".to_owned(),
    })
}

fn idleness(why: Idleness) -> &'static str {
    match why {
        Idleness::ScaledToZero => "It is scaled to zero.",
        Idleness::Suspended => "It is suspended or paused.",
        Idleness::BetweenRuns => "None is waiting or running: its pods have finished, or are not due yet.",
        Idleness::NotApplied => "It is only a manifest. To see whether its pods would fit, pass it to --what-if.",
        Idleness::Unexplained => {
            "Its controller reports no refusal. Check its events, and that kube-controller-manager runs. A DaemonSet \
             makes no pod for a node that it does not select and tolerate."
        }
    }
}

pub fn age(duration: SignedDuration) -> String {
    match duration.as_secs().max(0) {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn not_found(NotFound { subject, namespace, near, is_unread }: &NotFound, audience: Audience) -> String {
    let within = namespace.as_ref().map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let may_see = |home| audience == Audience::Operator || namespace.as_ref().is_none_or(|own| own == home);
    let advice = match near.as_ref().filter(|(_, home)| may_see(home)) {
        Some((near, home)) if namespace.as_ref().is_none_or(|own| own == home) => format!(" Did you mean {near}?"),
        Some((near, home)) => format!(" Did you mean {near} -n {home}?"),
        None if *is_unread => format!(" No {}s could be read.", subject.kind.to_lowercase()),
        None if subject.known_kind().is_none() => {
            " Before the slash goes a kind, such as deploy. A namespace goes after -n.".to_owned()
        }
        None => String::new(),
    };
    let what = if subject.is_pod() { "waiting or running pod" } else { &subject.kind };
    format!("there is no {what} {:?}{within}.{advice}", subject.name.as_str())
}

/// The failures are all of one kind.
pub fn failures(failures: &[Failure]) -> Option<String> {
    let (first, others) = failures.split_first()?;
    let others = if others.is_empty() { String::new() } else { format!(" (and {} more)", others.len()) };
    Some(format!("not all {} could be read: {}{others}", first.kind.api().plural, first.reason))
}

pub fn lacking_kinds(kinds: &Kinds) -> Option<String> {
    let lacking = kinds.iter().filter(|(_, access)| matches!(access, Access::Forbidden | Access::OnlyIn(_)));
    let names = lacking.map(|(kind, _)| kind.api().plural).join(", ");
    (!names.is_empty()).then(|| format!("the snapshot lacks what you may not list in the whole cluster: {names}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_in_the_pointer_to_status_is_never_run() {
        let pointer = |name: &str| see_status("Job", &Key::new(&"ml".into(), &name.into()));
        assert!(pointer("$(reboot)").ends_with("podfit status job/'$(reboot)' -n ml"));
        assert!(pointer("a\nreboot").ends_with("podfit status -A"));
    }
}
