//! A remedy in the making: the pod and one node as they would be after some changes.

use super::{Change, Edit, Remedy, requests};
use crate::{
    api::Action,
    cluster::{Placed, Site},
    diagnosis::Case,
    filters::{Blocker, Filters},
    objects::{Pod, PriorityClass, Requirement, Str, TaintPurpose},
};

/// A remedy of more steps than this is a redesign, and nobody should paste it at night.
const MAX_CHANGES: usize = 6;
/// Without these the image would not run where the pod lands.
const PLATFORM_LABELS: [&str; 2] = ["kubernetes.io/os", "kubernetes.io/arch"];

#[derive(Clone)]
pub struct Plan<'a> {
    pub case: &'a Case<'a>,
    pub site: Site,
    /// The pod as it would be made again, once a change has touched it.
    remade: Option<Pod>,
    changes: Vec<Change>,
}

impl<'a> Plan<'a> {
    pub fn new(case: &'a Case<'a>, site: &Site) -> Self {
        Self { case, site: site.clone(), remade: None, changes: Vec::new() }
    }

    pub fn pod(&self) -> &Pod {
        self.remade.as_ref().unwrap_or(self.case.pod)
    }

    pub fn blockers(&self) -> Vec<Blocker> {
        match &self.remade {
            Some(pod) => Filters::prepare(self.case.cluster, pod).blockers_on(&self.site),
            None => self.case.filters.blockers_on(&self.site),
        }
    }

    /// Whether the pod and the other are of one workload.
    pub fn is_sibling(&self, other: &Placed) -> bool {
        let (cluster, profile) = (self.case.cluster, &other.profile);
        profile.namespace == self.pod().metadata.namespace
            && cluster.owners(&profile.namespace, &profile.labels, profile.owner.as_ref()).pop()
                == Some(cluster.workload_of(self.pod()))
    }

    pub fn edit(self, edit: Edit) -> Option<Self> {
        self.with(Change::Pod(edit))
    }

    pub fn on_new_node(mut self) -> Self {
        self.changes.push(Change::AddNode { like: (&self.site).into(), sizes: Vec::new() });
        self.site = self.site.twin();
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
            Change::Pod(edit) => self.remade = Some(self.remake(self.pod().clone(), std::slice::from_ref(edit))?),
            Change::RuntimeClass { from, to, .. } => {
                // The pod already has all else that the class gives, and must not get its old selector back.
                let mut pod = self.pod().clone();
                pod.spec.runtime_class_name = Str::default();
                self.remade = Some(self.remake(pod, &[Edit::Reselect { from: from.clone(), to: to.clone() }])?);
            }
            Change::Shrink { pod, edits, .. } | Change::Sibling { pod, edits } => {
                let remade = Placed::detached(&self.remake(pod.to_pod(), edits)?, self.case.cluster.version);
                self.site = self.site.without(|other| other == &**pod).with([remade]);
            }
            Change::Evict { pod, .. } | Change::Rollout { old: pod, .. } => {
                self.site = self.site.without(|other| other == &**pod)
            }
            Change::AddNode { sizes: new, .. } => self.site = self.site.twin().resized(&sizes(new)),
            Change::Resize { sizes: new, .. } => self.site = self.site.resized(&sizes(new)),
            Change::Uncordon { .. } => self.site = self.site.uncordoned(),
            Change::Preempt(_) => {}
        }
        self.changes.push(change);
        Some(self)
    }

    /// A changed pod is made again, so it passes through admission again.
    fn remake(&self, mut pod: Pod, edits: &[Edit]) -> Option<Pod> {
        let applies = edits.iter().all(|edit| edit.apply(&mut pod.spec));
        (applies && self.case.cluster.admit(&mut pod).is_ok()).then_some(pod)
    }

    /// Clears the remaining blockers one by one, each in the least harmful way that there is for it.
    pub fn finish(mut self, action: Action) -> Option<Remedy> {
        loop {
            let blockers = self.blockers();
            if blockers.is_empty() {
                let place = self.case.cluster.sites.original(&self.site).into();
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
            Blocker::Cordoned | Blocker::Taint(_, TaintPurpose::Cordon) if self.site.is_cordoned => {
                return Some(Change::Uncordon { node: self.site.name.clone() });
            }
            Blocker::Taint(taint, TaintPurpose::Deliberate) => Edit::tolerate(&pod.spec, taint)?,
            Blocker::Selector(Some((wanted, _))) if may_drop(pod, wanted) => Edit::Unselect(Requirement::clone(wanted)),
            Blocker::Port { port, .. } if !pod.spec.host_network => Edit::DropHostPort(port.clone()),
            Blocker::Resource(shortage) => requests::lower(self.case.cluster, pod, &shortage.resource, shortage.free)?,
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
                let mut terms = holder.profile.spec.affinity.pod_anti_affinity.required.iter();
                let term =
                    terms.position(|term| term.topology_key == *key).filter(|_| holder.node == self.site.name)?;
                let edits = vec![Edit::SoftenAffinity { is_anti: true, term, key: key.clone() }];
                return (holder.may_be_disturbed() && holder.leaves.is_none())
                    .then(|| Change::Sibling { pod: holder.clone(), edits });
            }
            Blocker::Repelled { holder, .. } => return super::capacity::eviction(self, holder),
            _ => return None,
        }))
    }

    /// The pod with a higher priority, if the scheduler would then evict only pods that may be disturbed.
    pub fn preempting(self, class: &PriorityClass) -> Option<Remedy> {
        let plan = self.edit(Edit::Priority { class: class.metadata.name.clone() })?;
        let sites = plan.case.survey.preemptible(class.value);
        let preemption = Filters::prepare(plan.case.cluster, plan.pod()).preemption(sites)?;
        let place = plan.case.cluster.sites.named(&preemption.node)?.into();
        let is_harmless =
            !preemption.victims.is_empty() && preemption.victims.iter().all(|victim| victim.may_be_disturbed());
        let changes = plan.with(Change::Preempt(preemption)).filter(|_| is_harmless)?.changes;
        Some(Remedy::Replayed { action: Action::RaisePriority, place, changes })
    }
}

/// A DaemonSet's pod is of use on its own node alone.
fn may_drop(pod: &Pod, wanted: &Requirement) -> bool {
    !pod.is_daemon() && !PLATFORM_LABELS.iter().any(|label| wanted.key.ends_with(label))
}
