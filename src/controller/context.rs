//! What the controller's tasks and its worker share.

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::{link::Link, metrics::Metrics, options::Options, state::State};

pub struct Context {
    pub options: Options,
    pub link: Link,
    pub metrics: Metrics,
    /// Never held across an `await` or an analysis.
    pub state: Mutex<State>,
    /// One request has found the API server again, so the watches need not sit out their backoff.
    pub server_is_back: Notify,
}
