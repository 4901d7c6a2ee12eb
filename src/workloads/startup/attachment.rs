//! `VolumeMountFailed`, where a volume that only one node can have is attached to another.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::json;

use super::{Affected, Rule, Starting, fencing};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{Cluster, NodeInfo, PodInfo},
    findings::Advice,
    k8s::{Event, Kind, PersistentVolumeClaim, Str},
    text::{Text, own, text},
    workloads::{Context, REPORTED, Recorder, commands::merge_patch, messages::word_after},
};

pub const RULE: Rule =
    Rule { codes: &[], detect: |cx, out| cx.explain_commonest(out, HeldElsewhere::of, HeldElsewhere::explain) };

/// The nodes to which each PersistentVolume is attached, or is being attached.
pub struct Attachments(HashMap<Str, Vec<Str>>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HeldElsewhere {
    claim: Str,
    /// `None` if neither VolumeAttachments nor pods tell.
    node: Option<Str>,
}

impl Attachments {
    fn of(cluster: &Cluster) -> Self {
        let mut nodes = HashMap::<Str, Vec<Str>>::default();
        for spec in cluster.attachments.iter().map(|attachment| &attachment.spec) {
            nodes.entry(spec.source.persistent_volume_name.clone()).or_default().push(spec.node_name.clone());
        }
        Self(nodes)
    }
}

fn claims(pod: &PodInfo) -> impl Iterator<Item = Str> {
    pod.shared.spec.volumes.iter().filter_map(|volume| volume.claim_name(&pod.name))
}

/// The pod's claim that is bound to this PersistentVolume.
pub(super) fn claim_of<'a>(cx: &Context<'a>, pod: &PodInfo, volume: &str) -> Option<&'a PersistentVolumeClaim> {
    claims(pod).filter_map(|name| cx.claim(&name)).find(|claim| claim.spec.volume_name == volume)
}

fn event<'a>(cx: &Context<'a>, pod: &Starting<'a>) -> Option<&'a Event> {
    let later = ["SuccessfulAttachVolume", "FailedCreatePodSandBox", "Pulling"];
    pod.failure(cx, &later, is_held_elsewhere)
}

/// The second wording is that of 1.37, and of patches to 1.35 and 1.36.
pub(super) fn is_held_elsewhere(event: &Event) -> bool {
    event.message.starts_with("Multi-Attach") || event.message.starts_with("Waiting for detach")
}

/// The one among these pods that has the claim.
fn holder<'a>(cx: &Context<'_>, claim: &Str, pods: impl Iterator<Item = &'a Arc<PodInfo>>) -> Option<&'a Arc<PodInfo>> {
    let users = pods.filter(|pod| pod.shared.namespace == *cx.namespace && claims(pod).any(|own| own == *claim));
    users.min_by_key(|pod| (pod.is_starting(), &pod.name))
}

impl HeldElsewhere {
    fn of(cx: &Context<'_>, pod: &Starting<'_>) -> Option<Self> {
        let here = &pod.info.node;
        let attached_elsewhere = |name: Str| {
            let claim = cx.claim(&name).filter(|claim| claim.is_for_one_node())?;
            let attachments = cx.shared().attachments.get_or_init(|| Attachments::of(cx.cluster));
            let nodes = attachments.0.get(&claim.spec.volume_name)?;
            (!nodes.contains(here)).then(|| Self { claim: name, node: nodes.first().cloned() })
        };
        let event = event(cx, pod);
        // The event is given once and expires, so the attachments come first.
        if !pod.has_sandbox()
            && let Some(fault) = claims(pod.info).find_map(attached_elsewhere)
        {
            return (event.is_some() || cx.has_settled(pod.detail.since)).then_some(fault);
        }
        let volume = word_after(&event?.message, "for volume ")?;
        let claim = claim_of(cx, pod.info, volume).map(|claim| claim.metadata.name.clone());
        if claim.is_some() && cx.has_read(Kind::VolumeAttachment) {
            return None;
        }
        let claim = claim.or_else(|| claims(pod.info).exactly_one().ok()).unwrap_or_else(|| volume.into());
        let elsewhere =
            cx.cluster.placed.replicas_in(cx.namespace).flat_map(|(_, pods)| pods).filter(|pod| pod.node != *here);
        Some(Self { node: holder(cx, &claim, elsewhere).map(|holder| holder.node.clone()), claim })
    }

    fn node_name(&self, cx: &Context<'_>) -> Text {
        self.node.as_ref().map_or("another node".into(), |node| cx.f.node(node))
    }

    fn explain(&self, cx: &Context<'_>, pods: &Affected<'_>, out: &mut Recorder<'_>) {
        let (f, claim) = (&cx.f, own(&self.claim));
        let there = self.node_name(cx);
        let node = self.node.as_ref().and_then(|node| cx.cluster.nodes.named(node));
        let holder = match node {
            Some(node) => holder(cx, &self.claim, node.pods.iter()),
            None => {
                let pods = cx.cluster.placed.replicas_in(cx.namespace).flat_map(|(_, pods)| pods);
                holder(cx, &self.claim, pods.filter(|pod| Some(&pod.node) == self.node.as_ref()))
            }
        };
        let held = match holder {
            Some(holder) => text!(f, "{} holds it on {}", f.other_pod(holder), there),
            None => text!(f, "it is still attached to {}", there),
        };
        let summary = text!(f, "Claim {} can be attached to one node only, and {}.", claim, held);
        let reported = event(cx, &pods.first).and_then(|event| cx.reported("The attach controller", &event.message));
        out.cause(WorkloadCause::VolumeMountFailed, summary)
            .headline(text!(f, "claim {} is attached to another node", claim))
            .headline("its volume is attached to another node")
            .finding(REPORTED, reported);
        self.advise(cx, pods.first.info, holder, node, out);
    }

    /// What to do depends on the pod that holds the volume, and on its node.
    fn advise(
        &self,
        cx: &Context<'_>,
        waiting: &PodInfo,
        holder: Option<&Arc<PodInfo>>,
        node: Option<&NodeInfo>,
        out: &mut Recorder<'_>,
    ) {
        let (f, there) = (&cx.f, self.node_name(cx));
        let is_sibling = |holder: &PodInfo| cx.cluster.top_owner(&holder.shared).as_ref() == Some(cx.subject());
        match (holder, node) {
            (_, Some(node)) if node.is_silent() => {
                let outage = cx.outages().of_node(&node.name);
                let silence =
                    text!(f, "That node has stopped reporting, so nothing confirms that the volume is unmounted.");
                out.also(silence)
                    .remedy(outage.map(|outage| outage.repair(f)))
                    .remedy(fencing(cx, &node.name))
                    .incident(outage.map(|outage| outage.incident(f)));
            }
            (Some(holder), _) if holder.deletion_timestamp.is_some() && !cx.has_settled(holder.deletion_timestamp) => {
                out.outlook(Outlook::Resolving)
                    .recommend(Action::Wait, text!(f, "Wait for {} to stop.", f.other_pod(holder)));
            }
            (Some(holder), _)
                if is_sibling(holder) && cx.is(Kind::Deployment) && holder.shared.owner != waiting.shared.owner =>
            {
                rollout_waits_for_itself(cx, out);
            }
            (Some(holder), _) if holder.deletion_timestamp.is_some() => {
                let look =
                    text!(f, "See why {} does not stop: a finalizer, or an unmount that hangs.", f.other_pod(holder));
                out.also("That pod is stuck terminating.").recommend(Action::ReadLogs, look);
            }
            (Some(holder), _) => {
                let description = text!(
                    f,
                    "Give each pod a claim of its own, as a StatefulSet does, or use ReadWriteMany storage. Otherwise stop {}, or keep both pods on one node.",
                    f.other_pod(holder),
                );
                out.recommend(Action::FixStorage, description);
            }
            (None, None) if self.node.is_some() && cx.has_read(Kind::Node) => {
                let description = text!(
                    f,
                    "Make sure that the machine of {} is gone, and delete the volume's VolumeAttachment for it. If a finalizer keeps that, read the log of the driver's controller.",
                    there
                );
                out.also("That node is no longer in the cluster.").recommend(Action::FixStorage, description);
            }
            (None, _) => {
                let description = text!(
                    f,
                    "Wait for the volume to be detached from {}. If that takes over 6 minutes, read the log of its driver's controller.",
                    there
                );
                out.outlook(Outlook::Unknown).recommend(Action::Wait, description);
            }
        }
    }
}

fn rollout_waits_for_itself(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let patch = json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}});
    let advice = Advice::new(
        Action::ChangeRollout,
        text!(cx.f, "Set the strategy to Recreate in {}, so that the old pod stops first.", cx.source()),
    )
    .cost("A short outage at each rollout, this one included.")
    .command(cx.workload().and_then(|deployment| merge_patch("patch deployment", &deployment.metadata, &patch)));
    out.also("The rollout stops that old pod only once the new one is ready.")
        .better_headline("the rollout waits for its own volume")
        .remedy(advice);
}
