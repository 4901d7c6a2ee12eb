//! A node that lacks what the pod needs of its kubelet or of a CSI driver, and where that is to be had.

use crate::{
    api::Action,
    cluster::{Agent, NodeInfo, NodePlugin},
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::Rank,
    },
    k8s::Str,
    scheduler::{Blocker, NodeFeature},
    text::{nodes_that, public, text},
};

pub const RULE: Rule = Rule { codes: &[FEATURE_DECLARED_BY, DRIVER_REGISTERED_ON], detect };

const FEATURE_DECLARED_BY: Code =
    Code { name: "FeatureDeclaredBy", meaning: "What in the pod needs a node feature, and how many nodes declare it" };
const DRIVER_REGISTERED_ON: Code =
    Code { name: "DriverRegisteredOn", meaning: "How many nodes have a CSI driver that must be there before the pod" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    match cx.basis {
        Basis::Blocker(node, Blocker::FeatureUndeclared(feature)) => undeclared(cx, out, node, *feature),
        Basis::Blocker(node, Blocker::DriverMissing { driver }) => missing(cx, out, node, driver),
        _ => {}
    }
}

fn undeclared(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, feature: NodeFeature) {
    let need = match feature {
        NodeFeature::RestartAllContainersOnContainerExits => "the restart rule RestartAllContainers",
        NodeFeature::UserNamespacesHostNetworkSupport => "hostNetwork with hostUsers: false",
        NodeFeature::VolumeBindMountOptions => "bindMountOptions",
        NodeFeature::OptionalNodeOperations => "a device that skips node operations",
    };
    let declaring = cx.cluster.nodes.iter().filter(|each| feature.is_declared_by(each)).count();
    out.clue(FEATURE_DECLARED_BY, |f| match declaring {
        0 => text!(f, "It is needed for {}, and no node declares it.", need),
        _ => text!(
            f,
            "It is needed for {}; {} it.",
            need,
            nodes_that(declaring, "elsewhere declares", "elsewhere declare")
        ),
    });
    out.advise(Action::RepairNode, Rank::Mend, |f| {
        let version = &node.object.status.node_info.kubelet_version;
        let version = (!version.is_empty() && f.may_name(&node.name)).then(|| text!(f, " from {}", public(version)));
        let gate = <&str>::from(feature);
        text!(f, "Upgrade the kubelet of {}{}, or turn on its feature gate {}.", f.node(&node.name), version, gate)
    });
    out.advise(Action::FixManifest, Rank::GiveUp, |f| text!(f, "Do without {}.", need));
}

fn missing(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, driver: &Str) {
    let registered = cx.cluster.csi_nodes.iter().filter(|each| each.driver(driver).is_some()).count();
    out.clue(DRIVER_REGISTERED_ON, |f| match registered {
        0 => "No node has registered it, and its CSIDriver sets preventPodSchedulingIfMissing.".into(),
        _ => text!(
            f,
            "{} registered it, and its CSIDriver keeps pods off the rest.",
            nodes_that(registered, "has", "have")
        ),
    });
    let plugin = Agent::of_plugin(cx.cluster, node, &NodePlugin::Storage(driver.clone()));
    out.advise(Action::FixStorage, Rank::Mend, |f| {
        let advice = plugin.as_ref().map(|plugin| text!(f, ": {}. {}", f.agent(plugin), f.agent_advice(plugin)));
        let ending = advice.unwrap_or(".".into());
        text!(f, "Get the node plugin of {} running on {}{}", public(driver), f.node(&node.name), ending)
    });
}
