//! Has the cluster audited every `--audit-interval`, on a thread of its own, so that no diagnosis waits for an audit.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::{context::Context, risks::Risks, thread::Thread, view::View};

const POLL_PERIOD: Duration = Duration::from_millis(250);

pub async fn run(context: Arc<Context>, auditor: Thread<Risks>) {
    loop {
        let shared = Arc::clone(&context);
        let audit = move |risks: &mut Risks| {
            let view = View::of(&shared.state, &shared.options, &shared.metrics)?;
            risks.audit(&view);
            Some(view.term)
        };
        let Some(term) = auditor.run(audit).await else {
            sleep(POLL_PERIOD).await;
            continue;
        };
        let next_at = Instant::now() + context.options.audit_interval;
        // A replica that leads again has lost its count of the risks, and does not wait.
        while Instant::now() < next_at && context.state.lock().term == term {
            sleep(POLL_PERIOD).await;
        }
    }
}
