//! podfit against the real scheduler, plugin by plugin and node by node, on seeded random clusters and profiles.
//!
//! `PODFIT_TEST_CLUSTERS` sets how many clusters to compare, `PODFIT_TEST_SEED` the first one's seed, and
//! `PODFIT_TEST_KUBERNETES` the scheduler's version. Add `-- --nocapture` to see the counts.

mod comparison;
mod extender;
mod oracle;
mod profiles;
mod shrink;

use testbed::random::{Purpose, RANDOM_PROFILES, Recipe, fixtures};
use testbed::{ControlPlane, Stage, setting};

use crate::comparison::{Tally, compare};
use crate::oracle::Oracle;

const QUICK_RUN: u64 = 2;
/// Nodes and probes, chosen by seed. Small clusters reach the rules about empty domains and first pods; large ones
/// give the most verdicts for each pod.
const SIZES: [(usize, usize); 4] = [(4, 20), (24, 25), (12, 30), (200, 40)];

#[test]
fn every_verdict_is_the_schedulers() {
    let plane = ControlPlane::start();
    let mut stage = Stage::new(&plane);
    stage.add_all(&fixtures());
    let (oracle, minor) = (Oracle::new(&plane), plane.minor_version());
    let (first_seed, mut tally) = (setting("PODFIT_TEST_SEED", 0), Tally::default());
    for seed in first_seed..first_seed + setting("PODFIT_TEST_CLUSTERS", QUICK_RUN) {
        let (nodes, probes) = SIZES[seed as usize % SIZES.len()];
        let cluster = Recipe { seed, purpose: Purpose::Verdicts, minor, nodes, probes }.generate();
        let mismatches = compare(&oracle, &cluster, &mut tally);
        if let Some(first) = mismatches.first() {
            mismatches.iter().for_each(|mismatch| println!("{mismatch}"));
            let (small, mismatch) = shrink::smallest_showing(&oracle, cluster, first);
            let profile = small.profiles.iter().filter(|profile| profile["schedulerName"] == first.profile);
            let objects: Vec<_> = profile.chain(small.everything()).map(|object| format!("---\n{object}")).collect();
            panic!("PODFIT_TEST_SEED={seed} on Kubernetes 1.{minor}: {mismatch}\n{}", objects.join("\n"));
        }
    }
    println!("Kubernetes 1.{minor}\n{tally}");
    for profile in oracle.plugins().iter().chain(&RANDOM_PROFILES) {
        assert!(tally.has_both_outcomes(profile), "{profile} did not both pass and refuse a node");
    }
}
