//! podfit says why a Kubernetes workload lacks its pods, and what to change.
//!
//! It is a program. This library exists for its two binaries, its demo and its benchmarks; other programs should read
//! podfit's resources, or what its commands print with `-o json`.

mod api;
mod audit;
mod cli;
mod cluster;
mod controller;
mod diagnosis;
mod explainer;
mod findings;
mod k8s;
#[cfg(test)]
mod layers;
mod limits;
mod plan;
mod proof;
#[cfg(test)]
mod registry;
mod render;
mod scheduler;
mod simulation;
mod sources;
#[cfg(test)]
mod testing;
mod text;
mod wait;
mod workloads;

use std::io::{self, Read};

pub use self::cli::run;
use self::{
    diagnosis::Audience,
    explainer::{Explainer, Selection},
    sources::LoadedCluster,
};

/// A cluster at rest, held in memory.
pub struct Snapshot(LoadedCluster);

impl Snapshot {
    /// Reads what `podfit snapshot` or `kubectl get -o json` or `-o yaml` printed.
    pub fn read(input: impl Read + Send) -> io::Result<Self> {
        LoadedCluster::of_stream(input).map(Self).map_err(|fault| io::Error::new(io::ErrorKind::InvalidData, fault))
    }

    /// Analyses every unscheduled pod afresh, and returns what `podfit explain --settle 0s -o json` prints.
    pub fn diagnose(&self) -> String {
        let explainer = Explainer {
            now: self.0.now,
            settle: jiff::SignedDuration::ZERO,
            audience: Audience::Operator,
            all_nodes: false,
            replicas_once: false,
        };
        render::json(&render::list(&explainer.diagnose(&self.0.cluster, &Selection::default()).0))
    }

    /// Returns what `podfit plan -o json` prints.
    pub fn plan(&self) -> String {
        render::json(&plan::make(&self.0.cluster, Vec::new(), None, self.0.now))
    }
}
