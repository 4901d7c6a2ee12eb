//! The scenarios of each check, and the workloads that fail in them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::Itertools;
use jiff::Timestamp;

use super::subjects::Subjects;
use crate::{
    api::Check,
    cluster::{Cluster, NodeInfo, Owner, PodInfo, Refusal, platforms},
    k8s::{Key, Kind, Str},
    limits::{CHECK_STEPS, FORECAST_STEPS, PODS_TO_RESTART},
    plan,
    proof::{Effort, Failure, Forecast, Impact, ReadyNow, Unknown},
    scheduler::{NodeLocal, Steps},
    simulation::{Change, Fork, Scenario, Strategy, budgets_over, next_like},
};

pub struct Checks<'a> {
    pub cluster: &'a Cluster,
    pub now: Timestamp,
    pub ready: ReadyNow,
    start: Scenario,
    strategy: Strategy,
}

/// A workload that fails a check.
pub struct Failed {
    pub check: Check,
    pub impact: Impact,
    pub scenario: Scenario,
    /// Where the scenario ends if nobody acts.
    pub end: Arc<Fork>,
    /// The node or zone in question.
    pub place: Option<Str>,
    /// Whether the input has all that the scenario needs.
    pub is_known: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub risks: Vec<Failed>,
    pub unknowns: BTreeMap<Check, BTreeSet<Unknown>>,
    /// For each of several zones, how many workloads its loss would leave short.
    pub zones: Vec<(Str, usize)>,
    failed: BTreeSet<(Owner, Check)>,
}

impl<'a> Checks<'a> {
    pub fn of(cluster: &'a Cluster, now: Timestamp, strategy: Strategy) -> Self {
        Self { cluster, now, ready: ReadyNow::of(cluster), start: plan::start(cluster, now), strategy }
    }

    /// Each fault is told once, so a check is also made where a wanted one depends on it. `everyone` has the workloads
    /// that were not asked about too.
    pub fn run(&mut self, subjects: &Subjects, everyone: &Subjects, wanted: &[Check]) -> Outcome {
        let mut outcome = Outcome::default();
        let moves_others = wanted.iter().any(|check| *check >= Check::Upgrade);
        let restarted = if moves_others { everyone } else { subjects };
        for owner in restarted.of_check(Check::Restart) {
            for (change, node) in self.restarts(owner) {
                self.check(Check::Restart, change, node, restarted, &mut outcome);
            }
        }
        self.forget_templates(outcome.risks.iter().map(|risk| &risk.impact.owner));
        outcome.risks.retain(|risk| subjects.gets(&risk.impact.owner, Check::Restart));
        for unknowns in outcome.unknowns.values_mut() {
            unknowns.retain(|unknown| unknown.workload().is_none_or(|owner| subjects.gets(owner, Check::Restart)));
        }

        for owner in subjects.of_check(Check::Rollout).filter(|_| wanted.contains(&Check::Rollout)) {
            self.check(Check::Rollout, Change::RestartRollout(owner.clone()), None, subjects, &mut outcome);
        }
        if wanted.contains(&Check::Upgrade) && subjects.of_check(Check::Upgrade).next().is_some() {
            let all = self.cluster.nodes.iter().map(|node| node.name.clone()).collect();
            self.check(Check::Upgrade, Change::Upgrade(all, self.strategy), None, subjects, &mut outcome);
        }
        if wanted.contains(&Check::NodeLoss) || wanted.contains(&Check::ZoneLoss) {
            // A workload that has a ready pod on another node outlives this one.
            let sole = subjects.of_check(Check::NodeLoss).filter_map(|owner| self.only_node_of(owner));
            for node in sole.collect::<BTreeSet<_>>() {
                self.check(Check::NodeLoss, Change::Lose(vec![node.clone()]), Some(node), subjects, &mut outcome);
            }
        }
        let zones = self.zones();
        for (zone, nodes) in zones.iter().filter(|_| wanted.contains(&Check::ZoneLoss) && zones.len() > 1) {
            let short =
                self.check(Check::ZoneLoss, Change::Lose(nodes.clone()), Some(zone.clone()), subjects, &mut outcome);
            outcome.zones.push((zone.clone(), short));
        }
        outcome
    }

    /// Plays one scenario. Returns how many of the check's workloads end with fewer ready pods.
    fn check(
        &mut self,
        check: Check,
        change: Change,
        place: Option<Str>,
        subjects: &Subjects,
        outcome: &mut Outcome,
    ) -> usize {
        let about = change.workload().cloned();
        if about.as_ref().is_some_and(|owner| outcome.is_told(owner, check)) {
            return 0;
        }
        let (scenario, forecast) = self.forecast(check, change, outcome);
        let is_subject = |owner: &Owner| about.as_ref().is_none_or(|it| it == owner) && subjects.gets(owner, check);
        let unknowns =
            forecast.unknowns.iter().filter(|unknown| self.bears_on(unknown, &is_subject)).cloned().collect_vec();
        let short = forecast.impacts.iter().filter(|it| is_subject(&it.owner) && it.after < it.before).count();

        let end = Arc::new(forecast.end);
        for impact in forecast.impacts.into_iter().chain(forecast.in_other_courses) {
            if is_subject(&impact.owner) && !outcome.is_told(&impact.owner, check) && self.is_risk(check, &impact) {
                outcome.failed.insert((impact.owner.clone(), check));
                let (scenario, end, place) = (scenario.clone(), Arc::clone(&end), place.clone());
                outcome.risks.push(Failed { check, impact, scenario, end, place, is_known: unknowns.is_empty() });
            }
        }
        outcome.unknowns.entry(check).or_default().extend(unknowns);
        short
    }

    /// A webhook whose own pod would not come back is that workload's risk. The others are checked without it.
    fn forecast(&mut self, check: Check, change: Change, outcome: &Outcome) -> (Scenario, Forecast) {
        loop {
            let scenario = self.start.with(vec![change.clone()]);
            let forecast = self.play(check, &scenario);
            let is_for_all = change.workload().is_none();
            let is_told = |server: &Owner| outcome.is_told(server, Check::Restart);
            let refusals = forecast.impacts.iter().chain(&forecast.in_other_courses).filter_map(Impact::refusal);
            let mut down =
                refusals.filter_map(|it| if let Refusal::WebhookDown(hook) = it { Some(hook) } else { None });
            let down = down.find(|hook| is_for_all && self.cluster.workloads_behind(&hook.service).iter().any(is_told));
            let Some(webhook) = down else { return (scenario, forecast) };
            self.start.start.cluster.remove(webhook.kind, &Key::new(&Str::default(), &webhook.configuration));
        }
    }

    fn play(&self, check: Check, scenario: &Scenario) -> Forecast {
        let (ready, steps) = (&self.ready, &Steps::new(CHECK_STEPS));
        match check {
            Check::Restart | Check::Rollout => Forecast::of(ready, scenario, &[], Effort::AUDIT, steps),
            Check::NodeLoss => Forecast::thorough(ready, scenario, &[], Effort::AUDIT, steps),
            Check::Upgrade | Check::ZoneLoss => {
                Forecast::thorough(ready, scenario, &[], Effort::WIDE_AUDIT, &Steps::new(FORECAST_STEPS))
            }
        }
    }

    /// A next pod that differs from the running one may take others' room. That is its own workload's risk, so for the
    /// other checks it comes back as it runs.
    fn forget_templates<'o>(&mut self, owners: impl Iterator<Item = &'o Owner>) {
        for pod in owners.flat_map(|owner| self.ready.pods_of(owner)) {
            for owner in self.cluster.owners_of(&pod.to_pod()) {
                self.start.start.change_workload(&owner, |workload| workload.spec.template = None);
            }
        }
    }

    fn is_risk(&self, check: Check, impact: &Impact) -> bool {
        let Some((failure, _)) = &impact.failure else { return false };
        let is_at_once = matches!(failure, Failure::AllReplicasAtOnce(_));
        match check {
            Check::Restart | Check::Rollout => !is_at_once,
            Check::Upgrade => !is_at_once || self.only_node_of(&impact.owner).is_some(),
            Check::NodeLoss | Check::ZoneLoss => impact.after == 0 || (impact.before >= 2 && impact.lowest == 0),
        }
    }

    fn bears_on(&self, unknown: &Unknown, is_subject: &dyn Fn(&Owner) -> bool) -> bool {
        let Unknown::BudgetOwner(budget, _) = unknown else { return unknown.workload().is_none_or(is_subject) };
        let is_under_it =
            |pod: &Arc<PodInfo>| budgets_over(self.cluster, &pod.shared).any(|it| it.metadata.key() == *budget);
        self.ready.0.iter().any(|(owner, pods)| is_subject(owner) && pods.first().is_some_and(is_under_it))
    }

    /// The pods to delete, each with its node. One that still fits there frees its own room, so few of those are tried.
    fn restarts(&self, owner: &Owner) -> Vec<(Change, Option<Str>)> {
        if owner.known_kind() == Some(Kind::CronJob) {
            return vec![(Change::RunCronJob(owner.clone()), None)];
        }
        let cluster = self.cluster;
        let template = cluster.workload(owner).and_then(|workload| workload.template());
        let (mut misfits, mut others) = (Vec::new(), Vec::new());
        for alike in self.ready.pods_of(owner).iter().into_group_map_by(|pod| Arc::as_ptr(&pod.shared)).into_values() {
            let mut next = next_like(cluster, &alike[0].to_pod());
            if next.is_daemon() {
                next.spec.affinity.node_affinity =
                    template.map(|it| it.spec.affinity.node_affinity.clone()).unwrap_or_default();
            }
            cluster.admit(&mut next).ok();
            let local = NodeLocal::of(cluster, &next);
            for (pod, node) in alike.into_iter().filter_map(|pod| Some((pod, cluster.nodes.named(&pod.node)?))) {
                if next.is_daemon() && !node.should_run_daemon(&next.spec) {
                    continue;
                }
                let fits_again = local.may_fit(&node.without(|other| other == &**pod));
                // Rules that look beyond the node may favour another zone.
                let zone = node.zone().filter(|_| !local.decides_alone(cluster, &next));
                if fits_again { others.push((pod, zone)) } else { misfits.push(pod) }
            }
        }
        misfits.sort_by_key(|pod| &pod.name);
        others.sort_by_key(|(pod, _)| &pod.name);
        let others = others.into_iter().unique_by(|(pod, zone)| (Arc::as_ptr(&pod.shared), *zone)).map(|(pod, _)| pod);
        let pods = misfits.into_iter().chain(others).take(PODS_TO_RESTART);
        pods.map(|pod| (Change::DeletePod(owner.clone(), pod.name.clone()), Some(pod.node.clone()))).collect()
    }

    fn only_node_of(&self, owner: &Owner) -> Option<Str> {
        let name = self.ready.pods_of(owner).iter().map(|pod| &pod.node).all_equal_value().ok()?;
        self.cluster.nodes.named(name).filter(|node| is_a_machine(node)).map(|node| node.name.clone())
    }

    fn zones(&self) -> BTreeMap<Str, Vec<Str>> {
        let nodes = self.cluster.nodes.iter().filter(|node| is_a_machine(node));
        nodes.filter_map(|node| Some((node.zone()?.clone(), node.name.clone()))).into_group_map().into_iter().collect()
    }
}

impl Outcome {
    /// Whether the workload has this risk already, or one that stands for it.
    fn is_told(&self, owner: &Owner, check: Check) -> bool {
        self.failed.contains(&(owner.clone(), check)) || self.is_told_earlier(owner, check)
    }

    /// Whether it has a risk of an earlier check that stands for this one.
    pub fn is_told_earlier(&self, owner: &Owner, check: Check) -> bool {
        let has = |earlier| earlier < check && self.failed.contains(&(owner.clone(), earlier));
        has(Check::Restart) || has(Check::NodeLoss)
    }
}

fn is_a_machine(node: &NodeInfo) -> bool {
    !platforms::is_virtual(&node.object)
}
