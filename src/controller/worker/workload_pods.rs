//! One workload's waiting pods. Those of one signature share one analysis, and a few of each cause get a diagnosis.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use foldhash::HashMap;
use itertools::Itertools;
use tokio::time::Instant;

use super::{
    caps::{Caps, Demand},
    pending_pod::PendingPod,
    view::{Decisions, View},
};
use crate::{
    api::Cause,
    controller::{draft::Priority, metrics::PodCounts, state::Revision},
    diagnosis::{Analysis, Proofs},
    k8s::Key,
    scheduler::PodSignature,
};

/// After this long, no further analysis begins until other workloads have had their turn.
const TIME_SLICE: Duration = Duration::from_millis(100);
/// Replicas that arrive in a burst share an analysis this old, whatever has changed. A review catches up.
const BURST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct WorkloadPods {
    pub pods: BTreeMap<Key, Box<PendingPod>>,
    /// How many of its first diagnoses found no room.
    pub unmet: usize,
    analyses: HashMap<PodSignature, Shared>,
    /// Shared by pods that differ only in their claims or their node, until the next review.
    proofs: Proofs,
    /// No pod's evaluation is older than this, unless it is marked as outdated.
    reviewed: Revision,
    /// Remedies are proved for all of the pods, so they are due another analysis once one has come or gone.
    review_at: Option<Instant>,
}

struct Shared {
    /// `None` if it has panicked.
    analysis: Option<Arc<Analysis>>,
    revision: Revision,
    made_at: Instant,
    took: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// The time slice has run out.
    Paused,
}

impl WorkloadPods {
    /// Most pods are placed before they are due, and cost nothing. Once one is due, its siblings count as affected.
    pub fn is_due(&self, view: &View) -> bool {
        self.pods.values().any(|pending| pending.due_at() <= view.now)
    }

    /// A pod has come or gone. While that goes on, reviews take a tenth of a core at most.
    pub fn note_membership(&mut self, view: &View) {
        if self.review_at.is_none() && !self.analyses.is_empty() {
            let took: Duration = self.analyses.values().map(|shared| shared.took).sum();
            self.review_at = Some(view.now + BURST.max(took * 10));
        }
    }

    /// When time alone gives the workload more work.
    pub fn wake_at(&self, view: &View) -> Option<Instant> {
        let of_pods = self.pods.values().flat_map(|pending| [Some(pending.due_at()), pending.settles_at(view)]);
        of_pods.chain([self.review_at]).flatten().filter(|time| *time > view.now).min()
    }

    /// Judges the pods that have changed, and all if they were last judged before the revision `oldest`. Returns also
    /// whether any has a new state.
    pub fn judge(&mut self, view: &View, oldest: Revision) -> (Progress, bool) {
        if self.analyses.is_empty() || self.reviewed < oldest || self.review_at.is_some_and(|time| time <= view.now) {
            (self.reviewed, self.review_at) = (view.revision, None);
            (self.analyses, self.proofs) = Default::default();
            self.pods.values_mut().for_each(|pending| pending.is_outdated = true);
        }
        let (began, mut has_new_state) = (Instant::now(), false);
        let is_usable = |shared: &&Shared| shared.revision == view.revision || view.now < shared.made_at + BURST;
        for pending in self.pods.values_mut().filter(|pending| pending.needs_judging(view)) {
            let signature = PodSignature::of(view.cluster, &pending.pod);
            let analysis = match self.analyses.get(&signature).filter(is_usable) {
                Some(shared) => shared.analysis.clone(),
                None if began.elapsed() > TIME_SLICE && !self.analyses.is_empty() => return (Progress::Paused, true),
                None => {
                    let (began, analysis) =
                        (Instant::now(), view.guarded(|| view.analyse(&pending.pod, &mut self.proofs)));
                    let (revision, made_at, took) = (view.revision, Instant::now(), began.elapsed());
                    self.analyses.insert(signature, Shared { analysis: analysis.clone(), revision, made_at, took });
                    analysis
                }
            };
            let before = pending.state();
            pending.judge(view, analysis);
            has_new_state |= pending.state() != before;
        }
        (Progress::Done, has_new_state)
    }

    /// Says which of the pods get a diagnosis or an event, and words those.
    pub fn decide(&mut self, view: &View, namespace_is_open: bool, caps: &mut Caps, decisions: &mut Decisions) {
        let affected = self.pods.values().filter_map(|pending| pending.cause()).counts();
        let (chosen, examples) = self.choose(view, namespace_is_open, caps);
        for (key, pending) in &mut self.pods {
            let cause = due_cause(view, pending);
            let example = cause.and_then(|cause| examples.get(&cause));
            match cause {
                _ if !chosen.contains(key) => pending.drop_diagnosis(decisions),
                None => pending.hold_draft(decisions),
                Some(_) if pending.is_outdated => pending.has_diagnosis = true,
                Some(cause) => {
                    let priority = if example == Some(key) { Priority::First } else { Priority::Routine };
                    pending.has_diagnosis = true;
                    pending.draft(view, affected.get(&cause).copied().unwrap_or_default(), priority, decisions);
                }
            }
            if cause.is_some() && namespace_is_open && !pending.is_outdated {
                pending.announce(view, example, decisions);
            }
        }
    }

    pub fn counts(&self, view: &View) -> Option<PodCounts> {
        let due = self.pods.values().filter(|pending| pending.due_at() <= view.now);
        let counted = due.filter(|pending| !view.cluster.waits_on_purpose(&pending.pod));
        let judged: Vec<_> = counted.filter_map(|pending| Some((pending.state()?, &pending.pod.metadata))).collect();
        let by_state = judged.iter().map(|(state, _)| (state.cause, state.outlook)).counts().into_iter().collect();
        let oldest = judged.iter().filter_map(|(_, metadata)| metadata.creation_timestamp).min();
        (!judged.is_empty()).then_some(PodCounts { by_state, oldest })
    }

    /// The pods that get a diagnosis, and for each cause the one that stands for those that get none. One of each cause
    /// goes first, and a pod that has a diagnosis before one that has none.
    fn choose(
        &mut self,
        view: &View,
        namespace_is_open: bool,
        caps: &mut Caps,
    ) -> (BTreeSet<Key>, BTreeMap<Cause, Key>) {
        let holders = || self.pods.iter().filter(|(_, pending)| pending.has_diagnosis);
        let newcomers = self
            .pods
            .iter()
            .filter(|(_, pending)| namespace_is_open && !pending.has_diagnosis && due_cause(view, pending).is_some());
        let (mut examples, mut firsts, mut repeats) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (key, pending) in holders().filter(|(_, pending)| !pending.has_failed).chain(newcomers) {
            let cause = due_cause(view, pending);
            // A diagnosis that has not been judged again may be the only one of its cause.
            let is_first = cause.is_none_or(|cause| examples.entry(cause).or_insert_with(|| key.clone()) == key);
            if is_first { &mut firsts } else { &mut repeats }.push(key);
        }
        let own_cap = view.options.max_per_workload;
        let (all, held) = ((firsts.len() + repeats.len()).min(own_cap), holders().count());
        let demand = Demand { firsts: firsts.len().min(own_cap), all, held, unmet: self.unmet };
        let allowed = caps.allot(view.options.max_diagnoses as usize, &demand);
        let chosen: BTreeSet<_> = firsts.into_iter().chain(repeats).take(allowed).cloned().collect();
        self.unmet = demand.firsts.saturating_sub(allowed);
        examples.retain(|_, key| chosen.contains(key));
        (chosen, examples)
    }
}

/// The pod's cause, if it is time to tell it.
fn due_cause(view: &View, pending: &PendingPod) -> Option<Cause> {
    pending.cause().filter(|_| pending.due_at() <= view.now)
}
