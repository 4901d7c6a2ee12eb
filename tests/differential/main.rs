//! podfit against the real scheduler, plugin by plugin and node by node, on seeded random clusters.
//!
//! `PODFIT_TEST_VERDICTS` sets how many verdicts to compare at least, `PODFIT_TEST_SEED` the first cluster's seed, and
//! `PODFIT_TEST_KUBERNETES` the scheduler's version. Add `-- --nocapture` to see the counts.

mod comparison;
mod extender;
mod oracle;
mod shrink;

use testbed::random::{Purpose, Recipe, fixtures};
use testbed::{ControlPlane, Stage, setting};

use crate::comparison::{Tally, compare};
use crate::oracle::Oracle;

const QUICK_RUN: u64 = 12_000;
/// Nodes and probes, chosen by seed. Small clusters reach the rules about empty domains and first pods; large ones
/// give the most verdicts for each pod.
const SIZES: [(usize, usize); 4] = [(4, 25), (12, 25), (40, 30), (200, 40)];

#[test]
fn every_verdict_is_the_schedulers() {
    let wanted = setting("PODFIT_TEST_VERDICTS", QUICK_RUN);
    let plane = ControlPlane::start();
    let mut stage = Stage::new(&plane);
    stage.add_all(&fixtures());
    let (oracle, minor) = (Oracle::new(&plane), plane.minor_version());
    let mut tally = Tally::default();
    for seed in setting("PODFIT_TEST_SEED", 0).. {
        let (nodes, probes) = SIZES[seed as usize % SIZES.len()];
        let cluster = Recipe { seed, purpose: Purpose::Verdicts, minor, nodes, probes }.generate();
        let mismatches = compare(&oracle, &cluster, &mut tally);
        if let Some(first) = mismatches.first() {
            mismatches.iter().for_each(|mismatch| println!("{mismatch}"));
            let (small, mismatch) = shrink::smallest_showing(&oracle, cluster, first);
            let objects: Vec<_> = small.everything().map(|object| format!("---\n{object}")).collect();
            panic!("PODFIT_TEST_SEED={seed} on Kubernetes 1.{minor}: {mismatch}\n{}", objects.join("\n"));
        }
        if tally.verdicts() >= wanted {
            break;
        }
    }
    println!("Kubernetes 1.{minor}\n{tally}");
    for plugin in oracle.plugins() {
        assert!(tally.has_both_outcomes(plugin), "{plugin} did not both pass and refuse a node");
    }
}
