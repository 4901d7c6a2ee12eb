//! The model at one moment, with the settings to judge it by, and the way to hand back what is decided.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use imbl::{OrdMap, OrdSet};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;
use tracing::{debug, info_span};

use super::{
    metrics::Metrics,
    options::Options,
    state::{Revision, State},
};
use crate::{
    cluster::{Cluster, Owner, WorkloadId},
    diagnosis::{Analysis, Proofs},
    k8s::{Key, Kind, Pod, Str},
    text::Audience,
};

pub struct View<'a> {
    /// Its timestamps go by `cluster.now`, and timers by `now`, which never jumps.
    pub cluster: Cluster,
    pub now: Instant,
    pub unscheduled: OrdMap<WorkloadId, OrdSet<Key>>,
    pub revision: Revision,
    pub term: u64,
    pub options: &'a Options,
    pub metrics: &'a Metrics,
    pub analysis_of: fn(&Cluster, &Pod, &mut Proofs) -> Analysis,
    state: &'a Mutex<State>,
}

impl<'a> View<'a> {
    /// `None` if this replica may not write.
    pub fn of(state: &'a Mutex<State>, options: &'a Options, metrics: &'a Metrics) -> Option<Self> {
        let current = state.lock();
        if !current.may_write() {
            return None;
        }
        Some(Self {
            cluster: Cluster { now: Timestamp::now(), ..current.cluster.clone() },
            now: Instant::now(),
            unscheduled: current.unscheduled.workloads.clone(),
            revision: current.revision,
            term: current.term,
            options,
            metrics,
            analysis_of: |cluster, pod, proofs| Analysis::sharing(cluster, pod, cluster.now, false, proofs),
            state,
        })
    }

    /// Does nothing if the Lease has been lost since, as another leader may then have overruled this view.
    pub fn with_state<T: Default>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        if state.term == self.term { change(&mut state) } else { T::default() }
    }

    /// A namespace that is terminating refuses every new object.
    pub fn takes_objects(&self, namespace: &Str) -> bool {
        self.cluster.namespaces.named(namespace).is_none_or(|namespace| !namespace.metadata.is_terminating())
    }

    /// For whom to word what is stored about a workload, given its pods and their owners. Argo CD shows an application's
    /// whole tree with its own rights, to people who may have none in the cluster.
    pub fn audience_for(&self, objects: impl IntoIterator<Item = Owner>) -> Audience {
        let is_in_argo_cd = || objects.into_iter().any(|object| self.is_from_argo_cd(&object));
        let is_redacted = self.options.redact || (!self.options.full_for_argocd && is_in_argo_cd());
        if is_redacted { Audience::Tenant } else { Audience::Operator }
    }

    fn is_from_argo_cd(&self, object: &Owner) -> bool {
        let cluster = &self.cluster;
        if object.known_kind() != Some(Kind::Pod) {
            return cluster.workload(object).is_some_and(|workload| workload.metadata.argo_application().is_some());
        }
        cluster.waiting.get(&object.key).is_some_and(|pod| pod.metadata.argo_application().is_some())
            || cluster.placed.get(&object.key).is_some_and(|pod| pod.shared.is_from_argo_cd)
            || cluster.failed.get(&object.key).is_some_and(|pod| pod.shared.is_from_argo_cd)
    }

    pub fn analyse(&self, pod: &Pod, proofs: &mut Proofs) -> Arc<Analysis> {
        let _span = info_span!("analysis", pod = %pod.metadata.key()).entered();
        let began = Instant::now();
        let analysis = (self.analysis_of)(&self.cluster, pod, proofs);
        self.metrics.analysis_duration.observe(began.elapsed().as_secs_f64());
        debug!(took = ?began.elapsed(), "analysed");
        Arc::new(analysis)
    }

    /// Runs analysis or wording, which change nothing but a cache, so that a bug in them costs only this one result.
    pub fn guarded<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        catch_unwind(AssertUnwindSafe(work)).inspect_err(|_| _ = self.metrics.panics().inc()).ok()
    }
}
