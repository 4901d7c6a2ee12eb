//! A remedy in the making: the pod and one node as they would be after some changes.

use super::{Change, Edit, Remedy, requests};
use crate::{
    api::Action,
    cluster::{NodeInfo, PodInfo},
    diagnosis::AnalysisContext,
    k8s::{Pod, PriorityClass, Requirement, Str, TaintPurpose},
    scheduler::{Blocker, Filters},
};

/// A remedy of more steps than this is a redesign, and nobody should paste it at night.
const MAX_CHANGES: usize = 6;
/// Without these the image would not run where the pod lands.
const PLATFORM_LABELS: [&str; 2] = ["kubernetes.io/os", "kubernetes.io/arch"];

#[derive(Clone)]
pub struct Candidate<'a> {
    pub cx: &'a AnalysisContext<'a>,
    pub node: NodeInfo,
    /// The pod as it would be recreated, once a change has touched it.
    recreated: Option<Pod>,
    changes: Vec<Change>,
}

impl<'a> Candidate<'a> {
    pub fn new(cx: &'a AnalysisContext<'a>, node: &NodeInfo) -> Self {
        Self { cx, node: node.clone(), recreated: None, changes: Vec::new() }
    }

    pub fn pod(&self) -> &Pod {
        self.recreated.as_ref().unwrap_or(self.cx.pod)
    }

    pub fn blockers(&self) -> Vec<Blocker> {
        match &self.recreated {
            Some(pod) => Filters::pre_filter(self.cx.cluster, pod).blockers_on(&self.node),
            None => self.cx.filters.blockers_on(&self.node),
        }
    }

    /// Whether the pod and the other are of one workload.
    pub fn is_sibling(&self, other: &PodInfo) -> bool {
        let (cluster, shared) = (self.cx.cluster, &other.shared);
        shared.namespace == self.pod().metadata.namespace
            && cluster.owners(&shared.namespace, &shared.labels, shared.owner.as_ref()).pop()
                == Some(cluster.workload_of(self.pod()))
    }

    pub fn edit(self, edit: Edit) -> Option<Self> {
        self.with(Change::Pod(edit))
    }

    pub fn on_new_node(mut self) -> Self {
        self.changes.push(Change::AddNode { like: (&self.node).into(), sizes: Vec::new() });
        self.node = self.node.template_node();
        self
    }

    /// `None` if the change does nothing, or the API server would refuse the result.
    pub fn with(mut self, change: Change) -> Option<Self> {
        if self.changes.len() >= MAX_CHANGES || self.changes.contains(&change) {
            return None;
        }
        let sizes = |sizes: &[super::Size]| {
            sizes.iter().map(|size| (size.resource.clone(), size.allocatable)).collect::<Vec<_>>()
        };
        match &change {
            Change::Pod(edit) => self.recreated = Some(self.recreate(self.pod().clone(), std::slice::from_ref(edit))?),
            Change::RuntimeClass { from, to, .. } => {
                // The pod already has all else that the class gives, and must not get its old selector back.
                let mut pod = self.pod().clone();
                pod.spec.runtime_class_name = Str::default();
                self.recreated = Some(self.recreate(pod, &[Edit::Reselect { from: from.clone(), to: to.clone() }])?);
            }
            Change::Shrink { pod, edits, .. } | Change::Sibling { pod, edits } => {
                let recreated = PodInfo::detached(&self.recreate(pod.to_pod(), edits)?, self.cx.cluster.version);
                self.node = self.node.without(|other| other == &**pod).with([recreated]);
            }
            Change::Evict { pod, .. } | Change::Rollout { old: pod, .. } => {
                self.node = self.node.without(|other| other == &**pod)
            }
            Change::AddNode { sizes: new, .. } => self.node = self.node.template_node().resized(&sizes(new)),
            Change::Resize { sizes: new, .. } => self.node = self.node.resized(&sizes(new)),
            Change::Uncordon { .. } => self.node = self.node.uncordoned(),
            Change::Preempt(_) => {}
        }
        self.changes.push(change);
        Some(self)
    }

    /// A changed pod is recreated, so it passes through admission again.
    fn recreate(&self, mut pod: Pod, edits: &[Edit]) -> Option<Pod> {
        let applies = edits.iter().all(|edit| edit.apply(&mut pod.spec));
        (applies && self.cx.cluster.admit(&mut pod).is_ok()).then_some(pod)
    }

    /// Clears the remaining blockers one by one, each in the least harmful way that there is for it.
    pub fn finish(mut self, action: Action) -> Option<Remedy> {
        loop {
            let blockers = self.blockers();
            if blockers.is_empty() {
                let place = self.cx.cluster.nodes.original(&self.node).into();
                return (!self.changes.is_empty()).then_some(Remedy::Replayed { action, place, changes: self.changes });
            }
            // Giving up here, if any blocker has no cure, spares preparing the filters again.
            let cures: Vec<_> = blockers.iter().map(|blocker| self.cure(blocker)).collect::<Option<_>>()?;
            let is_cut = |cure: &Change| matches!(cure, Change::Pod(Edit::Requests { .. }));
            let together = if cures.iter().all(is_cut) { cures.len() } else { 1 };
            self = cures.into_iter().take(together).try_fold(self, Self::with)?;
        }
    }

    fn cure(&self, blocker: &Blocker) -> Option<Change> {
        let pod = self.pod();
        Some(Change::Pod(match blocker {
            Blocker::Cordoned | Blocker::Taint(_, TaintPurpose::Cordon) if self.node.is_cordoned => {
                return Some(Change::Uncordon { node: self.node.name.clone() });
            }
            Blocker::Taint(taint, TaintPurpose::Deliberate) => {
                crate::diagnosis::tolerations::tolerate(&pod.spec, taint)?
            }
            Blocker::Selector(Some((wanted, _))) if may_drop(pod, wanted) => Edit::Unselect(Requirement::clone(wanted)),
            Blocker::Port { port, .. } if !pod.spec.host_network => Edit::DropHostPort(port.clone()),
            Blocker::Resource(shortage) => requests::lower(self.cx.cluster, pod, &shortage.resource, shortage.free)?,
            Blocker::Skew { key, .. } | Blocker::SpreadLabelMissing { key, .. } => {
                Edit::SoftenSpread { key: key.clone() }
            }
            Blocker::Affinity { term, key, .. } => {
                Edit::SoftenAffinity { is_anti: false, term: *term, key: key.clone() }
            }
            Blocker::AntiAffinity { term, key, .. } => {
                Edit::SoftenAffinity { is_anti: true, term: *term, key: key.clone() }
            }
            Blocker::Repelled { holder, key } if self.is_sibling(holder) => {
                let mut terms = holder.shared.spec.affinity.pod_anti_affinity.required.iter();
                let term =
                    terms.position(|term| term.topology_key == *key).filter(|_| holder.node == self.node.name)?;
                let edits = vec![Edit::SoftenAffinity { is_anti: true, term, key: key.clone() }];
                return (holder.may_be_disturbed() && holder.deletion_timestamp.is_none())
                    .then(|| Change::Sibling { pod: holder.clone(), edits });
            }
            Blocker::Repelled { holder, .. } => return super::capacity::eviction(self, holder),
            _ => return None,
        }))
    }

    /// The pod with a higher priority, if the scheduler would then evict only pods that may be disturbed.
    pub fn preempting(self, class: &PriorityClass) -> Option<Remedy> {
        let candidate = self.edit(Edit::Priority { class: class.metadata.name.clone() })?;
        let nodes = candidate.cx.results.preemptible(class.value);
        let preemption = Filters::pre_filter(candidate.cx.cluster, candidate.pod()).preemption(nodes)?;
        let place = candidate.cx.cluster.nodes.named(&preemption.node)?.into();
        let is_harmless =
            !preemption.victims.is_empty() && preemption.victims.iter().all(|victim| victim.may_be_disturbed());
        let changes = candidate.with(Change::Preempt(preemption)).filter(|_| is_harmless)?.changes;
        Some(Remedy::Replayed { action: Action::RaisePriority, place, changes })
    }
}

/// A DaemonSet's pod is of use on its own node alone.
fn may_drop(pod: &Pod, wanted: &Requirement) -> bool {
    !pod.is_daemon() && !PLATFORM_LABELS.iter().any(|label| wanted.key.ends_with(label))
}
