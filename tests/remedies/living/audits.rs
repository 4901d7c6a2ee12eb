//! The promise of the audit: what it flags fails, what it passes comes through, and a verified remedy ends the risk.
//!
//! A round plants faults and their twins side by side, and audits that cluster live. A trial changes its scene, so
//! each later one is compared with a new audit, of that scene alone.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;
use testbed::objects::{items, name, namespace, text};
use testbed::{ControlPlane, setting};

use super::faults::{FAULTS, Fault, SUBJECT};
use super::scene::{Counts, LAST_CHANCE, Scene, TICK, podfit};
use super::trials::{Check, Place, Trial, places_of};

const STRATEGIES: [&str; 3] = ["surge", "replace", "reboot"];
/// How long a scene stands still before a failure that was foretold is believed. Any other gets [`LAST_CHANCE`].
const STUCK: Duration = Duration::from_secs(6);

#[derive(Default)]
struct Tally {
    plantings: AtomicU64,
    /// The planted faults that did make their workload fail.
    struck: AtomicU64,
    /// How often each thing happened.
    counts: Mutex<BTreeMap<String, u64>>,
    wrong: Mutex<Vec<String>>,
}

/// A fault or its twin. One seed gives the same objects each time, though the scheduler may place the pods otherwise.
struct Case<'a> {
    plane: &'a ControlPlane,
    tally: &'a Tally,
    fault: &'a Fault,
    is_faulty: bool,
    seed: u64,
    strategy: &'a str,
}

/// One of the risks in an audit.
struct Risk {
    app: String,
    check: Check,
    entry: Value,
}

/// Plays rounds until `wanted` faults have struck. Returns what the audit got wrong.
pub fn play(plane: &ControlPlane, wanted: u64) -> Vec<String> {
    let (tally, first) = (Tally::default(), setting("PODFIT_TEST_SEED", 0));
    // A debug build is slow to audit more faults than that at once.
    let (round, mut next) = (setting("PODFIT_TEST_ROUND", 4), first);
    while tally.struck.load(Relaxed) < wanted {
        assert!(next < first + 2 * wanted, "too few of the planted faults strike");
        let seeds = next..next + round.min(wanted - tally.struck.load(Relaxed));
        let strategy = STRATEGIES[(next / round) as usize % STRATEGIES.len()];
        next = seeds.end;
        // By steps of five, a short round has faults for most checks, and a long run as many of each kind.
        let case = |seed, is_faulty| {
            let fault = &FAULTS[(seed % FAULTS.len() as u64) as usize * 5 % FAULTS.len()];
            Case { plane, tally: &tally, fault, is_faulty, seed, strategy }
        };
        play_round(plane, strategy, &Vec::from_iter(seeds.flat_map(|seed| [case(seed, true), case(seed, false)])));
        println!("{} of {} planted faults have struck", tally.struck.load(Relaxed), next - first);
    }
    tally.counts.lock().unwrap().iter().for_each(|(what, count)| println!("{count:>5} {what}"));
    tally.wrong.into_inner().unwrap()
}

fn play_round(plane: &ControlPlane, strategy: &str, cases: &[Case<'_>]) {
    let scenes: Vec<Scene<'_>> = thread::scope(|scope| {
        let planting: Vec<_> = cases.iter().map(|case| scope.spawn(|| case.plant())).collect();
        planting.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let audit = podfit(plane, &["audit", "-A", "--strategy", strategy]);
    thread::scope(|scope| {
        for (case, scene) in cases.iter().zip(scenes) {
            let risks = risks_in(&audit, &scene);
            scope.spawn(move || {
                // For the report of a wrong answer.
                scene.save();
                case.follow(scene, &risks);
            });
        }
    });
}

impl<'a> Case<'a> {
    fn plant(&self) -> Scene<'a> {
        let name = format!("audit-{}-{}", self.seed, self.tally.plantings.fetch_add(1, Relaxed));
        let mut scene = Scene::new(self.plane, name, self.seed);
        self.fault.plant(&mut scene, self.is_faulty);
        scene.take_stock();
        scene
    }

    /// With the checks whose risks can stand for this one.
    fn audit(&self, scene: &Scene<'_>, check: Check) -> Vec<Risk> {
        let checks = Check::ALL.into_iter().filter(|other| other.stands_for(check)).map(|other| format!("{other:?}"));
        let checks = Vec::from_iter(checks).join(",");
        risks_in(&scene.podfit(&["audit", "--check", &checks, "--strategy", self.strategy]), scene)
    }

    /// The fault's own trial comes first. The audit's other risks, and its remedies, each get a new planting.
    fn follow(&self, mut scene: Scene<'a>, risks: &[Risk]) {
        let own = self.fault.check;
        let comes_through = self.compare(&mut scene, risks, SUBJECT, own);
        let kind = if self.is_faulty { "faults" } else { "twins" };
        self.count(format!("{kind} that {}", if comes_through { "come through" } else { "fail" }));
        self.tally.struck.fetch_add(u64::from(self.is_faulty && !comes_through), Relaxed);

        thread::scope(|scope| {
            for risk in risks {
                if (risk.app.as_str(), risk.check) != (SUBJECT, own) {
                    scope.spawn(|| {
                        let mut scene = self.plant();
                        let risks = self.audit(&scene, risk.check);
                        self.compare(&mut scene, &risks, &risk.app, risk.check)
                    });
                }
                for remedy in risk.verified_remedies() {
                    scope.spawn(move || self.follow_remedy(risk, text(&remedy["action"])));
                }
            }
            if comes_through {
                self.try_other_checks(&mut scene);
            }
        });
    }

    /// In a drawn order, for as long as the subject comes through.
    fn try_other_checks(&self, scene: &mut Scene<'_>) {
        let mut others = Vec::from_iter(Check::ALL.into_iter().filter(|check| *check != self.fault.check));
        Rng::with_seed(self.seed).shuffle(&mut others);
        for check in others {
            if !rests_whole(scene) || !self.compare(scene, &self.audit(scene, check), SUBJECT, check) {
                return;
            }
        }
    }

    fn follow_remedy(&self, of: &Risk, action: &str) {
        let mut scene = self.plant();
        let (risks, is_it) =
            (self.audit(&scene, of.check), |risk: &&Risk| (&risk.app, risk.check) == (&of.app, of.check));
        let mut remedies = risks.iter().filter(is_it).flat_map(Risk::verified_remedies);
        let Some(remedy) = remedies.find(|remedy| remedy["action"] == action) else {
            return self.count("remedies that a second planting is not offered".into());
        };
        self.count(format!("remedies carried out: {action}"));
        if let Err(fault) = scene.carry_out(std::slice::from_ref(remedy)).and_then(|()| scene.check(&Counts::new())) {
            return self.complain(&scene, &format!("{fault}\nafter {remedy}"));
        }
        if !scene.reaches(LAST_CHANCE, Scene::has_finished_rollouts) {
            return self.complain(&scene, &format!("a rollout hangs\nafter {remedy}"));
        }
        scene.take_stock();
        let left = self.audit(&scene, of.check);
        if let Some(risk) = left.iter().find(|risk| risk.app == of.app && risk.check.stands_for(of.check)) {
            return self.complain(&scene, &format!("{} is left\nafter {remedy}", risk.entry));
        }
        self.compare(&mut scene, &left, &of.app, of.check);
    }

    /// Carries out the check's trial, and holds the audit to its outcome. Returns whether the workload comes through.
    fn compare(&self, scene: &mut Scene<'_>, risks: &[Risk], app: &str, check: Check) -> bool {
        if !matches!(check, Check::NodeLoss | Check::ZoneLoss) {
            return self.compare_at(scene, risks, app, check, None);
        }
        let places = places_of(scene, app, check);
        let (fullest, others) = places.split_first().expect("a workload that runs");
        // Each other zone goes too. The pods have moved by then.
        let mut others = others.iter().filter(|_| check == Check::ZoneLoss);
        self.compare_at(scene, risks, app, check, Some(fullest))
            && others.all(|zone| {
                !rests_whole(scene) || self.compare_at(scene, &self.audit(scene, check), app, check, Some(zone))
            })
    }

    fn compare_at(&self, scene: &mut Scene<'_>, risks: &[Risk], app: &str, check: Check, lost: Option<&Place>) -> bool {
        let told = risks.iter().find(|risk| risk.app == app && risk.check.stands_for(check) && risk.is_about(lost));
        let is_sure = told.is_some_and(|risk| risk.check == check && !risk.says_may());
        // "Would" is said of the likeliest order, the oldest first. All else must hold in any.
        let mut nodes = scene.nodes();
        if !is_sure {
            scene.dice.shuffle(&mut nodes);
        }
        let mut trial = Trial { scene, app, patience: if told.is_some() { STUCK } else { LAST_CHANCE } };
        let comes_through = match (check, lost) {
            (_, Some(place)) => trial.lose(place),
            (Check::Rollout, _) => trial.roll_out(),
            (Check::Upgrade, _) => trial.upgrade(&nodes, self.strategy),
            _ => trial.restart(),
        };

        let order: Vec<_> = nodes.iter().map(name).collect();
        let outcome = match (told, comes_through) {
            (None, true) => "not flagged, and come through",
            (Some(_), false) => "flagged, and fail",
            (Some(risk), true) if is_sure => {
                self.complain(
                    scene,
                    &format!("{app} comes through, with nodes in {order:?}, in spite of {}", risk.entry),
                );
                "flagged wrongly"
            }
            (Some(_), true) => "flagged as may or under an earlier check, and come through",
            (None, false) => {
                self.complain(scene, &format!("{app} fails {check:?} unflagged, with nodes in {order:?}"));
                "missed"
            }
        };
        self.count(format!("trials {outcome}: {check:?}"));
        comes_through
    }

    fn count(&self, what: String) {
        *self.tally.counts.lock().unwrap().entry(what).or_default() += 1;
    }

    fn complain(&self, scene: &Scene<'_>, fault: &str) {
        let Self { seed, strategy, .. } = self;
        let kind = format!("{}{}", self.fault.name, if self.is_faulty { "" } else { "'s twin" });
        let complaint = format!("PODFIT_TEST_SEED={seed} ({kind}, {strategy}): {fault}\n{}", scene.describe());
        eprintln!("{complaint}");
        self.tally.wrong.lock().unwrap().push(complaint);
    }
}

impl Risk {
    fn is_about(&self, lost: Option<&Place>) -> bool {
        let Some(place) = lost.filter(|_| self.check != Check::Restart) else { return true };
        let is_lost = |named: &str| named == place.name || place.nodes.iter().any(|node| name(node) == named);
        items(&self.entry["where"]).iter().any(|named| is_lost(text(named)))
    }

    fn says_may(&self) -> bool {
        text(&self.entry["summary"]).split(". ").next().is_some_and(|lead| lead.contains(" may "))
    }

    fn verified_remedies(&self) -> impl Iterator<Item = &Value> {
        items(&self.entry["remedies"]).iter().filter(|remedy| remedy["verified"] == true)
    }
}

fn risks_in(audit: &Value, scene: &Scene<'_>) -> Vec<Risk> {
    let mut risks = Vec::new();
    for item in items(&audit["items"]).iter().filter(|item| namespace(item) == scene.name) {
        for entry in items(&item["status"]["risks"]) {
            let check = Check::ALL.into_iter().find(|check| entry["check"] == format!("{check:?}")).expect("a check");
            risks.push(Risk { app: text(&item["spec"]["workloadRef"]["name"]).into(), check, entry: entry.clone() });
        }
    }
    risks
}

/// Whether the subject has all its pods again. If so, the scene is ready for another trial.
fn rests_whole(scene: &mut Scene<'_>) -> bool {
    let is_whole = scene.reaches(STUCK, |scene| scene.has(SUBJECT) >= scene.had(SUBJECT));
    scene.settle(2 * TICK);
    scene.take_stock();
    is_whole
}
