//! What a step of the worker reads, and what it decides.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use tokio::time::Instant;
use tracing::{debug, info_span};

use crate::{
    cluster::{Cluster, WorkloadId},
    controller::{
        draft::Wanted,
        metrics::{Metrics, PodCounts, Wait},
        options::Options,
        output::Target,
        state::Revision,
    },
    diagnosis::{Analysis, Proofs},
    k8s::Pod,
};

/// The model at one moment, with the settings to judge it by.
pub struct View<'a> {
    /// Its timestamps go by `cluster.now`, and timers by `now`, which never jumps.
    pub cluster: &'a Cluster,
    pub now: Instant,
    pub revision: Revision,
    pub options: &'a Options,
    pub metrics: &'a Metrics,
    pub analysis_of: fn(&Cluster, &Pod, &mut Proofs) -> Analysis,
}

#[derive(Default)]
pub struct Decisions {
    pub writes: Vec<(Target, Wanted)>,
    /// Changes to the census. `None` removes a workload from it.
    pub pods: Vec<(WorkloadId, Option<PodCounts>)>,
    pub waits: Vec<(WorkloadId, Option<Wait>)>,
}

impl<'a> View<'a> {
    pub fn new(cluster: &'a Cluster, revision: Revision, options: &'a Options, metrics: &'a Metrics) -> Self {
        let analysis_of = |cluster: &Cluster, pod: &Pod, proofs: &mut Proofs| {
            Analysis::sharing(cluster, pod, cluster.now, false, proofs)
        };
        Self { cluster, now: Instant::now(), revision, options, metrics, analysis_of }
    }

    pub fn analyse(&self, pod: &Pod, proofs: &mut Proofs) -> Arc<Analysis> {
        let (_span, began) = (info_span!("analysis", pod = %pod.metadata.key()).entered(), Instant::now());
        let analysis = (self.analysis_of)(self.cluster, pod, proofs);
        self.metrics.analysis_duration.observe(began.elapsed().as_secs_f64());
        debug!(took = ?began.elapsed(), "analysed");
        Arc::new(analysis)
    }

    /// Runs analysis or wording, which change nothing but a cache, so that a bug in them costs only this one result.
    pub fn guarded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| _ = self.metrics.panics().inc()).ok()
    }
}
