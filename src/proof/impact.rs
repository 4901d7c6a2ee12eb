//! What one course does to each workload: its ready pods before, on the way and after, and whether it fails.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::Unknown;
use crate::{
    cluster::{Cluster, Owner, PodInfo, Refusal},
    k8s::Pod,
    scheduler::{Blocker, Filters},
    simulation::{
        BlockedEviction, Departure, Displaced, Fork, NotReplaced, NotStarted, Progress, Unplaced, is_counted, owner_of,
        owner_of_placed,
    },
};

/// The pods that serve, by workload and name.
pub struct ReadyNow(pub BTreeMap<Owner, Vec<Arc<PodInfo>>>);

#[derive(Clone)]
pub struct Impact {
    pub owner: Owner,
    pub before: usize,
    /// The fewest on the way, if new pods are slow to get ready.
    pub lowest: usize,
    pub after: usize,
    /// With the cluster as it was when the failure showed.
    pub failure: Option<(Failure, Cluster)>,
    /// Of a workload that is rolled out or scaled.
    pub progress: Option<Progress>,
    /// The number of the course. The likeliest has 0.
    pub course: usize,
}

#[derive(Clone)]
pub enum Failure {
    /// `pod` stands for `pods` that have no node.
    Unplaced {
        pod: Arc<Pod>,
        pods: usize,
        refusal: Option<Refusal>,
    },
    NotStarted(Arc<PodInfo>, NotStarted),
    NotReplaced(Arc<PodInfo>, NotReplaced),
    /// With a replacement that has no place, if that is what the budget waits for.
    EvictionBlocked(Vec<BlockedEviction>, Option<Box<Failure>>),
    /// Its controller goes no further until this pod is ready.
    BehindUnready(Arc<PodInfo>),
    /// With the last of its ready pods to go.
    AllReplicasAtOnce(Displaced),
}

/// The workloads that a course touches, and what it cannot tell of them.
#[derive(Default)]
pub struct Outcome {
    pub impacts: Vec<Impact>,
    pub unknowns: Vec<Unknown>,
}

impl ReadyNow {
    pub fn of(cluster: &Cluster) -> Self {
        let mut ready = BTreeMap::<Owner, Vec<_>>::new();
        for (shared, pods) in cluster.placed.namespaces().flat_map(|namespace| cluster.placed.replicas_in(namespace)) {
            let Some(first) = pods.first().filter(|first| is_counted(cluster, first)) else { continue };
            let serving = pods.iter().filter(|pod| pod.is_ready && pod.deletion_timestamp.is_none()).cloned();
            match shared.owner {
                Some(_) => ready.entry(owner_of_placed(cluster, first)).or_default().extend(serving),
                None => ready.extend(serving.map(|pod| (owner_of_placed(cluster, &pod), vec![pod]))),
            }
        }
        ready.retain(|_, pods| !pods.is_empty());
        ready.values_mut().for_each(|pods| pods.sort_by(|a, b| a.name.cmp(&b.name)));
        Self(ready)
    }

    pub fn pods_of(&self, owner: &Owner) -> &[Arc<PodInfo>] {
        self.0.get(owner).map_or(&[], Vec::as_slice)
    }
}

impl Impact {
    /// Each workload that loses a ready pod on the way to `end`, or fails.
    pub fn all(ready: &ReadyNow, end: &Fork) -> Vec<Self> {
        Outcome::of(ready, end).impacts
    }

    /// Of a workload that keeps the ready pods that it has, and lacks others.
    pub fn unmoved(ready: &ReadyNow, owner: Owner, failure: Failure, cluster: &Cluster) -> Self {
        let (pods, failure) = (ready.pods_of(&owner).len(), Some((failure, cluster.clone())));
        Self { owner, before: pods, lowest: pods, after: pods, failure, progress: None, course: 0 }
    }

    /// Why the API server refuses its pod, if that is the root of its failure.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.failure.as_ref()?.0.unplaced()?.2
    }

    pub fn fails(&self) -> bool {
        self.failure.is_some()
    }

    /// Whether its rollout stops with old pods left.
    pub fn hangs(&self) -> bool {
        self.fails() && self.progress.as_ref().is_some_and(|progress| progress.outdated > 0)
    }
}

impl Failure {
    /// The pod that has no place, if that is the root of it.
    pub fn unplaced(&self) -> Option<(&Arc<Pod>, usize, Option<&Refusal>)> {
        match self {
            Self::Unplaced { pod, pods, refusal } => Some((pod, *pods, refusal.as_ref())),
            Self::EvictionBlocked(_, behind) => behind.as_ref()?.unplaced(),
            _ => None,
        }
    }
}

impl Outcome {
    pub fn of(ready: &ReadyNow, end: &Fork) -> Self {
        let history = &end.history;
        let mut hangs = BTreeMap::<Owner, (Vec<BlockedEviction>, &Fork)>::new();
        for (blocked, fork) in end.blocked_evictions() {
            let owner = owner_of_placed(&fork.cluster, &blocked.pod);
            hangs.entry(owner).or_insert((Vec::new(), fork)).0.push(blocked);
        }
        let touched = history.ready.keys().chain(history.goals.keys()).chain(history.not_replaced.keys());
        let touched: BTreeSet<&Owner> = touched.chain(hangs.keys()).collect();

        let (mut outcome, judge) = (Self::default(), Judge::of(end));
        for owner in touched {
            let mut impact = outcome.judge(ready, &judge, owner);
            if let Some((evictions, fork)) = hangs.get(owner) {
                let behind = unplaced_by_owner(fork).get(owner).map(|unplaced| Box::new(first_of(unplaced, None)));
                impact.failure = Some((Failure::EvictionBlocked(evictions.clone(), behind), fork.cluster.clone()));
            }
            outcome.impacts.push(impact);
        }
        for (owner, run) in &end.runs {
            let impact = outcome.judge(ready, &Judge::of(run), owner);
            if impact.fails() {
                outcome.impacts.retain(|other| other.owner != *owner);
                outcome.impacts.push(impact);
            }
        }
        outcome.impacts.retain(|impact| impact.fails() || impact.lowest < impact.before);
        outcome
    }

    fn judge(&mut self, ready: &ReadyNow, judge: &Judge<'_>, owner: &Owner) -> Impact {
        let (fork, before) = (judge.fork, ready.pods_of(owner).len());
        let counts = fork.history.ready.get(owner).cloned().unwrap_or_default();
        let mut impact = Impact {
            owner: owner.clone(),
            before,
            lowest: before.saturating_add_signed(counts.lowest_change),
            after: before.saturating_add_signed(counts.change),
            failure: None,
            progress: fork.progress(owner),
            course: 0,
        };

        let mut failure =
            fork.history.not_replaced.get(owner).cloned().map(|(pod, why)| Failure::NotReplaced(pod, why));
        if failure.is_none() && judge.is_short(&impact) {
            failure = judge.why_short(&impact).unwrap_or_else(|unknown| {
                self.unknowns.push(*unknown);
                None
            });
        }
        let is_by_design = |gone: &Displaced| match gone.departure {
            Departure::Replaced if impact.progress.as_ref().is_some_and(|progress| progress.wanted == 0) => true,
            Departure::Replaced => fork.cluster.workload(owner).is_some_and(|workload| workload.recreates()),
            departure => departure == Departure::ScaledDown,
        };
        let all_at_once = counts.lowest_after.filter(|last| before >= 2 && impact.lowest == 0 && !is_by_design(last));
        impact.failure = failure.or(all_at_once.map(Failure::AllReplicasAtOnce)).map(|it| (it, fork.cluster.clone()));
        impact
    }
}

type ByOwner<'a> = BTreeMap<Owner, Vec<Unplaced<'a>>>;

struct Judge<'a> {
    fork: &'a Fork,
    unplaced: OnceCell<ByOwner<'a>>,
}

impl<'a> Judge<'a> {
    fn of(fork: &'a Fork) -> Self {
        Self { fork, unplaced: OnceCell::new() }
    }

    /// Whether it ends with fewer ready pods than it had, or without those that the change adds or replaces.
    fn is_short(&self, impact: &Impact) -> bool {
        let Some(progress) = &impact.progress else { return impact.after < impact.before };
        let goal = self.fork.history.goals.get(&impact.owner);
        let added = goal.map_or(0, |goal| progress.wanted.saturating_sub(goal.wanted_before));
        let is_unfinished = !progress.is_complete() || self.not_started(&impact.owner).is_some();
        impact.after < progress.wanted.min(impact.before + added)
            || (goal.is_some_and(|goal| goal.is_rolled_out) && is_unfinished)
    }

    /// `Ok(None)` if its pods wait on purpose.
    fn why_short(&self, Impact { owner, progress, .. }: &Impact) -> Result<Option<Failure>, Box<Unknown>> {
        let cluster = &self.fork.cluster;
        if let Some(unplaced) = self.unplaced.get_or_init(|| unplaced_by_owner(self.fork)).get(owner) {
            let failure = first_of(unplaced, progress.as_ref().and_then(|progress| progress.next.as_deref()));
            return match failure.unplaced() {
                Some((pod, ..)) if cluster.waits_on_purpose(pod) => Ok(None),
                Some((pod, _, None)) if is_undetermined(cluster, pod) => Err(Unknown::Placement(owner.clone()).into()),
                _ => Ok(Some(failure)),
            };
        }
        let unready = progress.as_ref().and_then(|progress| progress.unready.clone());
        let last_made = progress.as_ref().and_then(|progress| progress.last_made.as_ref());
        match self.not_started(owner).or(unready.map(Failure::BehindUnready)).or_else(|| self.never_gone(owner)) {
            None if last_made.is_some_and(|pod| cluster.waits_on_purpose(pod)) => Ok(None),
            None => Err(Unknown::Replacement(owner.clone()).into()),
            failure => Ok(failure),
        }
    }

    /// A rollout waits for an old pod that it has deleted on a silent node.
    fn never_gone(&self, owner: &Owner) -> Option<Failure> {
        let cluster = &self.fork.cluster;
        let pods = cluster.placed.replicas_in(&owner.key.namespace).flat_map(|(_, pods)| pods);
        let mut stuck = pods.filter(|pod| {
            pod.deletion_timestamp.is_some() && cluster.nodes.named(&pod.node).is_some_and(|node| node.is_silent())
        });
        let pod = stuck.find(|pod| owner.known_kind().is_some() && owner_of_placed(cluster, pod) == *owner)?;
        Some(Failure::NotReplaced(Arc::clone(pod), NotReplaced::NeverGoes))
    }

    fn not_started(&self, owner: &Owner) -> Option<Failure> {
        let is_its = |(pod, why): &&(Arc<PodInfo>, NotStarted)| {
            *why != NotStarted::FailsAgain && owner_of_placed(&self.fork.cluster, pod) == *owner
        };
        self.fork.not_started().iter().find(is_its).cloned().map(|(pod, why)| Failure::NotStarted(pod, why))
    }
}

fn unplaced_by_owner(fork: &Fork) -> ByOwner<'_> {
    let mut all = ByOwner::new();
    for unplaced in fork.unplaced() {
        all.entry(owner_of(&fork.cluster, unplaced.pod)).or_default().push(unplaced);
    }
    all
}

/// Of a workload's pods that have no place, the one that says most: its controller's next, or else a new one.
fn first_of(unplaced: &[Unplaced<'_>], next: Option<&Pod>) -> Failure {
    let rank = |each: &&Unplaced<'_>| (next != Some(each.pod), !each.pod.is_hypothetical());
    let first = unplaced.iter().min_by_key(rank);
    Failure::Unplaced {
        pod: first.map(|first| Arc::clone(first.pod)).unwrap_or_default(),
        pods: unplaced.iter().map(|each| each.pods).sum(),
        refusal: first.and_then(|first| first.refusal.cloned()),
    }
}

/// Whether some node refuses the pod only for what podfit could not read or evaluate.
fn is_undetermined(cluster: &Cluster, pod: &Pod) -> bool {
    let filters = Filters::pre_filter(cluster, pod);
    let is_only_unknown = |blockers: Vec<Blocker>| {
        !blockers.is_empty() && blockers.iter().all(|blocker| matches!(blocker, Blocker::Unknown(..)))
    };
    cluster.nodes.iter().any(|node| is_only_unknown(filters.blockers_on(node)))
}
