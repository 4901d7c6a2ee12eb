//! `BehindOthers`: the job fits, and waits its turn.

use super::{Queued, assignment::Assignment, flavors, job_of, jobs, quota, turn};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    text::{listed, text},
    workloads::{
        context::Context,
        hold::{Advice, Explanation},
    },
};

pub fn behind_others(cx: &Context<'_>, queued: &Queued<'_>) -> Option<Explanation> {
    behind_head(cx, queued).or_else(|| behind_unready(cx, queued))
}

/// Under StrictFIFO only the head is tried, even one that can never fit.
fn behind_head(cx: &Context<'_>, queued: &Queued<'_>) -> Option<Explanation> {
    let (f, queue) = (&cx.f, queued.queue.filter(|queue| queue.spec.queueing_strategy == "StrictFIFO")?);
    let head = cx.cluster.kueue.workloads.get(queued.queues.heads.get(&queue.metadata.name)?)?;
    // Creation times are in whole seconds. Of two in the same second, Kueue has judged only the head.
    let is_ahead = turn(head) < turn(queued.workload)
        || (queued.refusal().is_none() && head.metadata.uid != queued.workload.metadata.uid);
    if !is_ahead {
        return None;
    }
    let (name, first) = (f.owner(&job_of(cx.cluster, head)), Queued::of(cx, head));
    let never_fits = flavors::none_fits(cx, &first).or_else(|| quota::too_small(cx, &first));
    let is_hopeless = never_fits.is_some();
    let reason = never_fits.or_else(|| quota::in_use(cx, &first)).filter(|_| f.may_see_into(&head.metadata.namespace));
    let fits =
        if queued.assignment.as_ref().is_some_and(Assignment::fits_now) { "It would fit, but is" } else { "It is" };
    let summary = text!(
        f,
        "{} behind {}: {} is StrictFIFO, and tries only the first in line.",
        fits,
        name,
        queued.queue_name(cx)
    );
    let first_step = match is_hopeless {
        true => Advice::new(Action::FixQueue, text!(f, "Mend or remove {}, which can never be admitted.", name)),
        false => Advice::new(Action::Wait, text!(f, "Wait for {} to be admitted.", name)),
    };
    let why = Explanation::new(WorkloadCause::BehindOthers, summary)
        .headline(text!(f, "in line behind {}", name))
        .headline("in line behind another job")
        .outlook(if is_hopeless { Outlook::NeedsChange } else { Outlook::Unknown })
        .finding("HeadOfQueue", reason.map(|reason| text!(f, "About {}: {}", name, reason.summary)))
        .remedy(first_step)
        .remedy(
            Advice::new(Action::RaisePriority, "Give it a WorkloadPriorityClass above that job's.")
                .cost("That job waits longer."),
        )
        .remedy(
            Advice::new(Action::FixQueue, "Set the queue's queueingStrategy to BestEffortFIFO.")
                .cost("Small jobs can then keep a large one waiting for good."),
        )
        .incident(queued.incident(cx, "is held up by the first job in line"));
    Some(why)
}

/// With `waitForPodsReady.blockAdmission`, one job whose pods are not ready holds all others.
fn behind_unready(cx: &Context<'_>, queued: &Queued<'_>) -> Option<Explanation> {
    queued.message().contains("to be in PodsReady condition").then_some(())?;
    let (f, unready) = (&cx.f, jobs(cx, &queued.queues.unready).collect::<Vec<_>>());
    let names =
        if unready.is_empty() { "an admitted job".into() } else { listed(unready.iter().map(|job| f.owner(job))) };
    let why = Explanation::new(
        WorkloadCause::BehindOthers,
        text!(f, "Kueue admits nothing until the pods of {} are ready. Quota is not short.", names),
    )
    .headline("waits for another job's pods to be ready")
    .outlook(Outlook::Unknown)
    .remedy(Advice::new(Action::Wait, text!(f, "Wait for {} to be ready or to time out, or remove it.", names)));
    Some(match unready.iter().find_map(|job| Some((job, cx.hold_of(job)?))) {
        Some((job, hold)) => cx.blame(why, job, "The job ahead", &hold),
        None => why,
    })
}
