//! The `Controller` that keeps a `SchedulingDiagnosis` on each unscheduled pod.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use futures::{Stream, StreamExt};
use kube::{
    ResourceExt,
    runtime::controller::{Action, Config, Controller},
};
use tokio::{sync::Mutex, time::Instant};

use super::{context::Context, unscheduled::PodName};
use crate::sources::client::key_of;

/// Nearly all of these only wait for the worker. The `Controller` polls each of them whenever one ends.
const CONCURRENCY: u16 = 1024;

pub async fn run(context: Arc<Context>, triggers: impl Stream<Item = PodName> + Send + 'static) {
    let store = context.state.lock().unscheduled.store();
    let mut turns = Turns::default();
    Controller::for_stream(triggers.map(Ok), store)
        .with_config(Config::default().concurrency(CONCURRENCY))
        .run(move |pod, context| reconcile(turns.of(&pod), pod, context), |_, never, _| match *never {}, context)
        // Its only errors are about pods that have left the store while they were in its queue.
        .for_each(async |_| {})
        .await;
}

/// It cannot fail, as the outbox sees the writes through. A write that hangs here would hold a place in the queue.
async fn reconcile(turn: Arc<Mutex<()>>, pod: Arc<PodName>, context: Arc<Context>) -> Result<Action, Infallible> {
    let key = key_of(&pod.metadata);
    let Some(workload) = context.state.lock().unscheduled.workload_led_by(&key) else {
        return Ok(Action::await_change());
    };
    let _turn = turn.lock().await;
    let due_again_at = context.on_worker(move |worker, view| worker.reconcile(view, &workload)).await;
    Ok(match due_again_at.flatten() {
        Some(time) => Action::requeue(time.saturating_duration_since(Instant::now())),
        None => Action::await_change(),
    })
}

/// A namespace has one job with the worker at a time, so that its backlog delays no other's pod.
#[derive(Default)]
struct Turns(BTreeMap<Option<String>, Arc<Mutex<()>>>);

impl Turns {
    fn of(&mut self, pod: &PodName) -> Arc<Mutex<()>> {
        self.0.retain(|_, turn| Arc::strong_count(turn) > 1);
        Arc::clone(self.0.entry(pod.namespace()).or_default())
    }
}
