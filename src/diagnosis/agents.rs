//! The DaemonSet or controller that should give a node its label, resource, driver or readiness, and why it does not.

use std::sync::Arc;

use itertools::Itertools;

use crate::{
    cluster::{Access, Cluster, NodeInfo, Owner, PodInfo, platforms},
    k8s::{Kind, OwnerReference, Pod, PodSpec, Requirement, Taint, Workload},
    scheduler::NodeAffinity,
    text::{Formatter, Text, public, text},
};

/// The DaemonSet controller adds these tolerations. Only hostNetwork pods get the last, but no other pod should have it.
const ALWAYS_TOLERATED: [&str; 5] =
    ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable", "network-unavailable"];
const CONTROLLERS: [Kind; 3] = [Kind::DaemonSet, Kind::Deployment, Kind::StatefulSet];

pub struct Agent<'a> {
    owner: Owner,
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

/// Whether the workload's name or one of its images holds the word.
pub fn mentions(workload: &Workload, word: &str) -> bool {
    let mut containers = workload.template().into_iter().flat_map(|template| &template.spec.containers);
    workload.metadata.name.contains(word) || containers.any(|container| container.image.contains(word))
}

/// Whether a DaemonSet that is not in the model does not exist. Files that hold one's pods have merely left them out.
pub fn are_daemon_sets_known(cluster: &Cluster) -> bool {
    let mut replicas = cluster.placed.namespaces().flat_map(|namespace| cluster.placed.replicas_in(namespace));
    match cluster.coverage.of(Kind::DaemonSet) {
        Access::Whole => true,
        Access::NotInFile => {
            !replicas.any(|(shared, _)| shared.owner.as_ref().is_some_and(|owner| owner.kind == "DaemonSet"))
        }
        _ => false,
    }
}

impl<'a> Agent<'a> {
    /// Of the wanted DaemonSets, the one that mentions most of the words. Where several do, as for the nodes of two
    /// systems, the one that gets furthest on the node.
    pub fn on_node(
        cluster: &'a Cluster,
        node: &'a NodeInfo,
        words: &[&str],
        wanted: impl Fn(&Workload) -> bool,
    ) -> Option<Self> {
        let sets = best(cluster.workloads_of_kind(Kind::DaemonSet).filter(|set| wanted(set)), words, |set| set);
        let agents = sets.into_iter().map(|set| Self::of_daemon_set(cluster, set, node));
        agents.min_by_key(|agent| match agent.state {
            AgentState::Failing(_) | AgentState::Unscheduled => 0,
            AgentState::Untolerated(_) => 1,
            AgentState::Running => 2,
            AgentState::Absent => 3,
            AgentState::Unselected(_) => 4,
        })
    }

    /// A DaemonSet that runs on a healthy sibling, and fails or waits on this node.
    pub fn missing_beside(cluster: &'a Cluster, node: &'a NodeInfo, sibling: &'a NodeInfo) -> Option<Self> {
        let runs_there =
            |set: &&Workload| matches!(Self::of_daemon_set(cluster, set, sibling).state, AgentState::Running);
        let here = cluster
            .workloads_of_kind(Kind::DaemonSet)
            .filter(runs_there)
            .map(|set| Self::of_daemon_set(cluster, set, node));
        here.filter(Self::is_broken).exactly_one().ok()
    }

    /// Of the controllers that mention most of the words, one that has no working pod anywhere.
    pub fn broken_controller(cluster: &'a Cluster, words: &[&str], wanted: impl Fn(&Workload) -> bool) -> Option<Self> {
        let controllers =
            CONTROLLERS.into_iter().flat_map(|kind| cluster.workloads_of_kind(kind).map(move |each| (kind, each)));
        best(controllers.filter(|(_, each)| wanted(each)), words, |(_, each)| each).into_iter().find_map(
            |(kind, workload)| {
                let owner = Owner::of_kind(kind, workload.metadata.key());
                let replicas = cluster.placed.replicas_in(&owner.key.namespace);
                let pods = replicas
                    .filter(|(shared, _)| cluster.top_owner(shared).as_ref() == Some(&owner))
                    .flat_map(|(_, pods)| pods);
                let state = match pods.min_by_key(|pod| (is_failing(pod), &pod.name)) {
                    Some(pod) => AgentState::Failing(Some(pod).filter(|pod| is_failing(pod))?),
                    None if cluster
                        .waiting
                        .within(&owner.key.namespace)
                        .any(|pod| cluster.workload_of(pod) == owner) =>
                    {
                        AgentState::Unscheduled
                    }
                    None => (kind != Kind::DaemonSet && workload.wanted_pods() == 0).then_some(AgentState::Absent)?,
                };
                Some(Self { owner, state })
            },
        )
    }

    fn of_daemon_set(cluster: &'a Cluster, set: &Workload, node: &'a NodeInfo) -> Self {
        let (meta, owner) = (&set.metadata, Owner::of_kind(Kind::DaemonSet, set.metadata.key()));
        let is_its = |reference: Option<&OwnerReference>| {
            reference.is_some_and(|each| each.kind == "DaemonSet" && each.name == meta.name)
        };
        let placed =
            node.pods.iter().find(|pod| pod.shared.namespace == meta.namespace && is_its(pod.shared.owner.as_ref()));
        let waits_here = |pod: &Arc<Pod>| {
            let terms =
                pod.spec.affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
            is_its(pod.metadata.controller())
                && terms.flat_map(|term| &term.match_fields).all(|field| field.values.contains(&node.name))
        };
        let state = match placed {
            Some(pod) if is_failing(pod) => AgentState::Failing(pod),
            Some(_) => AgentState::Running,
            None if cluster.waiting.within(&meta.namespace).any(waits_here) => AgentState::Unscheduled,
            None => set.template().and_then(|template| kept_off(&template.spec, node)).unwrap_or(AgentState::Absent),
        };
        Self { owner, state }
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

    pub fn name(&self, f: &Formatter<'_>) -> Text {
        f.owner(&self.owner)
    }

    /// A clause that follows its name.
    pub fn plight(&self, f: &Formatter<'_>) -> Text {
        match &self.state {
            AgentState::Running => "runs".into(),
            AgentState::Failing(pod) => {
                let waiting = pod.detail.as_ref().and_then(|detail| detail.waiting.as_ref());
                text!(f, "is not running{}", waiting.map(|(_, why)| text!(f, " ({})", public(&why.reason))))
            }
            AgentState::Unscheduled => "is itself unscheduled".into(),
            AgentState::Untolerated(taint) => text!(f, "does not tolerate {}", f.taint(taint)),
            AgentState::Unselected(wanted) if f.may_name_requirement(wanted) => {
                text!(f, "runs only on nodes with {}", f.requirement(wanted))
            }
            AgentState::Unselected(_) => "does not select the node".into(),
            AgentState::Absent => "has no pod".into(),
        }
    }

    pub fn cure(&self, f: &Formatter<'_>) -> Text {
        let name = self.name(f);
        match &self.state {
            _ if !f.may_see_into(&self.owner.key.namespace) => {
                "Ask the cluster's operator to get the add-on that the finding describes running.".into()
            }
            AgentState::Running => text!(f, "Read the log of {}.", name),
            AgentState::Failing(pod) => {
                text!(f, "Get {} running: read the events and the log of {}.", name, f.other_pod(pod))
            }
            AgentState::Unscheduled => text!(f, "Get {} scheduled first. Its own diagnosis says how.", name),
            AgentState::Untolerated(taint) => text!(f, "Give {} a toleration for {}.", name, f.taint(taint)),
            AgentState::Unselected(wanted) => {
                text!(f, "Give the node {}, or correct the selector of {}.", f.requirement(wanted), name)
            }
            AgentState::Absent => text!(f, "Find out from the spec and the events of {} why it has no pod.", name),
        }
    }
}

fn is_failing(pod: &PodInfo) -> bool {
    !pod.is_ready
}

/// Those that mention most of the words, and at least one.
fn best<'w, T>(candidates: impl Iterator<Item = T>, words: &[&str], workload: impl Fn(&T) -> &&'w Workload) -> Vec<T> {
    let scored = candidates.map(|each| (words.iter().filter(|word| mentions(workload(&each), word)).count(), each));
    scored
        .filter(|(score, _)| *score > 0)
        .max_set_by_key(|(score, _)| *score)
        .into_iter()
        .map(|(_, each)| each)
        .collect()
}

fn kept_off<'a>(spec: &PodSpec, node: &'a NodeInfo) -> Option<AgentState<'a>> {
    let alternatives = NodeAffinity::pre_filter(spec).alternatives();
    let unmet: Option<Vec<_>> =
        alternatives.iter().map(|all| all.iter().find(|wanted| !NodeAffinity::meets(node, wanted))).collect();
    if let Some(wanted) = unmet.and_then(|each| each.first().copied()) {
        return Some(AgentState::Unselected(Requirement::clone(wanted)));
    }
    let is_waived = |taint: &Taint| match taint.key.strip_prefix("node.kubernetes.io/") {
        Some(name) => ALWAYS_TOLERATED.contains(&name) || taint.effect == "NoExecute",
        None => false,
    };
    let mut taints = node.taints.iter().map(|(taint, _)| taint);
    taints.find(|taint| !is_waived(taint) && !spec.tolerates(taint)).map(AgentState::Untolerated)
}
