//! On seeded random clusters, the scheduler places the pod after the steps of every verified remedy.
//!
//! `PODFIT_TEST_REMEDIES` sets how many to replay at least, and `PODFIT_TEST_SEED` the first cluster's seed.

use std::collections::BTreeMap;

use testbed::objects::{items, name, text};
use testbed::random::{Purpose, RandomCluster, Recipe, fixtures};
use testbed::{ControlPlane, Placement, Rehearsal, Stage, setting};

use crate::PODFIT;

const QUICK_RUN: u64 = 40;

#[test]
fn every_verified_remedy_places_its_pod() {
    let wanted = setting("PODFIT_TEST_REMEDIES", QUICK_RUN);
    let plane = ControlPlane::start();
    let mut stage = Stage::new(&plane);
    stage.add_all(&fixtures());
    let minor = plane.minor_version();
    let mut replayed = BTreeMap::new();
    let first = setting("PODFIT_TEST_SEED", 0);
    for seed in first..first + wanted {
        let recipe = Recipe { seed, purpose: Purpose::Remedies, minor, nodes: 2 + seed as usize % 5, probes: 12 };
        let cluster = recipe.generate();
        let failures = replay_all(&plane, &cluster, &mut replayed);
        let objects: Vec<_> = cluster.objects.iter().map(|object| format!("---\n{object}")).collect();
        assert!(failures.is_empty(), "PODFIT_TEST_SEED={seed}:\n{}\n\n{}", failures.join("\n\n"), objects.join("\n"));
        if replayed.values().sum::<u64>() >= wanted {
            break;
        }
    }
    assert!(replayed.values().sum::<u64>() >= wanted, "too few remedies are verified: {replayed:?}");
    replayed.iter().for_each(|(action, count)| println!("{action:16} {count:5}"));
    println!("{} remedies replayed, none failed", replayed.values().sum::<u64>());
}

/// Counts each remedy under its action, and describes those that failed.
fn replay_all(plane: &ControlPlane, cluster: &RandomCluster, replayed: &mut BTreeMap<String, u64>) -> Vec<String> {
    let mut stage = Stage::new(plane);
    stage.add_all(&cluster.objects);
    // Each is replayed alone, so each is diagnosed alone: a remedy may count on another pod that waits being placed.
    let (mut subjects, mut diagnoses) = (Vec::new(), Vec::new());
    for probe in &cluster.probes {
        let subject = stage.add(&probe.pod);
        diagnoses.extend(plane.explain(PODFIT, &["-A"]));
        stage.remove(&subject);
        subjects.push(subject);
    }

    let mut rehearsal = Rehearsal::new(&mut stage);
    let mut failures = Vec::new();
    for subject in &subjects {
        let diagnosis =
            diagnoses.iter().find(|diagnosis| name(diagnosis) == name(subject)).expect("a diagnosis of each probe");
        for remedy in items(&diagnosis["status"]["remedies"]).iter().filter(|remedy| remedy["verified"] == true) {
            *replayed.entry(text(&remedy["action"]).into()).or_default() += 1;
            if let Placement::Refused(message) = rehearsal.replay(subject, remedy) {
                failures.push(format!(
                    "{} is refused: {message}\nafter {remedy}\nspec {}",
                    name(subject),
                    subject["spec"]
                ));
            }
        }
    }
    failures
}
