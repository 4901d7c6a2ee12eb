//! The DaemonSets that bring storage drivers and network plugins to a node. One and all that wait for it are one incident.

use crate::{
    api::{Action, Outlook},
    cluster::{Agent, AgentState, NodePlugin, PodInfo},
    findings::{Advice, Code},
    k8s::{Kind, Workload},
    text::{public, text},
    workloads::{Context, Incident, IncidentKind, Recorder, WorkloadRule, commands::kubectl},
};

pub const PLUGIN_INCIDENT: WorkloadRule = WorkloadRule { codes: &[], detect };

pub const PLUGIN_NOT_READY: Code =
    Code { name: "PluginNotReady", meaning: "The pod that brings the storage driver or network plugin is not ready" };
pub const PLUGIN_NOT_ON_NODE: Code =
    Code { name: "PluginNotOnNode", meaning: "The DaemonSet that brings the plugin has no pod on the node" };

/// The incident that a plugin's own DaemonSet is part of, when it lacks its pods.
fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    if cx.is(Kind::DaemonSet)
        && out.found.incident.is_none()
        && let Some(plugin) = cx.workload().and_then(NodePlugin::of)
    {
        out.incident(plugin.incident(cx));
    }
}

pub fn is_node_plugin(workload: &Workload) -> bool {
    NodePlugin::of(workload).is_some()
}

impl NodePlugin {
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
    pub(in crate::workloads) fn trace(&self, cx: &Context<'_>, pod: &PodInfo, out: &mut Recorder<'_>) {
        let f = &cx.f;
        out.incident(self.incident(cx));
        let node = cx.cluster.nodes.named(&pod.node);
        let Some(agent) = node.and_then(|node| Agent::of_plugin(cx.cluster, node, self)) else { return };
        let (node, namespace) = (f.that_node(&pod.node), &agent.owner.key.namespace);
        let finding = text!(f, "The plugin comes from {}, which {}.", f.owner(&agent.owner), f.agent_state(&agent));
        match (&agent.state, cx.why_blocked(&agent.owner)) {
            (AgentState::Running, _) => {}
            (AgentState::Failing(pod), _) if !pod.is_starting() => {
                let command = kubectl(namespace, "logs", &[&pod.name], &["--all-containers"]);
                let logs = text!(f, "Read the logs of {}, the plugin's pod on {}.", f.other_pod(pod), node);
                let logs = Advice::new(Action::ReadLogs, logs).command(command.filter(|_| f.may_see_into(namespace)));
                out.finding(PLUGIN_NOT_READY, finding).remedy_after(0, logs);
            }
            (AgentState::Untolerated(_) | AgentState::Unselected(_), _) => {
                let advice = Advice::new(Action::FixManifest, f.agent_advice(&agent));
                out.finding(PLUGIN_NOT_ON_NODE, finding).remedy_after(0, advice);
            }
            (_, Some(blocked)) => cx.blame(out, &agent.owner, "What brings the plugin", &blocked),
            (AgentState::Failing(_), None) => {
                out.found.remedies.clear();
                out.also("The plugin's own pod there is still starting.")
                    .outlook(Outlook::Resolving)
                    .recommend(Action::Wait, text!(f, "Wait for the plugin to start on {}.", node));
            }
            (AgentState::Absent, None) if cx.cluster.coverage.lack(Kind::Pod, namespace).is_none() => {
                out.finding(PLUGIN_NOT_ON_NODE, finding);
            }
            _ => {}
        }
    }
}
