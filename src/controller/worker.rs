//! The thread that analyses. It works on a copy of the model, so a costly pod delays only other analyses.
//!
//! A workload whose own pods have changed goes first, and namespaces take turns. A change that may reach every pod
//! starts a sweep, within a share of one core. The survey then says which workloads lack pods.

mod agenda;
mod backlog;
mod caps;
mod history;
mod pace;
mod pending_pod;
mod survey;
mod sweep;
mod view;
mod workload_pods;

use std::{collections::BTreeSet, io, sync::Arc, thread};

use jiff::Timestamp;
use tokio::{sync::oneshot, time::Instant};

use self::{
    agenda::Agenda,
    backlog::Backlog,
    survey::Survey,
    sweep::Sweep,
    view::{Decisions, View},
    workload_pods::Progress,
};
use super::{
    context::Context,
    draft::Wanted,
    output::{Output, Target},
    state::{Revision, State},
    stored::Stored,
};
use crate::{
    cluster::{Cluster, Reach, WorkloadId},
    k8s::Key,
};

/// As much as the command line's main thread has for the same work.
const STACK_BYTES: usize = 8 << 20;

/// Starts the thread, which ends with the process. The future resolves if it ends before that.
pub fn start(context: Arc<Context>) -> io::Result<impl Future<Output = ()>> {
    let (alive, ended) = oneshot::channel::<()>();
    thread::Builder::new().name("worker".to_owned()).stack_size(STACK_BYTES).spawn(move || {
        let (_alive, mut worker) = (alive, Worker::default());
        loop {
            let news = worker.wait_for_news(&context);
            let decisions = worker.work(&context, news);
            worker.hand_over(decisions, &mut context.state.lock());
        }
    })?;
    Ok(async { _ = ended.await })
}

#[derive(Default)]
struct Worker {
    term: u64,
    backlog: Backlog,
    agenda: Agenda,
    sweep: Sweep,
    survey: Survey,
}

struct News {
    cluster: Cluster,
    revision: Revision,
    /// `None` if any may have changed.
    changed_pods: Option<BTreeSet<Key>>,
    undecided: Vec<(Target, Option<Stored>)>,
    /// The sweep that is to begin now.
    sweep: Option<Reach>,
}

impl Worker {
    fn wait_for_news(&mut self, context: &Context) -> News {
        let mut state = context.state.lock();
        let has_news = Arc::clone(&state.has_news);
        loop {
            if self.term != state.term {
                *self = Self { term: state.term, ..Self::default() };
            }
            match state.may_write().then(|| self.next_work_at(&state)) {
                Some(time) if time <= Instant::now() => break,
                Some(time) => _ = has_news.wait_until(&mut state, time.into_std()),
                None => has_news.wait(&mut state),
            }
        }
        if self.sweep.is_overdue() {
            state.reconsider(Reach::Churn);
        }
        self.sweep.hurry(state.sweep);
        News {
            cluster: Cluster { now: Timestamp::now(), ..state.cluster.clone() },
            revision: state.revision,
            changed_pods: state.changed_pods.replace(BTreeSet::new()),
            undecided: state.outbox.take_undecided(),
            sweep: state.sweep.take_if(|_| self.sweep.may_begin()),
        }
    }

    fn next_work_at(&self, state: &State) -> Instant {
        if state.outbox.has_undecided() || state.changed_pods.as_ref().is_none_or(|changed| !changed.is_empty()) {
            return Instant::now();
        }
        let others = [self.agenda.next_at(), self.survey.next_at()];
        others.into_iter().flatten().fold(self.sweep.next_at(state.sweep.is_some()), Instant::min)
    }

    /// One short step of each sort of work, so that none starves.
    fn work(&mut self, context: &Context, news: News) -> Decisions {
        let view = View::new(&news.cluster, news.revision, &context.options, &context.metrics);
        let mut decisions = Decisions::default();
        let mut changed_pods = news.changed_pods.unwrap_or_else(|| self.backlog.all_pods(view.cluster));
        if let Some(reach) = news.sweep {
            let began = Instant::now();
            if reach != Reach::Nobody {
                changed_pods.extend(self.backlog.misfiled(view.cluster));
            }
            self.sweep.begin(reach, view.revision, self.backlog.ids(), began);
        }
        let mut changed: Vec<_> =
            changed_pods.iter().flat_map(|key| self.backlog.update_pod(&view, key, &mut decisions)).collect();
        for (Target { output, key }, stored) in news.undecided {
            match output {
                Output::WorkloadDiagnosis => self.survey.inherit(key),
                _ => changed.extend(self.backlog.inherit(&key, stored, &mut decisions)),
            }
        }
        for id in changed {
            self.agenda.add(self.backlog.rested_at(&id), id);
        }

        if let Some(id) = self.agenda.take_due() {
            if self.attend_to(&view, &id, 0, &mut decisions) == Progress::Paused {
                self.agenda.add(Instant::now(), id.clone());
            }
            self.survey.follow(id, true);
        }
        // A pod's diagnosis does not wait for the steps below.
        self.hand_over(std::mem::take(&mut decisions), &mut context.state.lock());
        if let Some((id, revision)) = self.sweep.take_due() {
            let began = Instant::now();
            let progress = self.attend_to(&view, &id, revision, &mut decisions);
            self.sweep.note(id, progress, began);
        }
        self.survey.step(&view, &self.backlog, &mut decisions);
        decisions
    }

    /// Judges what has changed, and all of the workload's pods if they were last judged before the revision `oldest`.
    fn attend_to(&mut self, view: &View, id: &WorkloadId, oldest: Revision, decisions: &mut Decisions) -> Progress {
        let pass = self.backlog.attend_to(view, id, oldest, decisions);
        if let Some(time) = pass.wake_at {
            self.agenda.add(time, id.clone());
        }
        self.survey.follow(id.clone(), pass.has_new_state);
        pass.progress
    }

    fn hand_over(&mut self, decisions: Decisions, state: &mut State) {
        if state.term != self.term {
            return;
        }
        for (target, wanted) in decisions.writes {
            // The pod may have been placed while it was analysed.
            let is_moot =
                target.output != Output::WorkloadDiagnosis && !state.cluster.waiting.contains_key(&target.key);
            state.outbox.want(&target, if is_moot { Wanted::Absent } else { wanted });
        }
        for (id, counts) in decisions.pods {
            _ = match counts {
                Some(counts) => state.census.pods.insert(id, counts),
                None => state.census.pods.remove(&id),
            };
        }
        for (id, wait) in decisions.waits {
            _ = match wait {
                Some(wait) => state.census.workloads.insert(id, wait),
                None => state.census.workloads.remove(&id),
            };
        }
        if self.backlog.caps.take_need_to_share() {
            state.reconsider(Reach::Nobody);
        }
    }
}
