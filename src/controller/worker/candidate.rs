//! One workload that may lack pods: its `WorkloadDiagnosis`, and the event that tells of each new cause.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::time::Instant;
use tracing::info_span;

use super::{history::History, pending_pod::PendingPod, workload_pods::WorkloadPods};
use crate::{
    api::WorkloadDiagnosis,
    cluster::WorkloadId,
    controller::{
        draft::{Draft, Priority, Wanted},
        event::{Announcer, Subject},
        output::{Output, Target},
        view::View,
    },
    diagnosis::Proofs,
    k8s::{Key, Pod, Str},
    workloads::{Outcome, Workloads},
};

pub type Backlog = BTreeMap<WorkloadId, Box<WorkloadPods>>;

#[derive(Default)]
pub struct Candidate {
    /// When it is likely to have news.
    pub urgent_at: Option<Instant>,
    /// Since when the cluster around it has changed.
    pub stale_since: Option<Instant>,
    /// A diagnosis that an earlier leader has left may yet turn out to be its own.
    pub may_inherit: bool,
    written: Option<Target>,
    pub awaits_room: bool,
    history: Option<History>,
    announcer: Announcer,
}

impl Candidate {
    pub fn new(now: Instant, may_inherit: bool) -> Self {
        Self { urgent_at: Some(now), may_inherit, ..Self::default() }
    }

    pub fn diagnose(&mut self, view: &View, workloads: &Workloads, id: &WorkloadId, backlog: &Backlog) {
        self.urgent_at = None;
        self.stale_since = None;
        self.awaits_room = false;
        // The reconciler has a workload followed again, once it has judged the pods that wait.
        let has_unscheduled = view.unscheduled.contains_key(id);
        let waiting = if has_unscheduled { backlog.get(id) } else { None };
        let pods = || waiting.into_iter().flat_map(|workload| workload.pods.values());
        if has_unscheduled && waiting.is_none_or(|workload| workload.is_being_judged()) {
            return;
        }
        let may_inherit = std::mem::take(&mut self.may_inherit);
        // Most pods are placed before they are due, and cost nothing.
        if waiting.is_some() && !pods().any(|pending| pending.is_due(view)) && self.history.is_none() {
            // An earlier leader may have had the verdict, and told of this wait.
            self.may_inherit = may_inherit && pods().any(|pending| pending.is_about_to_be_due(view));
            return;
        }
        let _span = info_span!("workload", namespace = %id.namespace()).entered();
        let mut proofs = Proofs::default();
        let mut analysis_of = |pod: &Pod| {
            let known = pending_pod(view, backlog, pod).and_then(|pending| pending.analysis.as_ref());
            known.map_or_else(|| view.analyse(pod, &mut proofs), Arc::clone)
        };
        let mut diagnose_for = |audience| view.guarded(|| workloads.diagnose(id, audience, &mut analysis_of));
        let audience = view.audience_for(workloads.objects_of(id));
        let Outcome { diagnosis, changes_at, incident } = diagnose_for(audience).unwrap_or_default();
        self.revisit(view, changes_at);
        let Some(diagnosis @ WorkloadDiagnosis { status: Some(status), .. }) = &diagnosis else {
            // As for a pod's own diagnosis: what was said stays until the pod is placed, or the scheduler blamed.
            if pods().any(|pending| pending.is_settling(view)) {
                self.may_inherit = may_inherit;
            } else {
                self.clear(view, id);
            }
            return;
        };
        let target = Output::WorkloadDiagnosis.of(&diagnosis.metadata);
        let is_inherited = view.with_state(|state| state.outbox.inherited(&target).is_some());
        let since = status.since.as_ref().map(|since| since.0);
        let due_at = since.and_then(|since| since.checked_add(view.options.min_pending).ok());
        // A beginning that lies ahead comes of a skewed clock.
        let is_young = since <= Some(view.cluster.now) && due_at > Some(view.cluster.now);
        if is_young && !is_inherited && self.history.is_none() {
            return self.revisit(view, due_at);
        }
        let is_new_wait = self.history.is_none() && !is_inherited && !may_inherit;
        self.history = History::after(self.history.take(), view, id, diagnosis, incident, is_inherited);
        if !view.takes_objects(id.namespace()) {
            return self.withdraw(view);
        }
        let cause = Str::from(&status.cause);
        self.write(view, &target, diagnosis, &cause);

        let Some(subject) = Subject::workload(&diagnosis.metadata) else { return };
        if is_new_wait {
            self.announcer.start_over(&view.cluster, &subject);
        }
        let note = || match view.options.event_audience() {
            same if same == audience => Some(status.answer.clone()),
            other => Some(diagnose_for(other)?.diagnosis?.status?.answer),
        };
        if let Some(event) = self.announcer.announce(&view.cluster, subject, cause, note) {
            let wanted = Wanted::Event(event, if self.awaits_room { Priority::Bulk } else { Priority::Routine });
            view.with_state(|state| state.outbox.want(&event_for(&target), wanted));
        }
    }

    fn write(&mut self, view: &View, target: &Target, diagnosis: &WorkloadDiagnosis, cause: &Str) {
        if self.written.as_ref() != Some(target) {
            self.withdraw(view);
            self.written = Some(target.clone());
        }
        let draft = Draft::of(target.output, diagnosis, Priority::First);
        view.with_state(|state| {
            if draft.as_ref().is_some_and(|draft| state.outbox.has_expired_event(target, draft)) {
                self.announcer.mark_announced(cause.clone());
            }
            self.awaits_room = !state.outbox.want(target, draft.map_or(Wanted::Absent, Wanted::Diagnosis));
        });
    }

    pub fn clear(&mut self, view: &View, id: &WorkloadId) {
        if let Some(history) = self.history.take() {
            history.end(view, id);
        }
        self.withdraw(view);
    }

    /// Takes back the diagnosis, and an event that has not been sent yet.
    fn withdraw(&mut self, view: &View) {
        let Some(target) = self.written.take() else { return };
        view.with_state(|state| {
            state.outbox.want(&target, Wanted::Absent);
            state.outbox.want(&event_for(&target), Wanted::Absent);
        });
    }

    fn revisit(&mut self, view: &View, time: Option<Timestamp>) {
        let wait = time.and_then(|time| Duration::try_from(time.duration_since(view.cluster.now)).ok());
        // A sweep comes by before a longer wait is over.
        if let Some(wait) = wait.filter(|wait| *wait < Duration::from_mins(5)) {
            self.hurry(view.now + wait);
        }
    }

    pub fn hurry(&mut self, time: Instant) {
        self.urgent_at = Some(self.urgent_at.map_or(time, |known| known.min(time)));
    }
}

/// Its place in the outbox. The slash keeps it apart from the event of any pod.
fn event_for(diagnosis: &Target) -> Target {
    Output::Event.at(&Key::new(&diagnosis.key.namespace, &format!("workload/{}", diagnosis.key.name).into()))
}

fn pending_pod<'a>(view: &View, backlog: &'a Backlog, pod: &Pod) -> Option<&'a PendingPod> {
    let pending = backlog.get(&view.cluster.workload_id(pod))?.pods.get(&pod.metadata.key())?;
    (pending.uid == pod.metadata.uid).then_some(pending)
}
