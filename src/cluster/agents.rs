//! The DaemonSet or controller that should give a node its label, resource, driver or readiness, and why it does not.

use std::sync::Arc;

use itertools::Itertools;

use super::{Access, Cluster, NodeInfo, Owner, PodInfo, platforms};
use crate::k8s::{Kind, OwnerReference, Pod, PodSpec, Requirement, Str, Taint, Workload};

pub struct Agent<'a> {
    pub owner: Owner,
    pub state: AgentState<'a>,
}

pub enum AgentState<'a> {
    Running,
    Failing(&'a PodInfo),
    Unscheduled,
    Untolerated(&'a Taint),
    /// The node lacks what it selects.
    Unselected(Requirement),
    /// Nothing that podfit can see keeps its pod away.
    Absent,
}

/// What a DaemonSet brings to each node, and other pods cannot start without.
#[derive(Debug, PartialEq)]
pub enum NodePlugin {
    Network,
    /// With the name of its CSI driver.
    Storage(Str),
}

impl NodePlugin {
    /// A plugin is known by where it puts its socket or its configuration on the node.
    pub fn of(set: &Workload) -> Option<Self> {
        let paths = set.template()?.spec.volumes.iter().filter_map(|volume| volume.host_path.as_ref());
        paths.map(|host| host.path.as_str()).find_map(Self::at)
    }

    /// Log shippers and the like have a folder of plugins too. The kubelet's own folder can have any name.
    fn at(path: &str) -> Option<Self> {
        let Some((above, below)) = path.split_once("/plugins/") else {
            return path.split('/').any(|folder| folder == "cni").then_some(Self::Network);
        };
        let name = below.split('/').next().filter(|name| !name.is_empty() && *name != "kubernetes.io")?;
        (above.contains("kubelet") || name.contains("csi")).then(|| Self::Storage(name.into()))
    }
}

impl Workload {
    /// Whether its name or one of its images holds the word.
    pub fn mentions(&self, word: &str) -> bool {
        let mut containers = self.template().into_iter().flat_map(|template| &template.spec.containers);
        self.metadata.name.contains(word) || containers.any(|container| container.image.contains(word))
    }
}

impl Cluster {
    /// Whether a DaemonSet that is not in the model does not exist. Files that hold one's pods have merely left it out.
    pub fn are_daemon_sets_known(&self) -> bool {
        let replicas = self.placed.namespaces().flat_map(|namespace| self.placed.replicas_in(namespace));
        let mut owners = replicas.filter_map(|(shared, _)| shared.owner.as_ref());
        match self.coverage.of(Kind::DaemonSet) {
            Access::Whole => true,
            Access::NotInFile => owners.all(|owner| owner.kind != "DaemonSet"),
            _ => false,
        }
    }
}

impl<'a> Agent<'a> {
    /// The DaemonSet that brings the plugin: by its folders on the node, or else by its name.
    pub fn of_plugin(cluster: &'a Cluster, node: &'a NodeInfo, plugin: &NodePlugin) -> Option<Self> {
        let sets =
            cluster.workloads_of_kind(Kind::DaemonSet).filter(|set| NodePlugin::of(set).as_ref() == Some(plugin));
        Self::most_telling(cluster, node, sets).or_else(|| match plugin {
            NodePlugin::Network => Self::on_node(cluster, node, platforms::NETWORK_PLUGINS, |_| true),
            NodePlugin::Storage(driver) => {
                Self::on_node(cluster, node, &platforms::vendor_words(driver), |set| set.mentions("csi"))
            }
        })
    }

    /// Of the wanted DaemonSets, the one that mentions most of the words.
    pub fn on_node(
        cluster: &'a Cluster,
        node: &'a NodeInfo,
        words: &[&str],
        wanted: impl Fn(&Workload) -> bool,
    ) -> Option<Self> {
        let sets = mentioning_most(cluster, &[Kind::DaemonSet], words, wanted);
        Self::most_telling(cluster, node, sets.into_iter().map(|(_, set)| set))
    }

    /// The one DaemonSet that runs on a healthy sibling, and fails or waits on this node.
    pub fn missing_beside(cluster: &'a Cluster, node: &'a NodeInfo, sibling: &'a NodeInfo) -> Option<Self> {
        let sets = cluster.workloads_of_kind(Kind::DaemonSet);
        let running_there = sets.filter(|set| Self::of_daemon_set(cluster, set, sibling).is_running());
        running_there.map(|set| Self::of_daemon_set(cluster, set, node)).filter(Self::is_broken).exactly_one().ok()
    }

    /// The wanted workloads that mention most of the words. One is running if it has a working pod anywhere.
    pub fn controllers(cluster: &'a Cluster, words: &[&str], wanted: impl Fn(&Workload) -> bool) -> Vec<Self> {
        let found = mentioning_most(cluster, &[Kind::DaemonSet, Kind::Deployment, Kind::StatefulSet], words, wanted);
        found.into_iter().filter_map(|(kind, workload)| Self::of_controller(cluster, kind, workload)).collect()
    }

    /// A workload whose pod fails or waits for a node, in a namespace that is named after one of the words.
    pub fn failing_in(cluster: &'a Cluster, words: &[&str]) -> Option<Self> {
        let is_named =
            |namespace: &Str| words.iter().any(|word| format!("-{namespace}-").contains(&format!("-{word}-")));
        let namespaces = cluster.placed.namespaces().filter(|namespace| is_named(namespace));
        let placed = namespaces.flat_map(|namespace| cluster.placed.replicas_in(namespace)).flat_map(|(_, pods)| pods);
        let stuck = placed.filter(|pod| has_waiting_container(pod));
        if let Some(pod) = stuck.min_by_key(|pod| pod.key()) {
            return Some(Self { owner: cluster.workload_of(&pod.to_pod()), state: AgentState::Failing(pod) });
        }
        // One that has claims may only wait for the same storage.
        let has_claims = |pod: &Pod| pod.spec.volumes.iter().any(|volume| volume.affects_scheduling());
        let waiting = cluster.waiting.values().find(|pod| is_named(&pod.metadata.namespace) && !has_claims(pod))?;
        Some(Self { owner: cluster.workload_of(waiting), state: AgentState::Unscheduled })
    }

    /// `None` if its pods were not read.
    fn of_controller(cluster: &'a Cluster, kind: Kind, workload: &Workload) -> Option<Self> {
        let (namespace, owner) = (&workload.metadata.namespace, Owner::of_kind(kind, workload.metadata.key()));
        let replicas = cluster.placed.replicas_in(namespace);
        let own = replicas.filter(|(shared, _)| cluster.top_owner(shared).as_ref() == Some(&owner));
        let healthiest = own.flat_map(|(_, pods)| pods).min_by_key(|pod| (is_failing(pod), &pod.name));
        let waits = || cluster.waiting.within(namespace).any(|pod| cluster.workload_of(pod) == owner);
        let state = match healthiest {
            Some(pod) => AgentState::of_pod(pod),
            None if waits() => AgentState::Unscheduled,
            None if kind != Kind::DaemonSet && workload.wanted_pods() == 0 => AgentState::Absent,
            None => return None,
        };
        Some(Self { owner, state })
    }

    /// Where several may be the agent, as for the nodes of two systems: the one that gets furthest on the node.
    fn most_telling<'w>(
        cluster: &'a Cluster,
        node: &'a NodeInfo,
        sets: impl Iterator<Item = &'w Workload>,
    ) -> Option<Self> {
        sets.map(|set| Self::of_daemon_set(cluster, set, node)).min_by_key(|agent| match agent.state {
            AgentState::Failing(_) | AgentState::Unscheduled => 0,
            AgentState::Untolerated(_) => 1,
            AgentState::Running => 2,
            AgentState::Absent => 3,
            AgentState::Unselected(_) => 4,
        })
    }

    fn of_daemon_set(cluster: &'a Cluster, set: &Workload, node: &'a NodeInfo) -> Self {
        let meta = &set.metadata;
        let is_its = |reference: Option<&OwnerReference>| {
            reference.is_some_and(|each| each.kind == "DaemonSet" && each.name == meta.name)
        };
        let placed =
            node.pods.iter().find(|pod| pod.shared.namespace == meta.namespace && is_its(pod.shared.owner.as_ref()));
        let waits_here = |pod: &Arc<Pod>| is_its(pod.metadata.controller()) && node.is_selected_by(&pod.spec);
        let state = match placed {
            Some(pod) => AgentState::of_pod(pod),
            None if cluster.waiting.within(&meta.namespace).any(waits_here) => AgentState::Unscheduled,
            None => set.template().and_then(|template| kept_off(&template.spec, node)).unwrap_or(AgentState::Absent),
        };
        Self { owner: Owner::of_kind(Kind::DaemonSet, meta.key()), state }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, AgentState::Running)
    }

    /// Whether it is meant for the node, and does not run there.
    pub fn is_broken(&self) -> bool {
        matches!(self.state, AgentState::Failing(_) | AgentState::Unscheduled | AgentState::Untolerated(_))
    }

    /// If it only lacks a label that another agent should set, and that one is broken: that one.
    pub fn labeller(&self, cluster: &'a Cluster, node: &'a NodeInfo) -> Option<Self> {
        let AgentState::Unselected(wanted) = &self.state else { return None };
        Self::on_node(cluster, node, platforms::agent_of(&wanted.key)?, |_| true).filter(Self::is_broken)
    }
}

impl<'a> AgentState<'a> {
    fn of_pod(pod: &'a PodInfo) -> Self {
        if is_failing(pod) { Self::Failing(pod) } else { Self::Running }
    }
}

fn is_failing(pod: &PodInfo) -> bool {
    !pod.is_ready || has_waiting_container(pod)
}

fn has_waiting_container(pod: &PodInfo) -> bool {
    pod.detail.as_ref().is_some_and(|detail| detail.waiting.is_some())
}

/// The wanted workloads that mention most of the words, and at least one.
fn mentioning_most<'a>(
    cluster: &'a Cluster,
    kinds: &[Kind],
    words: &[&str],
    wanted: impl Fn(&Workload) -> bool,
) -> Vec<(Kind, &'a Workload)> {
    let score = |workload: &Workload| words.iter().filter(|word| workload.mentions(word)).count();
    let all = kinds.iter().flat_map(|kind| cluster.workloads_of_kind(*kind).map(|workload| (*kind, workload)));
    all.filter(|(_, workload)| score(workload) > 0 && wanted(workload)).max_set_by_key(|(_, workload)| score(workload))
}

fn kept_off<'a>(template: &PodSpec, node: &'a NodeInfo) -> Option<AgentState<'a>> {
    if node.is_selected_by(template) {
        return node.taints_against_daemon(template).next().map(AgentState::Untolerated);
    }
    let selector = template.node_selector.iter().map(|(key, value)| Requirement::equals(key, value));
    let terms = template.affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let mut requirements = selector.chain(terms.flat_map(|term| term.match_expressions.clone()));
    requirements.find(|wanted| !wanted.matches(node.labels())).map(AgentState::Unselected)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kubelet_s_and_the_network_s_folders_mark_a_plugin() {
        for (path, plugin) in [
            ("/var/lib/kubelet/plugins/driver.longhorn.io/", Some(NodePlugin::Storage("driver.longhorn.io".into()))),
            ("/data/k8s/plugins/ebs.csi.aws.com", Some(NodePlugin::Storage("ebs.csi.aws.com".into()))),
            ("/etc/cni/net.d", Some(NodePlugin::Network)),
            ("/var/lib/kubelet/plugins/kubernetes.io/csi", None),
            ("/etc/fluent/plugins/audit", None),
            ("/srv/cnil-reports", None),
        ] {
            assert_eq!(NodePlugin::at(path), plugin, "{path}");
        }
    }
}
