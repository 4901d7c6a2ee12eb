//! Where a change ends if nobody acts: which workloads lack pods, why, and which evictions hang.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::Change;
use crate::{
    api::{Cause, Outlook, WorkloadCause},
    cluster::{Access, Cluster, Owner, WorkloadId},
    diagnosis::{Analysis, PlanOptions, Report},
    explainer::{TooMuchWork, release_warnings},
    k8s::{Key, Kind, Pod, Str},
    scheduler::Steps,
    simulation::{Departure, Fork, Manner, ReleaseOutcome, Successor, Trials, successor_of},
    text::{Audience, Formatter, Text, text},
};

/// Some minutes' work at most, and enough to move every pod of the largest cluster several times.
const STEPS: usize = 2_000_000_000;
/// How old a pod that fits must be before it counts as waiting.
const SETTLE: SignedDuration = SignedDuration::from_secs(30);
/// Looking for pods to move takes a search of its own for each workload.
const MAX_WORKLOADS_TO_MOVE_FOR: usize = 12;

pub struct Forecast<'a> {
    pub base: &'a Cluster,
    pub change: &'a Change,
    /// Where the change ends: in the likeliest order, unless another is worse than an all-clear.
    pub end: Fork,
    /// From which the actions must work: before the change takes its course, and after.
    pub trials: Trials,
    pub workloads: BTreeMap<WorkloadId, Lacking>,
    pub warnings: Vec<Text>,
    namespace: Option<&'a Str>,
}

/// A workload that lacks pods.
pub struct Lacking {
    pub owner: Owner,
    pub example: Pod,
    pub pods: usize,
    /// How many of them the change adds.
    pub stranded: usize,
    pub reason: Reason,
}

pub struct Reason {
    pub cause: String,
    pub summary: String,
    /// `None` if no action is to be taken for it.
    pub options: Option<PlanOptions>,
    pub scheduler_departs: bool,
}

/// Some of one workload's pods, and why they have no node.
pub struct Shortfall {
    pub example: Pod,
    pub pods: usize,
    is_on_silent_node: bool,
}

impl<'a> Forecast<'a> {
    pub fn of(
        base: &'a Cluster,
        change: &'a Change,
        namespace: Option<&'a Str>,
        now: Timestamp,
    ) -> Result<Self, TooMuchWork> {
        let (steps, mut start) = (Steps::new(STEPS), Fork::new(base));
        passed_over(base, now, &steps).into_iter().for_each(|pod| start.hold(pod));
        let release = change.release.as_ref().map(|release| ReleaseOutcome::of(start.clone(), release, &steps));
        let mut start = release.as_ref().map_or(start, |outcome| outcome.start.clone());
        start.lose(&change.lost);
        let mut trials = Trials::from(start);
        trials.change(|fork| fork.drain(&change.drained));
        let mut forecast = Self {
            base,
            change,
            end: trials.first().clone(),
            trials,
            workloads: BTreeMap::new(),
            warnings: Vec::new(),
            namespace,
        };

        let is_clear = |fork: &Fork| {
            fork.blocked_evictions().next().is_none()
                && forecast.shortfalls(fork).iter().all(|(id, each)| forecast.stranded(id, each) == 0)
        };
        let ends = forecast
            .trials
            .run(&[], &steps)
            .take_while_inclusive(|end| end.as_ref().is_ok_and(is_clear) && !change.is_none());
        let mut ends = ends.collect::<Result<Vec<_>, _>>().map_err(|_| TooMuchWork)?.into_iter();
        let (likeliest, last) = (ends.next(), ends.next_back());
        forecast.end = last.filter(|last| !is_clear(last)).or(likeliest).ok_or(TooMuchWork)?;

        // A hook runs before all else. A CronJob runs again and again, so also once the nodes have gone.
        let apart = release.iter().flat_map(|outcome| &outcome.workloads).filter_map(|(workload, fork)| {
            if workload.manner == Manner::Periodic {
                Some(forecast.end.with_workload(workload, &steps))
            } else {
                fork.clone()
            }
        });
        let apart = apart.collect_vec();
        let mut workloads = forecast.explain(&forecast.end, now, |_| true);
        for fork in apart {
            let own = forecast.explain(&fork, now, |workload| !workloads.contains_key(workload));
            if !own.is_empty() {
                forecast.trials.extend(Trials::from(fork));
            }
            workloads.extend(own);
        }
        // A drain that has already been tried has put its first pods elsewhere.
        if !change.drained.is_empty() && !workloads.is_empty() {
            forecast.trials.extend(Trials::from(forecast.end.clone()));
        }
        forecast.workloads = workloads;
        forecast.warnings = release.iter().flat_map(|outcome| release_warnings(base, outcome, &steps)).collect();
        Ok(forecast)
    }

    pub fn fails(&self) -> bool {
        let are_budgets_hidden = matches!(
            self.base.coverage.of(Kind::PodDisruptionBudget),
            Access::Forbidden | Access::Failing | Access::OnlyIn(_)
        );
        self.end.blocked_evictions().next().is_some()
            || (are_budgets_hidden && !self.change.drained.is_empty())
            || self.workloads.values().any(|workload| workload.stranded > 0 || self.change.is_none())
    }

    /// Whether a waiting pod is one that the plan answers for.
    pub fn counts(&self, fork: &Fork, pod: &Pod) -> bool {
        let is_in_scope = self.namespace.is_none_or(|namespace| *namespace == pod.metadata.namespace);
        (is_in_scope || !self.base.waiting.contains_key(&pod.metadata.key())) && !fork.cluster.waits_on_purpose(pod)
    }

    /// A pod that is recreated with a correction is still of the workload that it was.
    pub fn workload_of(&self, fork: &Fork, pod: &Pod) -> WorkloadId {
        match self.base.waiting.get(&pod.metadata.key()) {
            Some(stored) => self.base.workload_id(stored),
            None => fork.cluster.workload_id(pod),
        }
    }

    /// The pods that wait for a node, that admission refuses, or that a silent node keeps from being replaced.
    pub fn shortfalls(&self, fork: &Fork) -> BTreeMap<WorkloadId, Shortfall> {
        let mut shortfalls = BTreeMap::new();
        let mut add = |pod: &Pod, pods: usize, is_on_silent_node: bool| {
            let entry = shortfalls.entry(self.workload_of(fork, pod));
            entry.or_insert_with(|| Shortfall { example: pod.clone(), pods: 0, is_on_silent_node }).pods += pods;
        };
        let waiting = fork.cluster.waiting.values().map(|pod| &**pod).chain(fork.refused());
        waiting.filter(|pod| self.counts(fork, pod)).for_each(|pod| add(pod, 1, false));
        for progress in fork.moved_workloads().filter_map(|owner| fork.progress(owner)) {
            let refused = progress.next.iter().filter(|pod| !fork.cluster.waiting.contains_key(&pod.metadata.key()));
            refused.for_each(|pod| add(pod, progress.wanted.saturating_sub(progress.updated).max(1), false));
        }
        let lost = fork.history.displaced.iter().filter(|gone| gone.departure == Departure::Lost);
        let stuck = lost.filter(|gone| successor_of(&fork.cluster, &gone.pod.shared) == Successor::Namesake);
        stuck.for_each(|gone| add(&gone.pod.to_pod(), 1, true));
        shortfalls
    }

    /// How many of the pods the change adds to those that waited already.
    fn stranded(&self, workload: &WorkloadId, Shortfall { example, pods, .. }: &Shortfall) -> usize {
        let is_released = example.is_hypothetical()
            && self.change.release.is_some()
            && !self.base.waiting.contains_key(&example.metadata.key());
        let is_counted = !is_released && self.namespace.is_none_or(|namespace| namespace == workload.namespace());
        let before = self
            .base
            .waiting
            .within(workload.namespace())
            .filter(|pod| is_counted && self.base.workload_id(pod) == *workload);
        pods - before.take(*pods).count()
    }

    fn explain(
        &self,
        fork: &Fork,
        now: Timestamp,
        is_wanted: impl Fn(&WorkloadId) -> bool,
    ) -> BTreeMap<WorkloadId, Lacking> {
        let shortfalls = self.shortfalls(fork).into_iter().filter(|(workload, _)| is_wanted(workload)).collect_vec();
        let may_move = self.change.is_none() && shortfalls.len() <= MAX_WORKLOADS_TO_MOVE_FOR;
        let lacking = |(workload, shortfall): (WorkloadId, Shortfall)| {
            let stranded = if self.change.is_none() { 0 } else { self.stranded(&workload, &shortfall) };
            let reason = match shortfall.is_on_silent_node {
                true => not_replaced(&shortfall.example),
                false => diagnose(&fork.cluster, &shortfall.example, now, may_move),
            };
            let owner = fork.cluster.workload_of(&shortfall.example);
            (workload, Lacking { owner, example: shortfall.example, pods: shortfall.pods, stranded, reason })
        };
        shortfalls.into_iter().map(lacking).collect()
    }
}

/// A pod whose node is on its way needs no other, and one that fits needs none.
fn diagnose(cluster: &Cluster, pod: &Pod, now: Timestamp, may_move: bool) -> Reason {
    let (analysis, options) = Analysis::for_plan(cluster, pod, now, may_move);
    let verdict = analysis.verdict(cluster, pod, now, true);
    let report = Report { cluster, pod, analysis: &analysis, verdict: &verdict, audience: Audience::Operator };
    let is_to_be_helped = verdict.state.outlook != Outlook::Resolving
        && verdict.state.cause != Cause::Undetermined
        && (!analysis.fits() || options.correction.is_some());
    Reason {
        cause: verdict.state.cause.to_string(),
        summary: report.summary(),
        options: is_to_be_helped.then_some(options),
        scheduler_departs: report.scheduler_departs(),
    }
}

fn not_replaced(pod: &Pod) -> Reason {
    let f = Formatter::new(&pod.metadata.namespace, Audience::Operator);
    let pod = f.object("pod", &pod.metadata.key());
    let summary = text!(f, "A StatefulSet does not replace {} while its node is silent. Once the machine is surely off, the taint node.kubernetes.io/out-of-service lets it go.", pod).into();
    Reason { cause: WorkloadCause::PredecessorStuck.to_string(), summary, options: None, scheduler_departs: false }
}

/// The pods that fit and have long waited all the same. The simulated scheduler would place them, and the real one does not.
fn passed_over(base: &Cluster, now: Timestamp, steps: &Steps) -> Vec<Key> {
    let mut fork = Fork::new(base);
    fork.settle(steps);
    let is_old =
        |pod: &Pod| pod.metadata.creation_timestamp.is_some_and(|created| now.duration_since(created) >= SETTLE);
    let is_passed_over =
        |pod: &Pod| is_old(pod) && pod.status.nominated_node_name.is_empty() && pod.refusal().is_none();
    base.waiting
        .iter()
        .filter(|(key, pod)| is_passed_over(pod) && fork.cluster.placed.get(key).is_some())
        .map(|(key, _)| key.clone())
        .collect()
}
