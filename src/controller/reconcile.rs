//! The reconcile loop. One pass over a workload makes at most one write, and is followed by another.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt};
use jiff::Timestamp;
use kube::runtime::{
    applier,
    controller::{Action, Config},
};
use tokio::{task::yield_now, time::Instant};

use super::{
    Context,
    limiter::Turn,
    pending_pod::{Revision, View},
    queue::{Requests, Workload},
    state::State,
    workload_state::Progress,
    write_plan::WritePlan,
    writer::Write,
};
use crate::cluster::Owner;

/// More than can be writing at once, so that writes that hang never hold up judging.
const CONCURRENCY: u16 = 32;
const AT_ONCE: Action = Action::requeue(Duration::ZERO);

pub async fn run(context: Arc<Context>, requests: Requests) {
    let passes = applier(
        |workload, context| reconcile(workload, context).map(Ok).boxed(),
        // A failed write is part of the workload's state, where the plan backs off from it.
        |_, never: &Infallible, _| match *never {},
        context,
        requests.known,
        requests.receiver.map(Ok::<_, Infallible>),
        Config::default().concurrency(CONCURRENCY),
    );
    // The only error is a timer that has outlived its workload. Most passes never wait, so the others get a word in.
    passes.for_each(|_| yield_now()).await;
}

enum Step {
    Write(Box<Write>, Turn),
    Wait(Action),
}

async fn reconcile(workload: Arc<Workload>, context: Arc<Context>) -> Action {
    let step = next_step(&context, &mut context.state.lock(), &workload.owner);
    match step {
        Step::Write(write, _turn) => {
            write.send(&context, &workload.owner).await;
            AT_ONCE
        }
        Step::Wait(action) => action,
    }
}

fn next_step(context: &Context, state: &mut State, owner: &Owner) -> Step {
    let (turn, may_write, room) = (state.limiter.take_turn(owner), state.may_write(), state.room());
    let Some(group) = state.backlog.groups.get_mut(owner).filter(|_| may_write) else {
        return Step::Wait(Action::await_change());
    };
    let (now, clock) = (Instant::now(), Timestamp::now());
    let view = View { cluster: &state.cluster, revision: state.revision, options: &context.options, now, clock };
    let progress = group.judge(&view, 0, &context.metrics);
    let plan = WritePlan::of(owner, group, &view, room);
    let write = turn.and_then(|turn| Some((Write::compose(&plan, group, &view)?, turn)));

    if plan.claims_room {
        state.claimants.insert(owner.clone());
    } else {
        state.claimants.remove(owner);
    }
    state.share_room();
    match plan.next.filter(|_| write.is_none()) {
        Some(task) => state.limiter.ask(owner, task.priority),
        None => state.limiter.withdraw(owner),
    }
    match (write, progress, plan.wake_at) {
        (Some((write, turn)), ..) => Step::Write(Box::new(write), turn),
        (None, Progress::Paused, _) => Step::Wait(AT_ONCE),
        (None, Progress::Done, Some(time)) => Step::Wait(Action::requeue(time - now)),
        (None, Progress::Done, None) => Step::Wait(Action::await_change()),
    }
}

/// The costly part of a pass, done ahead by a sweep, which can pace it. Queues the workload when it is complete.
pub fn review(context: &Context, state: &mut State, owner: &Owner, oldest: Revision) -> Progress {
    let room = state.room();
    let Some(group) = state.backlog.groups.get_mut(owner) else { return Progress::Done };
    let (now, clock) = (Instant::now(), Timestamp::now());
    let view = View { cluster: &state.cluster, revision: state.revision, options: &context.options, now, clock };
    let progress = group.judge(&view, oldest, &context.metrics);
    if progress == Progress::Done {
        let plan = WritePlan::of(owner, group, &view, room);
        if plan.next.is_some() || plan.wake_at.is_some() || plan.claims_room != state.claimants.contains(owner) {
            state.attend_to(owner);
        }
    }
    progress
}
