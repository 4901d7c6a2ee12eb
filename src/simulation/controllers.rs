//! The workload controllers. Like the real ones, each looks at its pods afresh and makes its next moves.

mod daemon_set;
mod deployment;
mod members;
mod replica_sets;
mod stateful_set;

use std::{collections::BTreeSet, sync::Arc};

pub(super) use self::replica_sets::has_stuck_rollout;
use self::{
    members::Member,
    replica_sets::{is_rolling, replica_sets, revision},
};
use super::{
    Departure, Fork, Victim,
    fork::{Controller, NewObject},
    new_pods::{from_template, has_replica_sets, revise, unique_name},
    template_owner,
    templates::{is_below_partition, next_like},
};
use crate::{
    cluster::{Cluster, Owner, PodInfo, Refusal},
    k8s::{Kind, Pod, Str, Workload},
    scheduler::Steps,
};

/// Making or removing one pod, in steps.
const STEPS_PER_MOVE: usize = 60;

enum Move {
    Create(Box<Pod>),
    Remove(Member, Departure),
}

/// How far a workload has come.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub wanted: usize,
    /// The placed pods of the current template, and those of earlier ones that have yet to be replaced.
    pub updated: usize,
    pub outdated: usize,
    pub waiting: usize,
    /// A placed pod that is not ready, which a StatefulSet's or DaemonSet's next step may wait for.
    pub unready: Option<Arc<PodInfo>>,
    pub last_made: Option<Arc<Pod>>,
    /// The next pod, which waits for a node or is refused at admission.
    pub next: Option<Arc<Pod>>,
}

impl Progress {
    pub fn is_complete(&self) -> bool {
        self.updated >= self.wanted && self.outdated == 0
    }
}

impl Fork {
    /// Gives the workload a new template, whose pods look like `model`.
    pub(super) fn roll_out(&mut self, owner: &Owner, mut model: Pod) {
        revise(&mut model, owner, self.next_serial());
        if has_replica_sets(owner) {
            self.add_replica_set(owner, &mut model);
        }
        self.start_controller(owner, model);
    }

    /// The model has no place for a custom resource, so its controller keeps it.
    pub(super) fn add_custom_controller(&mut self, owner: &Owner, workload: Workload) {
        let (workload, model) = (Arc::new(workload), Arc::default());
        self.controllers.insert(owner.clone(), Controller { workload, model, last_made: None, refused: None });
    }

    fn workload(&self, owner: &Owner) -> Option<&Workload> {
        self.cluster.workload(owner).or_else(|| Some(&self.controllers.get(owner)?.workload))
    }

    pub(super) fn a_placed_pod_of(&self, owner: &Owner) -> Option<Arc<PodInfo>> {
        let members = members::of(&self.cluster, owner, &Pod::default());
        members.iter().find(|member| member.is_ready())?.placed().cloned()
    }

    /// `model` is of the current template. A workload that was not read is taken to want the pods that it has.
    pub(super) fn start_controller(&mut self, owner: &Owner, model: Pod) {
        let workload = self.workload(owner).cloned().unwrap_or_else(|| {
            let members = members::of(&self.cluster, owner, &model);
            let mut workload = Workload::default();
            workload.spec.replicas = Some(members.iter().filter(|member| !member.is_terminating()).count() as u32);
            workload.spec.ordinals.start = members.iter().filter_map(Member::ordinal).min().unwrap_or(0) as u32;
            workload
        });
        self.controllers.insert(
            owner.clone(),
            Controller { workload: Arc::new(workload), model: Arc::new(model), last_made: None, refused: None },
        );
    }

    /// Call it before the workload gets its new number of replicas.
    pub(super) fn rescale_budgets(&mut self, owner: &Owner, model: &Pod, replicas: u32) {
        let before = match self.workload(owner) {
            Some(workload) => workload.wanted_pods() as usize,
            None => members::of(&self.cluster, owner, model).iter().filter(|it| !it.is_terminating()).count(),
        };
        let change = i64::from(replicas) - before as i64;
        if change != 0 {
            self.budgets.rescale(&self.cluster, &owner.key.namespace, &model.metadata.labels, change);
        }
    }

    /// Whether the pod is made again from its own template, though its controller has a later one. An old ReplicaSet
    /// does that, and so does a StatefulSet below its partition.
    pub(super) fn keeps_its_revision(&self, owner: &Owner, pod: &Pod) -> bool {
        let Some(Controller { workload, model, .. }) = self.controllers.get(owner) else { return false };
        if has_replica_sets(owner) {
            let replica_set_of = |pod: &Pod| pod.metadata.controller().map(|set| set.name.clone());
            return replica_set_of(pod) != replica_set_of(model);
        }
        is_below_partition(workload, &pod.metadata.name)
    }

    /// A pod has come or gone. That moves a StatefulSet to its next pod, and a rollout that is under way.
    pub(super) fn wake_controller(&mut self, pod: &Pod) {
        let Some(owner) = template_owner(&self.cluster, pod).filter(|owner| !self.controllers.contains_key(owner))
        else {
            return;
        };
        let is_moved = match (owner.known_kind(), self.cluster.workload(&owner)) {
            (Some(Kind::StatefulSet), Some(_)) => true,
            (Some(Kind::Deployment), Some(deployment)) => !deployment.spec.paused && is_rolling(&self.cluster, &owner),
            _ => false,
        };
        if is_moved && let Some(model) = current_model(&self.cluster, &owner) {
            self.start_controller(&owner, model);
        }
    }

    /// The next pod that comes or goes wakes them again. Meanwhile they cost nothing.
    pub(super) fn stop_finished_controllers(&mut self, except: &BTreeSet<Owner>) {
        let is_finished = |owner: &&Owner| {
            let progress = self.progress(owner);
            progress
                .is_some_and(|progress| progress.is_complete() && progress.waiting == 0 && progress.unready.is_none())
        };
        let woken = self.controllers.keys().filter(|owner| !except.contains(owner));
        for owner in Vec::from_iter(woken.filter(is_finished).cloned()) {
            self.controllers.remove(&owner);
        }
    }

    /// `None` for a workload that no change has set in motion.
    pub fn progress(&self, owner: &Owner) -> Option<Progress> {
        let Some(Controller { workload, model, last_made, refused }) = self.controllers.get(owner) else {
            return self.progress_of_bare_pod(owner);
        };
        let mut members = members::of(&self.cluster, owner, model);
        members.retain(|member| !member.is_terminating());
        let is_due = |member: &&Member| member.is_current || !is_held_back(workload, member);
        let placed = || members.iter().filter(|member| member.placed().is_some());
        let outdated = placed().filter(is_due).filter(|member| !member.is_current).count();
        let waiting = members.iter().filter_map(|member| Some((!member.is_current, member.waiting()?)));
        let waiting = waiting.min_by_key(|(is_old, pod)| (*is_old, self.made.get(&pod.metadata.key())));
        let refused = refused.as_ref().map(|(pod, _)| pod).filter(|_| waiting.is_none());
        Some(Progress {
            wanted: wanted_pods(&self.cluster, owner, workload, model),
            updated: placed().count() - outdated,
            outdated,
            waiting: members.iter().filter(|member| member.waiting().is_some()).count(),
            unready: placed().find(|member| !member.is_ready()).and_then(Member::placed).cloned(),
            last_made: last_made.clone(),
            next: waiting.map(|(_, pod)| pod).or(refused).cloned(),
        })
    }

    fn progress_of_bare_pod(&self, owner: &Owner) -> Option<Progress> {
        self.history.goals.get(owner).filter(|_| owner.known_kind() == Some(Kind::Pod))?;
        let is_it = |pod: &&Arc<Pod>| pod.metadata.key() == owner.key;
        let refused = self.under_way.successors.iter().map(|(pod, _)| pod);
        let next = self.cluster.waiting.get(&owner.key).into_iter().chain(refused).find(is_it);
        let placed = self.cluster.placed.get(&owner.key);
        Some(Progress {
            wanted: 1,
            updated: placed.is_some().into(),
            last_made: placed.map(|pod| Arc::new(super::new_pods::recreated(&pod.to_pod()))),
            next: next.cloned(),
            ..Progress::default()
        })
    }

    /// The workloads that end with fewer placed pods. One that has all it wants has only shed its surge.
    pub fn victims(&self) -> Vec<Victim> {
        let is_whole = |victim: &Victim| {
            let progress = template_owner(&self.cluster, &victim.pod.to_pod()).and_then(|owner| self.progress(&owner));
            progress.is_some_and(|progress| progress.updated + progress.outdated >= progress.wanted)
        };
        self.history.losses().into_iter().filter(|victim| !is_whole(victim)).collect()
    }

    /// The workloads that a change has set in motion.
    pub fn moved_workloads(&self) -> impl Iterator<Item = &Owner> {
        self.controllers.keys()
    }

    /// Returns whether any pod was made or removed.
    pub(super) fn run_controllers(&mut self, steps: &Steps) -> bool {
        let mut has_acted = false;
        let mut controllers: Vec<_> = self.controllers.clone().into_iter().collect();
        controllers.sort_by_key(|(_, controller)| super::new_pods::revision_serial(&controller.model));
        self.course.shuffle(&mut controllers);
        for (owner, Controller { workload, model, .. }) in controllers {
            if let Err(refusal) = self.count_new_objects(&owner) {
                self.controllers.entry(owner).and_modify(|controller| controller.refused = Some((model, refusal)));
                continue;
            }
            let members = members::of(&self.cluster, &owner, &model);
            steps.spend(10 + members.len());
            let moves = match owner.known_kind() {
                Some(Kind::StatefulSet) => stateful_set::moves(&owner, &workload, &model, members),
                Some(Kind::DaemonSet) => daemon_set::moves(&self.cluster, &workload, &model, members),
                _ => deployment::moves(has_replica_sets(&owner), &workload, &model, members, &mut self.course),
            };
            let is_refused = self.controllers.get(&owner).is_some_and(|controller| controller.refused.is_some());
            if !moves.is_empty() && !is_refused && self.course.delays() {
                continue;
            }
            let (mut refused, mut last_made) = (None, None);
            for next in moves.into_iter().take_while(|_| steps.spend(STEPS_PER_MOVE)) {
                match next {
                    Move::Remove(member, departure) => self.remove_member(&member, departure),
                    Move::Create(_) if refused.is_some() => continue,
                    Move::Create(mut pod) => {
                        if owner.known_kind() != Some(Kind::StatefulSet) {
                            pod.metadata.name = unique_name(&owner.key.name, self.next_serial());
                        }
                        if let Err(refusal) = self.create(Pod::clone(&pod), &workload.spec.volume_claim_templates) {
                            refused = Some((Arc::from(pod), refusal));
                            continue;
                        }
                        last_made = self.cluster.waiting.get(&pod.metadata.key()).cloned();
                    }
                }
                has_acted = true;
            }
            if let Some(controller) = self.controllers.get_mut(&owner) {
                (controller.refused, controller.last_made) = (refused, last_made.or(controller.last_made.take()));
            }
        }
        has_acted
    }

    fn count_new_objects(&mut self, owner: &Owner) -> Result<(), Refusal> {
        let Some(objects) = self.uncounted.get_mut(owner) else { return Ok(()) };
        while let Some(NewObject { kind, replaces_another }) = objects.first().copied() {
            let quotas_before = self.cluster.quotas.clone();
            self.cluster.charge_object(kind, &owner.key.namespace)?;
            if replaces_another {
                self.cluster.quotas = quotas_before;
            }
            objects.remove(0);
        }
        self.uncounted.remove(owner);
        Ok(())
    }

    /// Takes away all pods of a workload.
    pub(super) fn remove_members(&mut self, owner: &Owner, departure: Departure) {
        let members = members::of(&self.cluster, owner, &Pod::default());
        members
            .iter()
            .filter(|member| !member.is_terminating())
            .for_each(|member| self.remove_member(member, departure));
    }

    fn remove_member(&mut self, member: &Member, departure: Departure) {
        match member.placed() {
            Some(pod) => self.terminate(pod, departure),
            None => drop(self.delete_waiting(&member.key())),
        }
    }
}

fn wanted_pods(cluster: &Cluster, owner: &Owner, workload: &Workload, model: &Pod) -> usize {
    match owner.known_kind() {
        Some(Kind::DaemonSet) => daemon_set::nodes(cluster, workload, model, &members::of(cluster, owner, model)).len(),
        _ => deployment::wanted(workload),
    }
}

/// Whether the strategy leaves this old pod alone.
fn is_held_back(workload: &Workload, member: &Member) -> bool {
    let strategy = &workload.spec.update_strategy;
    strategy.r#type == "OnDelete"
        || member.ordinal().is_some_and(|ordinal| ordinal < strategy.rolling_update.partition as usize)
}

/// What the next pod of the workload's current template looks like.
pub fn current_model(cluster: &Cluster, owner: &Owner) -> Option<Pod> {
    if let Some(example) = current_pod(cluster, owner) {
        return Some(next_like(cluster, &example));
    }
    let mut model = from_template(owner, cluster.workload(owner).filter(|workload| workload.template().is_some())?);
    revise(&mut model, owner, 0);
    Some(model)
}

/// A pod of the workload's current template, which shows what admission adds.
pub(super) fn current_pod(cluster: &Cluster, owner: &Owner) -> Option<Pod> {
    let workload = cluster.workload(owner);
    let mut members = members::of(cluster, owner, &Pod::default());
    // In a rollout that hangs, the pod that waits is the new one. That decides where no revision does.
    members.sort_by_key(|member| member.waiting().is_none());
    let waiting_set = members.first().and_then(|member| Some(&member.waiting()?.metadata.controller()?.name));
    let newness =
        |set: &&Workload| (revision(set), waiting_set == Some(&set.metadata.name), set.metadata.creation_timestamp);
    let newest_set = replica_sets(cluster, owner).max_by_key(newness);
    let hash = workload.map(|workload| &workload.status.update_revision).filter(|hash| !hash.is_empty());
    let is_current = |pod: &Pod| {
        let is_of = |name: &Str| pod.metadata.controller().is_some_and(|controller| controller.name == *name);
        newest_set.is_none_or(|set| is_of(&set.metadata.name))
            && hash.is_none_or(|hash| pod.metadata.labels.get("controller-revision-hash") == Some(hash))
    };
    members.iter().map(Member::to_pod).find(is_current)
}
