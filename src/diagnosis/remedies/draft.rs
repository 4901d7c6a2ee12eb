//! Completing a draft: the least harmful way to clear each blocker that would remain on one node.

use std::sync::Arc;

use super::{requests, subject::Subject};
use crate::{
    api::Action,
    cluster::{NodeInfo, PodInfo},
    diagnosis::{suggestion::Rank, tolerations::tolerate},
    k8s::{Pod, Requirement, Str, TaintPurpose},
    limits::EDITS_IN_A_REMEDY,
    scheduler::{Blocker, Filters},
    simulation::{Edit, Operation},
};

/// Without these the image would not run where the pod lands.
const PLATFORM_LABELS: [&str; 2] = ["kubernetes.io/os", "kubernetes.io/arch"];

/// A remedy before it is simulated.
#[derive(Clone, PartialEq)]
pub struct Draft {
    pub action: Action,
    pub rank: Rank,
    /// What comes before the edits of the pod's own spec.
    pub first: Vec<Operation>,
    pub edits: Vec<Edit>,
    /// A running replica whose anti-affinity keeps the pod out until it too has the edits.
    pub repelling: Option<Arc<PodInfo>>,
}

impl Draft {
    pub fn new(action: Action, rank: Rank) -> Self {
        Self { action, rank, first: Vec::new(), edits: Vec::new(), repelling: None }
    }

    pub fn with_edits(mut self, edits: impl IntoIterator<Item = Edit>) -> Self {
        self.edits.extend(edits);
        self
    }

    pub fn after(mut self, operations: impl IntoIterator<Item = Operation>) -> Self {
        self.first.extend(operations);
        self
    }

    pub fn operations(&self, subject: &Subject) -> Vec<Operation> {
        let mut operations = [self.first.clone(), subject.editing(&self.edits)].concat();
        // A StatefulSet updates no pod while another waits, so the one in the way is evicted. The waiting ones are
        // deleted before, lest they take its place with the old rule, and after, so that the scheduler tries them at once.
        if let Some(sibling) = &self.repelling
            && let Some(deletion @ Operation::DeleteWaiting(_)) = operations.last().cloned()
        {
            operations.extend([Operation::Evict { pods: vec![Arc::clone(sibling)], cordon: None }, deletion]);
        }
        operations
    }

    /// Clears the blockers on the node, all but a lack of room unless it `may_cut` requests.
    pub fn completed(mut self, subject: &Subject, node: &NodeInfo, may_cut: bool) -> Option<Self> {
        let mut node = node.clone();
        while self.edits.len() <= EDITS_IN_A_REMEDY {
            let pod = subject.edited(&self.edits)?;
            let blockers = Filters::pre_filter(&subject.cluster, &pod).blockers_on(&node);
            let is_left =
                |blocker: &&Blocker| may_cut || blocker.shortage().is_none_or(|shortage| shortage.is_not_offered());
            match blockers.iter().filter(is_left).min_by_key(|blocker| blocker.shortage().is_some()) {
                None => return Some(self),
                Some(Blocker::Cordoned | Blocker::Taint(_, TaintPurpose::Cordon)) if node.is_cordoned => {
                    self.first.push(Operation::Uncordon(node.name.clone()));
                    node = node.uncordoned();
                }
                Some(Blocker::Repelled { holder, .. })
                    if holder.node == node.name && self.replaces(subject, holder) =>
                {
                    node = node.without(|other| other == &**holder);
                    self.repelling = Some(Arc::clone(holder));
                }
                Some(blocker) => self.edits.push(edit_against(subject, &pod, blocker)?),
            }
        }
        None
    }

    /// Whether a placed pod is one of those that the edits are for, and so makes way for one that has them.
    fn replaces(&self, subject: &Subject, placed: &PodInfo) -> bool {
        let is_changed = self.edits.iter().any(|edit| edit.apply(&mut placed.shared.spec.clone()));
        is_changed && placed.may_be_disturbed() && is_sibling(subject, placed)
    }

    /// Whether it does what its action says, and not only what came with that.
    pub fn does_its_action(&self) -> bool {
        self.edits.iter().any(|edit| action_of(edit) == self.action) || !self.first.is_empty()
    }
}

pub fn is_sibling(subject: &Subject, other: &PodInfo) -> bool {
    other.shared.namespace == subject.pod.metadata.namespace
        && subject.cluster.workload_id(&other.to_pod()) == subject.workload
}

fn edit_against(subject: &Subject, pod: &Pod, blocker: &Blocker) -> Option<Edit> {
    Some(match blocker {
        Blocker::Taint(taint, TaintPurpose::Deliberate) => tolerate(&pod.spec, taint)?,
        Blocker::Selector(Some((wanted, _))) if may_drop(pod, wanted) => Edit::Unselect(Requirement::clone(wanted)),
        Blocker::Port { port, .. } if !pod.spec.host_network && !pod.is_daemon() => Edit::DropHostPort(port.clone()),
        Blocker::Resource(shortage) => requests::lower(&subject.cluster, pod, &shortage.resource, shortage.free)?,
        Blocker::Skew { key, .. } | Blocker::SpreadLabelMissing { key, .. } => {
            Edit::SoftenSpread { key: Str::clone(key) }
        }
        Blocker::Affinity { term, key, .. } => Edit::SoftenAffinity { is_anti: false, term: *term, key: key.clone() },
        Blocker::AntiAffinity { term, key, .. } => {
            Edit::SoftenAffinity { is_anti: true, term: *term, key: key.clone() }
        }
        _ => return None,
    })
}

/// A DaemonSet's pod is of use on its own node alone.
fn may_drop(pod: &Pod, wanted: &Requirement) -> bool {
    !pod.is_daemon() && !PLATFORM_LABELS.iter().any(|label| wanted.key.ends_with(label))
}

pub fn action_of(edit: &Edit) -> Action {
    match edit {
        Edit::Requests { .. } => Action::LowerRequests,
        Edit::Tolerate { .. } => Action::AddToleration,
        Edit::Reselect { .. } | Edit::Relabel { .. } | Edit::Retopologize { .. } => Action::FixSelector,
        Edit::Priority { .. } => Action::RaisePriority,
        Edit::LiftGates => Action::LiftGate,
        Edit::Scheduler(_) => Action::CheckScheduler,
        Edit::Claim { .. } => Action::FixStorage,
        Edit::Unselect(_)
        | Edit::SoftenSpread { .. }
        | Edit::HonorTaints { .. }
        | Edit::LowerMinDomains { .. }
        | Edit::SoftenAffinity { .. }
        | Edit::WidenAffinity { .. }
        | Edit::DropHostPort(_) => Action::RelaxConstraint,
    }
}
