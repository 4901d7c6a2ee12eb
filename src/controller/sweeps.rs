//! Goes through every workload after a change that may reach them all.
//!
//! A busy cluster changes faster than its backlog can be judged. Sweeps then follow one another at their share of a
//! core, and each takes in all that changed since the last.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep_until, timeout_at};

use super::{
    context::Context,
    pace::{Pace, Share},
};
use crate::cluster::Reach;

/// Keeps a small backlog from being judged again for every single change.
const SHORTEST_PERIOD: Duration = Duration::from_millis(250);
/// Time alone makes an autoscaler's status stale, or a scale-up overdue.
const LONGEST_PERIOD: Duration = Duration::from_secs(60);

/// Has the unscheduled pods analysed again, one workload at a time, so that a new pod never waits for more than one.
pub async fn of_pods(context: Arc<Context>) {
    let has_news = Arc::clone(&context.state.lock().news_for_pods);
    let mut pace = Pace::default();
    loop {
        let began = Instant::now();
        let mut reach = std::mem::take(&mut context.state.lock().unswept);
        let workloads = context.on_worker(|worker, view| worker.regroup(view)).await;
        for id in workloads.unwrap_or_default() {
            let took = context.on_worker(move |worker, view| worker.review(view, &id)).await;
            // A change that waits behind this sweep lends it its share.
            reach = reach.max(context.state.lock().unswept);
            let share = if reach == Reach::Structure { Share::Quarter } else { Share::Tenth };
            sleep_until(pace.rested_at(took.unwrap_or_default(), share)).await;
        }
        sleep_until(began + SHORTEST_PERIOD).await;
        if timeout_at(began + LONGEST_PERIOD, has_news.notified()).await.is_err() {
            context.state.lock().reconsider(Reach::Churn);
        }
    }
}

/// Keeps each `WorkloadDiagnosis`. A workload may be of any kind, or of none, so no one store holds them.
pub async fn of_workloads(context: Arc<Context>) {
    let has_news = Arc::clone(&context.state.lock().news_for_workloads);
    let mut pace = Pace::default();
    loop {
        let began = Instant::now();
        let step = context.on_worker(|worker, view| worker.survey(view)).await.unwrap_or_default();
        let share = if step.was_urgent { Share::Quarter } else { Share::Tenth };
        sleep_until(pace.rested_at(step.took, share).max(began + SHORTEST_PERIOD)).await;
        timeout_at(step.next_at.unwrap_or(began + LONGEST_PERIOD), has_news.notified()).await.ok();
    }
}
