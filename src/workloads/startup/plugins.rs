//! The DaemonSets that bring storage drivers and network plugins to a node. One and all that wait for it are one incident.

use super::Starting;
use crate::{
    api::Action,
    cluster::Owner,
    findings::{Advice, Code},
    k8s::{Kind, Str, Workload},
    text::{own, public, text},
    workloads::{Context, Incident, IncidentKind, Recorder, WorkloadRule, commands::kubectl},
};

pub const PLUGIN_INCIDENT: WorkloadRule = WorkloadRule { codes: &[], detect };

pub const PLUGIN_NOT_READY: Code =
    Code { name: "PluginNotReady", meaning: "The pod that brings the storage driver or network plugin is not ready" };
pub const PLUGIN_NOT_ON_NODE: Code =
    Code { name: "PluginNotOnNode", meaning: "The DaemonSet that brings the plugin has no pod on the node" };

#[derive(Debug, PartialEq)]
pub enum Plugin {
    Network,
    Storage(Str),
}

/// The incident that a plugin's own DaemonSet is part of, when it lacks its pods.
fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let daemon_set = cx.workload().filter(|_| cx.is(Kind::DaemonSet) && out.found.incident.is_none());
    if let Some(plugin) = daemon_set.and_then(plugin_of) {
        out.incident(plugin.incident(cx));
    }
}

pub fn is_node_plugin(workload: &Workload) -> bool {
    plugin_of(workload).is_some()
}

/// A plugin is known by where it puts its socket or its configuration on the node.
fn plugin_of(workload: &Workload) -> Option<Plugin> {
    let paths = workload.template()?.spec.volumes.iter().filter_map(|volume| volume.host_path.as_ref());
    paths.map(|host| host.path.as_str()).find_map(plugin_at)
}

/// Log shippers and the like have a folder of plugins too. The kubelet's own folder can have any name.
fn plugin_at(path: &str) -> Option<Plugin> {
    let Some((above, below)) = path.split_once("/plugins/") else {
        return path.split('/').any(|folder| folder == "cni").then_some(Plugin::Network);
    };
    let name = below.split('/').next().filter(|name| !name.is_empty() && *name != "kubernetes.io")?;
    (above.contains("kubelet") || name.contains("csi")).then(|| Plugin::Storage(name.into()))
}

impl Plugin {
    fn incident(&self, cx: &Context<'_>) -> Incident {
        match self {
            Self::Network => {
                Incident::new(IncidentKind::NetworkPlugin, "", "The network plugin does not work on some nodes.".into())
            }
            Self::Storage(driver) => Incident::new(
                IncidentKind::Driver,
                driver,
                text!(cx.f, "Storage driver {} does not run on some nodes.", public(driver)),
            ),
        }
    }

    /// Adds why the plugin does not run on the pod's node.
    pub(super) fn trace(&self, cx: &Context<'_>, pod: &Starting<'_>, out: &mut Recorder<'_>) {
        let f = &cx.f;
        out.incident(self.incident(cx));
        let sets = cx.cluster.workloads_of_kind(Kind::DaemonSet).filter(|set| plugin_of(set).as_ref() == Some(self));
        let selects_node = |set: &&Workload| {
            let spec = set.template().map(|template| &template.spec);
            spec.zip(pod.node).is_none_or(|(spec, node)| spec.selects(node.labels(), &node.name))
        };
        let (meant, others): (Vec<_>, Vec<_>) = sets.partition(selects_node);
        let (node, owner_of) =
            (f.that_node(&pod.info.node), |set: &Workload| Owner::of_kind(Kind::DaemonSet, set.metadata.key()));
        for owner in meant.iter().map(|set| owner_of(set)) {
            let own_pod =
                pod.node.into_iter().flat_map(|node| node.pods.iter()).find(|other| {
                    other.shared.is_daemon && cx.cluster.top_owner(&other.shared).as_ref() == Some(&owner)
                });
            match (own_pod, cx.why_blocked(&owner)) {
                (Some(agent), _) if agent.is_ready => {}
                (Some(agent), _) if !agent.is_starting() => {
                    let reason = agent.detail.as_ref().and_then(|detail| detail.waiting.as_ref());
                    let reason = reason
                        .filter(|_| f.may_see_into(&owner.key.namespace))
                        .map(|(_, it)| text!(f, " ({})", own(&it.reason)));
                    let finding = text!(
                        f,
                        "The plugin comes from {}, whose pod on {} is not ready{}.",
                        f.owner(&owner),
                        node,
                        reason
                    );
                    let command = kubectl(&owner.key.namespace, "logs", &[&agent.name], &["--all-containers"]);
                    let logs = Advice::new(
                        Action::ReadLogs,
                        text!(f, "Read the logs of {}, the plugin's pod on {}.", f.other_pod(agent), node),
                    );
                    let logs = logs.command(command.filter(|_| f.may_see_into(&owner.key.namespace)));
                    out.finding(PLUGIN_NOT_READY, finding).remedy_after(0, logs);
                    return;
                }
                (_, Some(blocked)) => return cx.blame(out, &owner, "What brings the plugin", &blocked),
                (None, None)
                    if cx.cluster.coverage.lack(Kind::Pod, &owner.key.namespace).is_none() && pod.node.is_some() =>
                {
                    let finding = text!(
                        f,
                        "The plugin comes from {}, which has no pod on {}. Check its tolerations.",
                        f.owner(&owner),
                        node
                    );
                    out.finding(PLUGIN_NOT_ON_NODE, finding);
                    return;
                }
                _ => {}
            }
        }
        let elsewhere = others.first().filter(|_| meant.is_empty());
        out.finding(
            PLUGIN_NOT_ON_NODE,
            elsewhere.map(|set| {
                text!(f, "The plugin comes from {}, which does not select {}.", f.owner(&owner_of(set)), node)
            }),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kubelet_s_and_the_network_s_folders_mark_a_plugin() {
        for (path, plugin) in [
            ("/var/lib/kubelet/plugins/driver.longhorn.io/", Some(Plugin::Storage("driver.longhorn.io".into()))),
            ("/data/k8s/plugins/ebs.csi.aws.com", Some(Plugin::Storage("ebs.csi.aws.com".into()))),
            ("/etc/cni/net.d", Some(Plugin::Network)),
            ("/var/lib/kubelet/plugins/kubernetes.io/csi", None),
            ("/etc/fluent/plugins/audit", None),
            ("/srv/cnil-reports", None),
        ] {
            assert_eq!(plugin_at(path), plugin, "{path}");
        }
    }
}
