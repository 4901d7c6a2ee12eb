//! Where a release ends: its workloads together, and each hook and CronJob alone.

use super::{Fork, Manner, Release, Released};
use crate::scheduler::Steps;

pub struct ReleaseOutcome {
    /// With the release applied, and not yet settled.
    pub start: Fork,
    pub end: Fork,
    /// In the order of the manifests. A hook or a CronJob comes with the fork on which it was judged.
    pub workloads: Vec<(Released, Option<Fork>)>,
}

impl ReleaseOutcome {
    pub fn of(mut start: Fork, release: &Release, steps: &Steps) -> Self {
        let workloads = release.workloads(&start.cluster);
        start.apply_objects(release);
        let before_workloads = start.clone();
        workloads.iter().filter(|each| !each.is_apart()).for_each(|each| start.apply_workload(each));
        let mut end = start.clone();
        end.settle(steps);
        let alone = |workload: &Released| {
            if workload.manner == Manner::Hook { &before_workloads } else { &end }.with_workload(workload, steps)
        };
        let workloads = workloads.into_iter().map(|each| (each.is_apart().then(|| alone(&each)), each));
        let workloads = workloads.map(|(fork, each)| (each, fork)).collect();
        Self { start, end, workloads }
    }
}
