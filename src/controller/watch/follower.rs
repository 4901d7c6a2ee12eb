//! The controller's end of a watch. It decides when to try again, what to log, and whether the source is out of reach.

use kube::runtime::watcher::Event;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::{info, warn};

use super::intake::Intake;
use crate::{
    cluster::Access,
    controller::{context::Context, metrics::Operation, output::Output, watch_status::Source},
    sources::{
        client::{Backoff, Failure, Raw},
        watch::Observer,
    },
};

/// A server that has just started refuses what it is about to allow, so one failure settles nothing.
const FAILURES_TO_BELIEVE: u32 = 3;

pub struct Follower<'a> {
    context: &'a Context,
    source: Source,
    intake: Intake<'a>,
    /// Its API may well not be installed.
    is_optional: bool,
    backoff: Backoff,
    /// What the model has been told.
    access: Option<Access>,
    /// What the last failures point to, and how many in a row did.
    trouble: Option<(Access, u32)>,
}

impl<'a> Follower<'a> {
    pub fn new(context: &'a Context, source: Source) -> Self {
        let is_optional = match source {
            Source::Model(_) => !source.is_required(),
            // With audits off, risks are watched only to remove those that are left.
            Source::Stored(output) => output == Output::WorkloadRisk && !context.options.audits(),
        };
        let backoff = if is_optional { Backoff::patient() } else { Backoff::eager() };
        Self {
            context,
            source,
            intake: Intake::new(context, source),
            is_optional,
            backoff,
            access: None,
            trouble: None,
        }
    }

    fn conclude(&mut self, access: Access) {
        self.context.state.lock().conclude_list(self.source, access.clone());
        self.access = Some(access);
    }

    fn note(&mut self, failure: &Failure) {
        let (source, access) = (self.source, &failure.access);
        let in_a_row = match &self.trouble {
            Some((last, count)) if last == access => count.saturating_add(1),
            _ => 1,
        };
        self.trouble = Some((access.clone(), in_a_row));
        let is_absent_option = *access == Access::NotServed && self.is_optional;
        if !is_absent_option {
            self.context.metrics.errors(Operation::Watch, failure.reason()).inc();
            // An outage hits every watch, and the required ones are enough to tell of it.
            let is_told = self.access.as_ref() == Some(access) || (*access == Access::Failing && !source.is_required());
            if in_a_row == 1 && !is_told {
                warn!(reason = failure.message, "{}", complaint(source, access));
            }
        }

        let is_believed = in_a_row >= FAILURES_TO_BELIEVE || (self.access.is_none() && *access != Access::Failing);
        // Through an outage, an old view is better than none.
        let keeps_old_view = *access == Access::Failing && self.access.is_some();
        if is_believed && !keeps_old_view && !source.is_required() {
            self.conclude(access.clone());
        }
        // What is known to be absent or forbidden is not held, and so cannot be stale.
        let is_stale = !matches!(self.access, Some(Access::NotServed | Access::Forbidden));
        self.context.state.lock().update_watch(source, |status| {
            status.failing_since = is_stale.then(|| status.failing_since.unwrap_or_else(Instant::now));
        });
    }
}

impl Observer for Follower<'_> {
    fn take(&mut self, event: Event<Raw>) {
        match event {
            Event::Init => self.intake.begin_list(),
            Event::InitApply(object) => self.intake.put_listed(&object),
            Event::InitDone => self.conclude(Access::Whole),
            Event::Apply(object) => self.intake.update(&object),
            Event::Delete(object) => self.intake.delete(&object),
        }
    }

    fn is_listed(&self) -> bool {
        self.access == Some(Access::Whole)
    }

    fn is_troubled(&self) -> bool {
        self.trouble.is_some()
    }

    fn recover(&mut self) {
        let Some((trouble, _)) = self.trouble.take() else { return };
        info!(resource = %self.source, "watching");
        self.backoff.reset();
        self.context.state.lock().update_watch(self.source, |status| status.failing_since = None);
        if trouble == Access::Failing || self.source.is_required() {
            self.context.server_is_back.notify_waiters();
        }
    }

    fn gives_up(&self, failure: &Failure) -> bool {
        failure.access == Access::NotServed
    }

    async fn back_off(&mut self, failure: &Failure) {
        self.note(failure);
        self.context.link.reconnect_after(failure).await;
        let end = self.backoff.begin(failure.retry_after);
        let is_back = self.context.server_is_back.notified();
        sleep(failure.retry_after).await;
        tokio::select! {
            () = sleep_until(end) => {}
            () = is_back => self.backoff.reset(),
        }
    }
}

fn complaint(source: Source, access: &Access) -> String {
    let cost = match source {
        _ if source.is_required() => "Nothing is written",
        Source::Stored(_) => "None is written",
        Source::Model(_) => "Answers do without them, or are Undetermined,",
    };
    match access {
        Access::NotServed if matches!(source, Source::Stored(_)) => {
            format!(
                "{source} is not installed. {cost} until you install the chart, or run: podfit crd | kubectl apply -f -"
            )
        }
        Access::Forbidden => format!("may not read {source}. {cost} until podfit's role allows list and watch"),
        _ => format!("cannot read {source}. {cost} until the API server answers"),
    }
}
