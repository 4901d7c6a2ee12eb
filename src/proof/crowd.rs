//! Waiting pods that are left out of a remedy's simulation, because there are too many kinds of them.
//!
//! Those that can use none of the room that a remedy makes do not matter. For the others, new nodes are counted by the
//! bound alone, so that the work for one workload stays small however many wait.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    Proof,
    covering::{Contest, Host, Rival},
    room::{exclude_each_other, topology_keys},
};
use crate::{
    cluster::{Cluster, NodeInfo, requests_of},
    k8s::{Kind, Pod, TaintPurpose},
    limits::MAX_NEW_NODES,
    scheduler::Steps,
    simulation::{Machine, Operation, claims_of, template_owner},
};

/// One pod of each kind, with how many such may come.
#[derive(Default)]
pub struct Crowd(Vec<(Arc<Pod>, usize)>);

impl Crowd {
    /// The waiting pods for which `is_left_out` holds.
    pub fn of(cluster: &Cluster, is_left_out: impl Fn(&Pod) -> bool) -> Self {
        let mut kinds = Vec::new();
        for (class, _) in cluster.waiting.groups() {
            let pods = cluster.waiting.alike(class).filter(|pod| is_left_out(pod));
            for (_, mut replicas) in &pods.chunk_by(|pod| pod.metadata.controller()) {
                let Some(first) = replicas.next() else { continue };
                kinds.push((Arc::clone(first), 1 + replicas.count() + yet_to_be_made(cluster, first)));
            }
        }
        Self(kinds)
    }

    /// Whether one of them could take room that the operations make or free.
    pub fn contends(&self, cluster: &Cluster, operations: &[Operation], proof: &Proof) -> bool {
        let is_wanted = |node: &NodeInfo| self.0.iter().any(|(pod, _)| is_meant_for(pod, node));
        let mut freed = proof.displaced.iter().filter_map(|gone| cluster.nodes.named(&gone.pod.node));
        let makes_room = |operation: &Operation| match operation {
            Operation::AddNodes { like, .. } => is_wanted(&like.template_node()),
            Operation::ResizeNode { node, .. } => is_wanted(node),
            Operation::Uncordon(name) => cluster.nodes.named(name).is_some_and(is_wanted),
            _ => false,
        };
        freed.any(is_wanted) || operations.iter().any(makes_room)
    }

    /// So many more of the same new nodes that `pods` like `pod` have room, whoever comes first. `None` if the
    /// operations do anything else, or the pod's rules look beyond its node.
    pub fn with_room(
        &self,
        cluster: &Cluster,
        pod: &Pod,
        pods: usize,
        operations: &[Operation],
    ) -> Option<Vec<Operation>> {
        let added = operations.iter().map(|operation| match operation {
            Operation::AddNodes { like, count, sizes } => {
                Some((Machine { like: Arc::clone(like), sizes: sizes.clone() }, *count))
            }
            _ => None,
        });
        let added = &added.collect::<Option<Vec<_>>>().filter(|_| needs_only_room(pod))?;
        let mut contest = self.contest(cluster, pod, pods, added)?;

        // The further nodes go to each kind in turn.
        let counts = |more: usize| {
            added
                .iter()
                .enumerate()
                .map(move |(turn, (_, count))| count + (more + added.len() - 1 - turn) / added.len())
        };
        let (mut least, mut most) = (0, MAX_NEW_NODES);
        while least < most {
            let middle = least.midpoint(most);
            contest.hosts.iter_mut().zip(counts(middle)).for_each(|(host, count)| host.nodes = count);
            if contest.may_be_lost(&Steps::new(usize::MAX)) { least = middle + 1 } else { most = middle }
        }
        let operations = added.iter().zip(counts(least)).map(|((machine, _), count)| machine.added(count));
        (least < MAX_NEW_NODES).then(|| operations.collect())
    }

    fn contest(&self, cluster: &Cluster, pod: &Pod, pods: usize, added: &[(Machine, usize)]) -> Option<Contest> {
        let (nodes, requests) =
            (added.iter().map(|(machine, _)| machine.template()).collect_vec(), requests_of(&pod.spec));
        let resources = requests.iter().map(|(resource, _)| resource).collect_vec();
        let others = self.0.iter().filter(|(other, _)| nodes.iter().any(|node| is_meant_for(other, node)));
        let all = [(pod, pods.saturating_sub(1))]
            .into_iter()
            .chain(others.map(|(other, pods)| (&**other, *pods)))
            .collect_vec();

        let mut rivals = Vec::new();
        for (other, pods) in &all {
            let (asked, excludes) = (requests_of(&other.spec), exclude_each_other(cluster, pod, other));
            if excludes && !topology_keys(other).is_empty() {
                return None;
            }
            rivals.push(Rival::new(resources.iter().map(|resource| asked.get(resource)).collect(), *pods, excludes));
        }
        let host = |node: &NodeInfo| Host {
            free: resources.iter().map(|resource| node.free(resource)).collect(),
            nodes: 0,
            takes: all.iter().map(|(other, _)| is_meant_for(other, node)).collect(),
        };
        let requests = resources.iter().map(|resource| requests.get(resource)).collect();
        Some(Contest { requests, rivals, hosts: nodes.iter().map(host).collect() }.with_few_shapes())
    }
}

/// By its selector and its tolerations, however full the node is.
pub fn is_meant_for(pod: &Pod, node: &NodeInfo) -> bool {
    let mut deliberate = node.taints.iter().filter(|(_, purpose)| *purpose == TaintPurpose::Deliberate);
    pod.spec.selects(node.labels(), &node.name) && deliberate.all(|(taint, _)| pod.spec.tolerates(taint))
}

fn needs_only_room(pod: &Pod) -> bool {
    let spec = &pod.spec;
    topology_keys(pod).is_empty()
        && spec.affinity.pod_affinity.required.is_empty()
        && spec.topology_spread_constraints.iter().all(|rule| !rule.is_required())
        && spec.resource_claims.is_empty()
        && claims_of(pod).is_empty()
}

/// A StatefulSet or a rollout makes its next pods once this one is ready.
fn yet_to_be_made(cluster: &Cluster, pod: &Pod) -> usize {
    let owner =
        template_owner(cluster, pod).filter(|it| matches!(it.known_kind(), Some(Kind::Deployment | Kind::StatefulSet)));
    let Some(workload) = owner.and_then(|owner| cluster.workload(&owner)).filter(|it| it.status.replicas > 0) else {
        return 0;
    };
    workload.wanted_pods().saturating_sub(workload.status.updated_replicas) as usize
}
