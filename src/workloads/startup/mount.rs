//! `VolumeMountFailed`: a volume cannot be attached or mounted.

use super::{
    Affected, NODES, Rule, Starting,
    attachment::{claim_of, is_held_elsewhere},
};
use crate::{
    api::{Action, WorkloadCause},
    cluster::{Agent, NodePlugin, platforms},
    findings::{
        Advice,
        errors::{Blame, ErrorKind, Layer},
    },
    k8s::{Event, PersistentVolumeClaim, Str},
    text::{own, text},
    workloads::{
        Context, REPORTED, Recorder,
        messages::{between, says, word_after},
    },
};

pub const RULE: Rule = Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, Failed::of, Failed::explain) };

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Failed(Layer, ErrorKind);

/// The kubelet only says that it is tired of waiting.
fn is_vague(event: &Event) -> bool {
    event.message.starts_with("Unable to attach or mount") && says(&event.message, &["timed out waiting", "deadline"])
}

/// The driver only says that an earlier try is still going.
fn is_retry(event: &Event) -> bool {
    event.message.contains("code = Aborted")
}

/// A kubelet that has just started or is busy says these of volumes that are in order.
fn is_passing(event: &Event) -> bool {
    says(&event.message, &["\" not registered", "cache: timed out waiting"])
}

/// The one that says most.
fn event<'a>(cx: &Context<'a>, pod: &Starting<'a>) -> Option<&'a Event> {
    let later = ["FailedCreatePodSandBox", "Pulling"];
    let is_mount = |event: &Event| matches!(&*event.reason, "FailedMount" | "FailedMapVolume") && !is_passing(event);
    let is_attach = |event: &Event| event.reason == "FailedAttachVolume" && !is_held_elsewhere(event);
    (pod.failure(cx, &later, |event| is_mount(event) && !is_vague(event) && !is_retry(event)))
        .or_else(|| pod.failure(cx, &later, |event| is_mount(event) && is_retry(event)))
        .or_else(|| pod.failure(cx, &[&later[..], &["SuccessfulAttachVolume"]].concat(), is_attach))
        .or_else(|| pod.failure(cx, &later, is_mount))
}

impl Failed {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let event = event(cx, pod)?;
        let layer = if event.reason == "FailedAttachVolume" { Layer::Attach } else { Layer::Mount };
        Some(Self(layer, layer.kind_of(&event.message)))
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, pod) = (&cx.f, &pods.first);
        let Some(event) = event(cx, pod) else { return };
        let message = &event.message;
        let name = word_after(message, "for volume ").or_else(|| between(message, "unmounted volumes=[", "]"));
        let claim = name.and_then(|name| claim_of(cx, pod.info, name));
        let volume = match (claim, name) {
            (Some(claim), _) => text!(f, "The volume of claim {}", own(&claim.metadata.name)),
            (None, Some(name)) => text!(f, "Volume {}", own(name)),
            (None, None) => "A volume".into(),
        };
        let named = word_after(message, "driver name ").or_else(|| word_after(message, "does not contain driver "));
        let driver = named.map(Str::new).or_else(|| driver_of(cx, claim?));
        let plugin = driver.clone().map(NodePlugin::Storage);
        let agent = pod.node.zip(plugin.as_ref()).and_then(|(node, plugin)| Agent::of_plugin(cx.cluster, node, plugin));
        let was_attached = cx.newest_event(pod.info, |event| event.reason == "SuccessfulAttachVolume").is_some();
        let known = (pods.known(cx, None))
            .flag("driver_runs", agent.as_ref().is_some_and(Agent::is_running))
            .flag("is_attached_disk", was_attached && claim.is_some_and(PersistentVolumeClaim::is_for_one_node));
        let reading = self.0.read(message, &known);
        let is_own_fault = reading.blames == Blame::Workload;
        let opening = text!(f, "{} cannot be mounted", volume);
        out.failure(cx, WorkloadCause::VolumeMountFailed, &opening, &reading, message)
            .secondary_if(is_vague(event))
            .finding(NODES, pods.listed_nodes(cx).filter(|_| !is_own_fault))
            .finding(REPORTED, cx.reported("The pod's event", message));
        let is_plugin_broken = !is_own_fault && agent.as_ref().is_some_and(Agent::is_broken);
        if let Some(plugin) = plugin
            && (reading.blames == Blame::Plugin || is_plugin_broken)
        {
            plugin.trace(cx, pod.info, out);
        } else if self.0 == Layer::Attach
            && let Some(controller) = driver.and_then(|driver| broken_controller(cx, &driver))
        {
            out.also(text!(f, "Of its driver, {}.", f.agent(&controller)))
                .remedy_after(0, Advice::new(Action::FixStorage, f.agent_advice(&controller)));
        }
    }
}

fn driver_of(cx: &Context<'_>, claim: &PersistentVolumeClaim) -> Option<Str> {
    Some(cx.cluster.volumes.named(&claim.spec.volume_name)?.spec.csi.as_ref()?.driver.clone())
}

/// The driver's controller, if it has no working pod.
fn broken_controller<'a>(cx: &Context<'a>, driver: &str) -> Option<Agent<'a>> {
    let parts = Agent::controllers(cx.cluster, &platforms::vendor_words(driver), |workload| workload.mentions("csi"));
    parts.into_iter().find(|part| !part.is_running() && part.owner.kind != "DaemonSet")
}
