//! When a deploy has worked, and when it will not. Pure: the caller says how much time has passed.

mod rollout;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, time::Duration};

pub use self::rollout::{Phase, Rollout};
use crate::{
    api::{Outlook, WorkloadDiagnosis, WorkloadStatus},
    cluster::Owner,
    explainer::Selection,
    k8s::{Key, Kind, Str},
    limits::STEADY_READINESS,
    workloads::Overview,
};

const KINDS_THAT_ROLL_OUT: [Kind; 3] = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet];

/// The kinds whose objects are followed to their end. `None` if the named one does not tell when that is.
pub fn followed_kinds(selection: &Selection) -> Option<Vec<Kind>> {
    let Some(subject) = &selection.subject else { return Some(KINDS_THAT_ROLL_OUT.into()) };
    let kind = subject.known_kind().filter(|kind| KINDS_THAT_ROLL_OUT.contains(kind) || *kind == Kind::Job)?;
    Some(vec![kind])
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub key: Key,
    pub kind: Str,
}

/// A workload that is waited for.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// `None` for one of another kind, which is waited for only while it lacks pods.
    pub rollout: Option<Rollout>,
    pub diagnosis: Option<WorkloadStatus>,
    pub is_done: bool,
    pub has_failed: bool,
    /// Since when it has been rolled out, with no change in its pods.
    steady_since: Option<Duration>,
    /// Since when it has needed a change, and has got no further.
    stuck_since: Option<Duration>,
    /// The generation, and the most new pods that were ready in it.
    furthest: (i64, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Done,
    Failed,
    TimedOut,
}

pub struct Wait {
    settle: Duration,
    pub workloads: BTreeMap<Name, Progress>,
}

impl Wait {
    pub fn new(settle: Duration) -> Self {
        Self { settle, workloads: BTreeMap::new() }
    }

    pub fn observe(&mut self, rollouts: Vec<(Owner, Rollout)>, overview: &Overview, elapsed: Duration) {
        let mut seen = BTreeMap::<Name, Progress>::new();
        for (owner, rollout) in rollouts {
            seen.entry(Name::of(&owner)).or_default().rollout = Some(rollout);
        }
        for starting in &overview.starting {
            seen.entry(Name::of(&starting.workload)).or_default();
        }
        for diagnosis in &overview.diagnoses {
            seen.entry(Name::of_diagnosis(diagnosis)).or_default().diagnosis.clone_from(&diagnosis.status);
        }
        for (name, progress) in &mut seen {
            progress.judge(self.workloads.remove(name).unwrap_or_default(), elapsed, self.settle);
        }
        self.workloads = seen;
    }

    /// Time that was not watched counts for nothing.
    pub fn interrupt(&mut self) {
        for progress in self.workloads.values_mut() {
            (progress.steady_since, progress.stuck_since) = (None, None);
        }
    }

    pub fn end(&self) -> Option<End> {
        if self.workloads.values().any(|progress| progress.has_failed) {
            return Some(End::Failed);
        }
        self.workloads.values().all(|progress| progress.is_done).then_some(End::Done)
    }
}

impl Progress {
    pub fn phase(&self) -> Option<Phase> {
        Some(self.rollout.as_ref()?.phase)
    }

    fn judge(&mut self, before: Self, now: Duration, settle: Duration) {
        let is_well = self.phase() == Some(Phase::RolledOut) && self.diagnosis.is_none();
        let unchanged_since = before.steady_since.filter(|_| self.rollout == before.rollout);
        self.steady_since = is_well.then(|| unchanged_since.unwrap_or(now));

        // Until its controller has seen the change, the old pods pass for new ones.
        let observed = self.rollout.as_ref().filter(|rollout| rollout.phase != Phase::NotObserved);
        let reached = observed.map(|rollout| (rollout.generation, rollout.new_ready()));
        self.furthest = reached.unwrap_or_default().max(before.furthest);
        let needs_change = self.diagnosis.as_ref().is_some_and(|it| it.outlook == Outlook::NeedsChange.to_string());
        let is_stuck = needs_change && !self.rollout.as_ref().is_some_and(Rollout::may_be_mending);
        let unmoved_since = before.stuck_since.filter(|_| self.furthest == before.furthest);
        self.stuck_since = is_stuck.then(|| unmoved_since.unwrap_or(now));

        let has_lasted = |since: Option<Duration>, time| since.is_some_and(|since| now.saturating_sub(since) >= time);
        self.is_done = has_lasted(self.steady_since, STEADY_READINESS) || self.phase() == Some(Phase::JobComplete);
        self.has_failed = has_lasted(self.stuck_since, settle) || self.phase() == Some(Phase::JobFailed);
    }
}

impl Name {
    fn of(owner: &Owner) -> Self {
        Self { key: owner.key.clone(), kind: owner.kind.clone() }
    }

    fn of_diagnosis(diagnosis: &WorkloadDiagnosis) -> Self {
        let (workload, namespace) = (&diagnosis.spec.workload_ref, diagnosis.metadata.namespace.as_deref());
        let key = Key::new(&namespace.unwrap_or_default().into(), &workload.name.as_str().into());
        Self { key, kind: workload.kind.as_str().into() }
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}
