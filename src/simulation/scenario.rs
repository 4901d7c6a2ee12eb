//! What is to happen to a cluster, played from its start in one course.

use std::sync::Arc;

use super::{Course, Fork, Impossible, Operation, Release, Strategy};
use crate::{
    cluster::{Cluster, Owner},
    k8s::Str,
    scheduler::Steps,
};

#[derive(Clone)]
pub struct Scenario {
    pub start: Fork,
    /// They begin together.
    pub changes: Vec<Change>,
}

#[derive(Clone)]
pub enum Change {
    Release(Arc<Release>),
    /// Every HorizontalPodAutoscaler goes to its maximum.
    Peak,
    Lose(Vec<Str>),
    Drain(Vec<Str>),
    Upgrade(Vec<Str>, Strategy),
    /// Of the workload's pods, the one of this name. If a remedy has replaced that one, any.
    DeletePod(Owner, Str),
    RestartRollout(Owner),
    RunCronJob(Owner),
}

impl Change {
    /// The one workload that it is done to, if there is one.
    pub fn workload(&self) -> Option<&Owner> {
        match self {
            Self::DeletePod(owner, _) | Self::RestartRollout(owner) | Self::RunCronJob(owner) => Some(owner),
            _ => None,
        }
    }
}

impl Scenario {
    /// Nothing happens. The waiting pods that no node may take are found here, and not in every course.
    pub fn at_rest(cluster: &Cluster, steps: &Steps) -> Self {
        let mut start = Fork::new(cluster);
        start.queue.groups(cluster, steps);
        Self::from(start)
    }

    pub fn with(&self, changes: Vec<Change>) -> Self {
        Self { start: self.start.clone(), changes }
    }

    /// It goes on from where another ended, whose pods keep the nodes that they got.
    pub fn after(end: &Fork) -> Self {
        let mut start = end.clone();
        start.history.bound.clear();
        Self::from(start)
    }

    pub fn release(&self) -> Option<&Release> {
        self.changes
            .iter()
            .find_map(|change| if let Change::Release(release) = change { Some(&**release) } else { None })
    }

    pub fn upgrade(&self) -> Option<Strategy> {
        self.changes
            .iter()
            .find_map(|change| if let Change::Upgrade(_, strategy) = change { Some(*strategy) } else { None })
    }

    pub fn lost_nodes(&self) -> &[Str] {
        let lost =
            self.changes.iter().find_map(|change| if let Change::Lose(nodes) = change { Some(nodes) } else { None });
        lost.map_or(&[], Vec::as_slice)
    }

    pub fn drained_nodes(&self) -> &[Str] {
        let drained =
            self.changes.iter().find_map(|change| if let Change::Drain(nodes) = change { Some(nodes) } else { None });
        drained.map_or(&[], Vec::as_slice)
    }

    /// Whether the node is drained, lost or upgraded.
    pub fn takes_away(&self, node: &Str) -> bool {
        self.changes.iter().any(|change| match change {
            Change::Lose(nodes) | Change::Drain(nodes) | Change::Upgrade(nodes, _) => nodes.contains(node),
            _ => false,
        })
    }

    /// Where it ends, if `operations` are carried out for it. Those that edit a release are made in its manifests, and
    /// the others come first.
    pub fn play(&self, operations: &[Operation], course: Course, steps: &Steps) -> Result<Fork, Impossible> {
        let mut fork = Fork { course, ..self.start.clone() };
        let has_release = self.release().is_some();
        let (edits, first): (Vec<_>, Vec<_>) =
            operations.iter().cloned().partition(|operation| has_release && !operation.changes_machines());
        if !first.is_empty() {
            fork.run(&first, steps)?;
        }

        let mut later = Vec::new();
        for change in &self.changes {
            match change {
                Change::Release(release) => later = fork.apply_release(release, &edits, steps)?,
                Change::Peak => fork.scale_to_maximums(),
                Change::Lose(nodes) => fork.lose(nodes),
                Change::Drain(nodes) => fork.drain(nodes),
                Change::Upgrade(nodes, strategy) => fork.upgrade(nodes, *strategy, steps),
                Change::DeletePod(owner, name) => fork.delete_pod_of(owner, name),
                Change::RestartRollout(owner) => fork.restart_rollout(owner),
                Change::RunCronJob(owner) => later.extend(fork.next_run_of(owner)),
            }
        }
        fork.settle(steps);
        for job in &later {
            fork.run_alone(job, &edits, steps)?;
        }
        if steps.are_spent() { Err(Impossible::OutOfSteps) } else { Ok(fork) }
    }
}

impl From<Fork> for Scenario {
    fn from(start: Fork) -> Self {
        Self { start, changes: Vec::new() }
    }
}
