//! The analyses of one workload's pods, kept until the cluster or the workload has changed.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use imbl::OrdMap;
use tokio::time::Instant;

use crate::{
    controller::{state::Revision, view::View},
    diagnosis::{Analysis, Proofs},
    k8s::{Key, Pod},
    scheduler::PodSignature,
};

/// After this long, no further analysis begins until other workloads have had their turn.
const TIME_SLICE: Duration = Duration::from_millis(100);
/// Replicas that arrive in a burst share an analysis this old.
const BURST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Cache {
    /// `None` for an analysis that has panicked.
    fresh: HashMap<PodSignature, Option<Arc<Analysis>>>,
    /// These serve until there has been time to replace them.
    expired: HashMap<PodSignature, Option<Arc<Analysis>>>,
    /// Shared by pods that differ only in their claims or their node.
    proofs: Proofs,
    /// The oldest model that a fresh analysis was made of, and when.
    made: Option<(Revision, Instant)>,
    took: Duration,
    slice_ends_at: Option<Instant>,
    pub expires_at: Option<Instant>,
    /// The last pass ran out of time.
    pub is_unfinished: bool,
}

/// The analyses that like Jobs share, though each is a workload of its own. They are dropped when a sweep begins.
#[derive(Default)]
pub struct LikeJobs(HashMap<PodSignature, SharedAnalysis>);

#[derive(Clone)]
struct SharedAnalysis {
    analysis: Option<Arc<Analysis>>,
    made: (Revision, Instant),
    /// The pods that its remedies were proved among. It serves no other.
    counted: OrdMap<Key, Arc<Pod>>,
}

impl LikeJobs {
    fn get_or_make(
        &mut self,
        signature: &PodSignature,
        pod: &Pod,
        make: impl FnOnce() -> SharedAnalysis,
    ) -> SharedAnalysis {
        if let Some(known) = self.0.get(signature).filter(|known| known.counted.contains_key(&pod.metadata.key())) {
            return known.clone();
        }
        let made = make();
        if signature.is_of_like_jobs() {
            self.0.insert(signature.clone(), made.clone());
        }
        made
    }
}

impl Cache {
    pub fn expire_if_behind(&mut self, view: &View) {
        if self.made.is_some_and(|(revision, _)| revision < view.revision) {
            self.expires_at = Some(view.now);
        }
    }

    /// Remedies are proved for all of the pods. While they come and go, that takes a tenth of a core at most.
    pub fn note_new_members(&mut self) {
        let soonest = self.made.map(|(_, made_at)| made_at + BURST.max(self.took * 10));
        self.expires_at = self.expires_at.or(soonest);
    }

    pub fn begin_pass(&mut self, view: &View) {
        self.slice_ends_at = None;
        // Starting over before the end would never get to the last pods.
        if std::mem::take(&mut self.is_unfinished) {
            return;
        }
        if self.expires_at.is_some_and(|time| time <= view.now) {
            *self = Self { expired: std::mem::take(&mut self.fresh), ..Self::default() };
        }
    }

    /// `None` if it has panicked, or there has been no time for it yet.
    pub fn analysis_of(&mut self, view: &View, pod: &Pod, like_jobs: &mut LikeJobs) -> Option<Arc<Analysis>> {
        let signature = PodSignature::of(&view.cluster, pod);
        let began = Instant::now();
        if let Some(fresh) = self.fresh.get(&signature) {
            return fresh.clone();
        }
        if *self.slice_ends_at.get_or_insert(began + TIME_SLICE) < began {
            self.is_unfinished = true;
            return self.expired.get(&signature).cloned().flatten();
        }
        let analyse = || SharedAnalysis {
            analysis: view.guarded(|| view.analyse(pod, &mut self.proofs)),
            made: (view.revision, began),
            counted: OrdMap::clone(&view.cluster.waiting),
        };
        let SharedAnalysis { analysis, made, .. } = like_jobs.get_or_make(&signature, pod, analyse);
        self.made.get_or_insert(made);
        self.took += began.elapsed();
        self.expired.remove(&signature);
        self.fresh.insert(signature, analysis.clone());
        analysis
    }
}
