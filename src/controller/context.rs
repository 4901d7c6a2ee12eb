//! What the controller's tasks share.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{metrics::Metrics, options::Options, state::State, thread::Thread, view::View, worker::Worker};
use crate::sources::client::Link;

pub struct Context {
    pub options: Options,
    pub link: Arc<Link>,
    pub metrics: Metrics,
    /// Never held across an `await` or an analysis.
    pub state: Mutex<State>,
    pub worker: Thread<Worker>,
    /// One request has found the API server again, so the watches need not sit out their backoff.
    pub server_is_back: Notify,
}

impl Context {
    /// Runs a job on the worker's thread, with the model as it is then. `None` if this replica may not write.
    pub async fn on_worker<T: Send + 'static>(
        self: &Arc<Self>,
        job: impl FnOnce(&mut Worker, &View) -> T + Send + 'static,
    ) -> Option<T> {
        let context = Arc::clone(self);
        let with_view = move |worker: &mut Worker| {
            let view = View::of(&context.state, &context.options, &context.metrics)?;
            Some(job(worker.in_term(view.term), &view))
        };
        self.worker.run(with_view).await
    }
}
