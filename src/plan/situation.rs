//! Where some changes end if nobody acts, and which workloads are the worse for it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::{Actions, Goal, Problem, failures::Failing};
use crate::{
    api::{Stage, Verdict, WorkloadDiagnosis},
    cluster::{Cluster, WorkloadId},
    diagnosis::{Analysis, node_offers},
    k8s::{Key, Pod, Str},
    limits::{FORECAST_STEPS, PROVISIONING_STEPS, WORKLOADS_SEARCHED},
    proof::{Effort, Failure, Forecast, Impact, ReadyNow},
    scheduler::Steps,
    simulation::{Change, Fork, Scenario, owner_of},
    text::Audience,
    workloads::Workloads,
};

/// How old a pod that fits must be before it counts as waiting.
const SETTLE: SignedDuration = SignedDuration::from_secs(30);

pub struct Situation<'a> {
    pub base: &'a Cluster,
    pub now: Timestamp,
    pub ready: ReadyNow,
    pub scenario: Scenario,
    pub forecast: Forecast,
    /// Those that fail by the changes, the worst first, and then those whose pods waited before.
    pub problems: Vec<Problem>,
    /// With no change: what `status` lists of the workloads whose pods are refused, and how many others it lists.
    pub refused: Vec<WorkloadDiagnosis>,
    pub others_amiss: usize,
    namespace: Option<&'a Str>,
}

impl<'a> Situation<'a> {
    pub fn of(base: &'a Cluster, changes: Vec<Change>, namespace: Option<&'a Str>, now: Timestamp) -> Self {
        let (ready, scenario) = (ReadyNow::of(base), start(base, now).with(changes));
        let effort = if scenario.changes.is_empty() { Effort::LIKELIEST_ONLY } else { Effort::FORECAST };
        let steps = Steps::new(FORECAST_STEPS);
        let forecast = match scenario.upgrade() {
            Some(_) => of_upgrade(&ready, &scenario, &steps),
            None => Forecast::of(&ready, &scenario, &[], effort, &steps),
        };
        let (problems, refused) = Default::default();
        let mut situation =
            Self { base, now, ready, scenario, forecast, problems, refused, others_amiss: 0, namespace };
        situation.problems = situation.find_problems();
        if !situation.has_changes() {
            situation.ask_status();
        }
        situation
    }

    pub fn has_changes(&self) -> bool {
        !self.scenario.changes.is_empty()
    }

    pub fn verdict(&self) -> Verdict {
        match self.has_changes() {
            true => self.forecast.verdict,
            false if self.problems.is_empty() && self.refused.is_empty() => Verdict::Clear,
            false => Verdict::Fails,
        }
    }

    /// Whether a waiting pod is one that the plan answers for.
    pub fn counts(&self, fork: &Fork, pod: &Pod) -> bool {
        let is_in_scope = self.namespace.is_none_or(|namespace| *namespace == pod.metadata.namespace);
        (is_in_scope || !self.base.waiting.contains_key(&pod.metadata.key())) && !fork.cluster.waits_on_purpose(pod)
    }

    pub fn goal<'g>(&'g self, counts: &'g dyn Fn(&Fork, &Pod) -> bool) -> Goal<'g> {
        Goal {
            base: self.base,
            ready: &self.ready,
            scenario: &self.scenario,
            unaided: &self.forecast.end,
            problems: &self.problems,
            counts,
            steps: PROVISIONING_STEPS,
        }
    }

    /// The workloads that get their pods by the actions, and still lose all their replicas at once on the way.
    pub fn left_by(&self, actions: &Actions) -> Vec<Problem> {
        let is_at_once = |impact: &Impact| matches!(impact.failure, Some((Failure::AllReplicasAtOnce(_), _)));
        let was_hidden =
            |impact: &Impact| self.problems.iter().any(|it| *it.owner() == impact.owner && !is_at_once(&it.impact));
        let impacts = if actions.list.is_empty() { Vec::new() } else { Impact::all(&self.ready, &actions.end) };
        let left = impacts.iter().filter(|impact| is_at_once(impact) && was_hidden(impact));
        let failing =
            left.filter_map(|impact| Failing::of(self.base, &self.scenario, impact, self.now, Audience::Operator));
        failing.map(|failing| Problem::of(&failing)).collect()
    }

    fn find_problems(&self) -> Vec<Problem> {
        let failing = Vec::from_iter(self.forecast.failing().cloned());
        let waiting = self.waiting_besides(&failing);
        let may_move = !self.has_changes() && waiting.len() <= WORKLOADS_SEARCHED;
        let all = failing.into_iter().map(|it| (it, true)).chain(waiting.into_iter().map(|it| (it, false)));
        let explained = all.filter_map(|(impact, is_new)| {
            let failing = Failing::of(self.base, &self.scenario, &impact, self.now, Audience::Operator)?;
            Some(Problem::of(&Failing { may_move, is_new: is_new && self.has_changes(), ..failing }))
        });
        explained.collect()
    }

    /// The workloads that end with pods that have no place, though the changes take nothing from them.
    fn waiting_besides(&self, failing: &[Impact]) -> Vec<Impact> {
        let (end, mut waiting) = (&self.forecast.end, BTreeMap::<WorkloadId, Impact>::new());
        let failing: BTreeSet<_> = failing.iter().map(|impact| &impact.owner).collect();
        for unplaced in end.unplaced().into_iter().filter(|unplaced| self.counts(end, unplaced.pod)) {
            let owner = owner_of(&end.cluster, unplaced.pod);
            if failing.contains(&owner) {
                continue;
            }
            let first = || {
                let failure =
                    Failure::Unplaced { pod: unplaced.pod.clone(), pods: 0, refusal: unplaced.refusal.cloned() };
                Impact::unmoved(&self.ready, owner, failure, &end.cluster)
            };
            let impact = waiting.entry(end.cluster.workload_id(unplaced.pod)).or_insert_with(first);
            if let Some((Failure::Unplaced { pods, .. }, _)) = &mut impact.failure {
                *pods += unplaced.pods;
            }
        }
        waiting.into_values().collect()
    }

    /// A pod that is refused or broken is in no scheduler's queue, so only `status` knows of it.
    fn ask_status(&mut self) {
        let workloads = Workloads::of(self.base, self.now, SETTLE);
        let known: BTreeSet<_> = self.problems.iter().map(|problem| &problem.workload).collect();
        let is_in_scope = |id: &&WorkloadId| self.namespace.is_none_or(|namespace| namespace == id.namespace());
        let mut analyse = |pod: &Pod| Analysis::for_plan(self.base, pod, self.now, false).0.into();
        for id in workloads.ids().filter(is_in_scope).filter(|id| !known.contains(id)) {
            let Some(diagnosis) = workloads.diagnose(id, Audience::Operator, &mut analyse).diagnosis else { continue };
            let Some(status) = &diagnosis.status else { continue };
            if status.is_refusal() {
                self.refused.push(diagnosis);
            } else if status.stage != Stage::Scheduling.to_string() {
                self.others_amiss += 1;
            }
        }
    }
}

/// One run is to list all that must be mended. A pod may wait only until its node is back, and needs no autoscaler then.
fn of_upgrade(ready: &ReadyNow, scenario: &Scenario, steps: &Steps) -> Forecast {
    let forecast = Forecast::thorough(ready, scenario, &[], Effort::FORECAST, steps);
    if forecast.verdict != Verdict::NeedsScaleUp {
        return forecast;
    }
    let mut unaided = scenario.clone();
    unaided.start.autoscaler = None;
    let without = Forecast::of(ready, &unaided, &[], Effort::FORECAST, steps);
    if without.verdict == Verdict::Clear { without } else { forecast }
}

/// The cluster as every forecast finds it.
pub fn start(base: &Cluster, now: Timestamp) -> Scenario {
    let steps = Steps::new(FORECAST_STEPS);
    let mut scenario = Scenario::at_rest(base, &steps);
    for pod in passed_over(&scenario, now, &steps) {
        scenario.start.hold(pod);
    }
    scenario.start.let_terminating_pods_go();
    scenario.start.autoscaler = Some(node_offers);
    scenario
}

/// The pods that fit and have long waited all the same. The simulated scheduler would place them, and the real one does not.
fn passed_over(at_rest: &Scenario, now: Timestamp, steps: &Steps) -> Vec<Key> {
    let is_old =
        |pod: &Pod| pod.metadata.creation_timestamp.is_some_and(|created| now.duration_since(created) >= SETTLE);
    let is_unanswered = |pod: &Pod| is_old(pod) && pod.status.nominated_node_name.is_empty() && pod.refusal().is_none();
    let waiting = at_rest.start.cluster.waiting.values();
    let mut pods = Vec::from_iter(waiting.filter(|pod| is_unanswered(pod)).map(|pod| pod.metadata.key()));
    if !pods.is_empty() {
        let mut fork = at_rest.start.clone();
        fork.settle(steps);
        pods.retain(|pod| fork.cluster.placed.get(pod).is_some());
    }
    pods
}
