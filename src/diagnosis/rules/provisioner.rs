//! From a claim that waits for its volume to be made, to its provisioner and the pods of that storage system.

use crate::{
    api::{Action, Cause},
    cluster::{Access, Agent, platforms},
    diagnosis::{
        cause::Basis,
        finding::{Code, Property, Recorder, Weight},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    findings::errors::{Known, Layer, innermost},
    k8s::{Event, Kind, PersistentVolumeClaim, StorageClass, Str, Workload, annotation},
    scheduler::{Blocker, ClaimProblem, Migration, NoVolume},
    text::{Formatter, Text, listed, own, public, text, when},
};

pub const RULE: Rule = Rule { codes: &[AWAITING_PROVISIONER, CLAIM_EVENT, PROVISIONER, PROVISIONER_DOWN], detect };

const AWAITING_PROVISIONER: Code = Code {
    name: "AwaitingProvisioner",
    meaning: "The scheduler chose a node, and the claim waits for its volume to be made",
};
const CLAIM_EVENT: Code = Code { name: "ClaimEvent", meaning: "The claim's last event, a failure before any other" };
const PROVISIONER: Code =
    Code { name: "Provisioner", meaning: "Who provisions the class, and whether that driver is registered" };
const PROVISIONER_DOWN: Code = Code {
    name: "ProvisionerDown",
    meaning: "The controller behind the class, or a part of its storage system, has no working pod",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !matches!(cx.cause, Cause::VolumeClaimMissing | Cause::VolumeClaimUnbound) {
        return;
    }
    if let Basis::Provisioning { claim, node, provisioner } = cx.basis {
        let gone = when(is_gone(cx, node), " which is not in the cluster,");
        out.add(AWAITING_PROVISIONER, |f| {
            text!(
                f,
                "The scheduler chose {},{} and volume claim {} waits for {} to make its volume.",
                f.node(node),
                gone,
                own(claim),
                public(provisioner)
            )
        })
        .brief(|f| text!(f, "Volume claim {} waits for its volume.", own(claim)))
        .headline(|f| text!(f, "claim {} waits for its volume", own(claim)));
    }
    let name = match cx.basis {
        Basis::Provisioning { claim, .. } | Basis::Rejection(Blocker::Claim { claim, .. }) => claim,
        Basis::Blocker(_, Blocker::NoVolume { claim, .. }) => claim,
        _ => return,
    };
    let mut claims = cx.filters.claims.iter().map(|claim| claim.object);
    let Some(claim) = claims.find(|claim| claim.metadata.name == *name && !claim.is_bound()) else { return };
    let event = last_event(cx, out, claim);
    let class = claim.class().and_then(|name| cx.cluster.storage_classes.named(name));
    let is_outside = matches!(cx.deciding(), Some(Blocker::NoVolume { why: NoVolume::OutsideAllowedTopology, .. }));
    let Some(class) = class.filter(|class| class.provisions() && claim.spec.volume_name.is_empty() && !is_outside)
    else {
        return;
    };
    follow_provisioner(cx, out, claim, class, event);
}

/// Advises on the first thing that is wrong between the claim and its provisioner. `event` is the claim's last.
fn follow_provisioner(
    cx: &RuleContext<'_>,
    out: &mut Recorder<'_>,
    claim: &PersistentVolumeClaim,
    class: &StorageClass,
    event: Option<&Event>,
) {
    let is_asked = matches!(
        cx.basis,
        Basis::Provisioning { .. } | Basis::Rejection(Blocker::Claim { problem: ClaimProblem::Unbound { .. }, .. })
    );
    // The controller's own complaints have this reason too, and are not the provisioner's answer.
    let failure = event
        .filter(|event| event.reason == "ProvisioningFailed" && !event.message.contains("storageclass.storage.k8s.io"));
    let driver = driver_of(class);
    let is_missing = is_unregistered(cx, out, class, &driver);
    let words = [platforms::vendor_words(&driver), driver.split('/').skip(1).collect()].concat();
    let controllers = Agent::controllers(cx.cluster, &words, provisions);
    let broken_part = || Agent::failing_in(cx.cluster, &words);
    let running = controllers
        .iter()
        .find(|agent| agent.is_running() && agent.owner.kind != "DaemonSet")
        .map(|agent| agent.owner.clone());
    let broken = controllers.into_iter().find(|agent| !agent.is_running()).or_else(broken_part);
    let (claim_name, driver_name) = (own(&claim.metadata.name), public(&driver));
    let mut advise =
        |description: &dyn Fn(&Formatter<'_>) -> Text| out.advise(Action::FixStorage, Rank::Mend, description);

    if claim.selected_node().is_some_and(|node| is_gone(cx, node)) {
        advise(&|f| {
            text!(
                f,
                "Remove the annotation {} from claim {}, so that the scheduler chooses a node that exists.",
                annotation::SELECTED_NODE,
                claim_name
            )
        });
    } else if let Some(agent) = broken {
        advise(&|f| {
            text!(f, "{} Claim {} depends on it, through {}.", f.agent_advice(&agent), claim_name, driver_name)
        });
        out.clue(PROVISIONER_DOWN, |f| text!(f, "In its storage system, {}.", f.agent(&agent)));
    } else if let Some(failure) = failure {
        advise(&|f| after_failure(f, claim, &driver, &failure.message));
    } else if is_missing {
        let others = listed(cx.cluster.csi_drivers.iter().map(|each| public(&each.metadata.name)));
        advise(&|f| {
            let instead =
                text!(f, " Or make claim {} again with a class of a driver that is there: {}.", claim_name, others);
            text!(f, "Install the CSI driver {}.{}", driver_name, when(!cx.cluster.csi_drivers.is_empty(), instead))
        });
    } else if is_asked {
        advise(&|f| match &running {
            Some(owner) => text!(
                f,
                "Read the log of {}, which runs and has not made the volume of claim {}. Check that it answers to the name {}.",
                f.owner(owner),
                claim_name,
                driver_name
            ),
            None => text!(
                f,
                "Find the pods of provisioner {} and read their log, or install it: podfit sees no Deployment like it.",
                driver_name
            ),
        });
        out.mark(Property::AwaitsOthers);
    }
}

fn is_gone(cx: &RuleContext<'_>, node: &str) -> bool {
    *cx.cluster.coverage.of(Kind::Node) == Access::Whole && cx.cluster.nodes.named(node).is_none()
}

/// A CSI driver does the work of an in-tree provisioner, and must be installed for it.
fn driver_of(class: &StorageClass) -> Str {
    Migration::of_provisioner(&class.provisioner).map_or(class.provisioner.clone(), |migration| migration.driver.into())
}

fn provisions(workload: &Workload) -> bool {
    workload.mentions("csi") || workload.mentions("provisioner")
}

/// The provisioner has answered, so it runs.
fn after_failure(f: &Formatter<'_>, claim: &PersistentVolumeClaim, driver: &Str, error: &str) -> Text {
    let shared_mode = claim.spec.access_modes.iter().find(|mode| mode.ends_with("Many"));
    let known = Known::default()
        .with("claim", own(&claim.metadata.name))
        .with("driver", public(driver))
        .with("shared_mode", shared_mode.map(public));
    f.say(Layer::Provision.read(error, &known).advice.first().map(|advice| advice.description.to(f)))
}

fn last_event<'a>(cx: &RuleContext<'a>, out: &mut Recorder<'_>, claim: &PersistentVolumeClaim) -> Option<&'a Event> {
    let newest = |wanted: fn(&str) -> bool| {
        cx.cluster.events.newest(Kind::PersistentVolumeClaim, &claim.metadata, |event| wanted(&event.reason))
    };
    // The routine events repeat beside a failure, and say less.
    let event =
        newest(|reason| reason.contains("Failed") || reason.contains("Mismatch")).or_else(|| newest(|_| true))?;
    let message = |f: &Formatter<'_>, quote: Text| {
        text!(f, "The last event of claim {} is {}{}.", own(&claim.metadata.name), public(&event.reason), quote)
    };
    out.add(CLAIM_EVENT, |f| message(f, f.quote(&event.message)))
        .brief(|f| match event.reason == "ProvisioningFailed" && !f.is_redacted() && !event.message.is_empty() {
            true => text!(f, "Its provisioning fails with \"{}\".", innermost(&event.message, usize::MAX)),
            false => message(f, Text::default()),
        })
        .weight(event.reason.contains("Failed").then_some(Weight::ExplainsCause));
    Some(event)
}

fn is_unregistered(cx: &RuleContext<'_>, out: &mut Recorder<'_>, class: &StorageClass, driver: &Str) -> bool {
    let cluster = cx.cluster;
    let is_registered = cluster.csi_drivers.named(driver).is_some()
        || cluster.csi_nodes.iter().any(|node| node.driver(driver).is_some());
    let are_drivers_read = match cluster.coverage.of(Kind::CSIDriver) {
        Access::NotInFile => !(cluster.csi_drivers.is_empty() && cluster.csi_nodes.is_empty()),
        access => *access == Access::Whole,
    };
    // Provisioners that are not CSI drivers register nowhere.
    let is_missing = driver.contains("csi") && are_drivers_read && !is_registered;
    out.add(PROVISIONER, |f| {
        let migrated = when(*driver != class.provisioner, text!(f, ", in place of {},", public(&class.provisioner)));
        let missing = when(is_missing, ", which is not registered as a CSI driver on any node");
        text!(f, "Class {} is provisioned{} by {}{}.", public(&class.metadata.name), migrated, public(driver), missing)
    })
    .weight(is_missing.then_some(Weight::ExplainsCause));
    is_missing
}
