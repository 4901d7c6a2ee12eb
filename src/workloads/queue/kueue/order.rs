//! `BehindOthers`: the job fits, and waits its turn.

use super::{Queued, Rule, assignment::Assignment, flavors, job_of, jobs, queue_order, quota};
use crate::{
    api::{Action, Outlook, Stage, WorkloadCause},
    findings::{Advice, Code},
    text::{listed, text},
    workloads::Recorder,
};

pub const BEHIND_HEAD: Rule = Rule { codes: &[HEAD_OF_QUEUE], detect: behind_head };
pub const BEHIND_UNREADY: Rule = Rule { codes: &[], detect: behind_unready };

const HEAD_OF_QUEUE: Code = Code { name: "HeadOfQueue", meaning: "Why the first job in line is not admitted" };

/// Under StrictFIFO only the head is tried, even one that can never fit.
fn behind_head(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let queue = cx.queue.filter(|queue| queue.spec.queueing_strategy == "StrictFIFO");
    let head = queue.and_then(|queue| cx.queues.heads.get(&queue.metadata.name));
    let Some(head) = head.and_then(|head| cx.cluster.kueue.workloads.get(head)) else { return };
    // Creation times are in whole seconds. Of two in the same second, Kueue has judged only the head.
    let is_ahead = queue_order(head) < queue_order(cx.queued)
        || (cx.refusal().is_none() && head.metadata.uid != cx.queued.metadata.uid);
    if !is_ahead {
        return;
    }
    let f = &cx.f;
    let name = f.owner(&job_of(cx.cluster, head));
    let mut about_head = Recorder::at(Stage::Queue, cx.namespace);
    about_head.decide(&[flavors::RULE, quota::TOO_SMALL, quota::IN_USE], &Queued::of(cx, head));
    let never_fits = matches!(about_head.found.cause, WorkloadCause::NoFlavorFits | WorkloadCause::QuotaTooSmall);
    let reason = about_head.blocked().filter(|_| f.may_see_into(&head.metadata.namespace));
    let fits = if cx.assignment.as_ref().is_some_and(Assignment::fits_now) { "It would fit, but is" } else { "It is" };
    let summary =
        text!(f, "{} behind {}: {} is StrictFIFO, and tries only the first in line.", fits, name, cx.queue_name());
    let first_step = if never_fits {
        Advice::new(Action::FixQueue, text!(f, "Mend or remove {}, which can never be admitted.", name))
    } else {
        Advice::new(Action::Wait, text!(f, "Wait for {} to be admitted.", name))
    };
    out.cause(WorkloadCause::BehindOthers, summary)
        .headline(text!(f, "in line behind {}", name))
        .headline("in line behind another job")
        .outlook(if never_fits { Outlook::NeedsChange } else { Outlook::Unknown })
        .finding(HEAD_OF_QUEUE, reason.map(|reason| text!(f, "About {}: {}", name, reason.summary(f))))
        .remedy(first_step)
        .remedy(
            Advice::new(Action::RaisePriority, "Give it a WorkloadPriorityClass above that job's.")
                .cost("That job waits longer."),
        )
        .remedy(
            Advice::new(Action::FixQueue, "Set the queue's queueingStrategy to BestEffortFIFO.")
                .cost("Small jobs can then keep a large one waiting for good."),
        )
        .incident(cx.incident("is held up by the first job in line"));
}

/// With `waitForPodsReady.blockAdmission`, one job whose pods are not ready holds all others.
fn behind_unready(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    if !cx.message().contains("to be in PodsReady condition") {
        return;
    }
    let (f, unready) = (&cx.f, jobs(cx, &cx.queues.unready).collect::<Vec<_>>());
    let names =
        if unready.is_empty() { "an admitted job".into() } else { listed(unready.iter().map(|job| f.owner(job))) };
    out.cause(
        WorkloadCause::BehindOthers,
        text!(f, "Kueue admits nothing until the pods of {} are ready. Quota is not short.", names),
    )
    .headline("waits for another job's pods to be ready")
    .outlook(Outlook::Unknown)
    .recommend(Action::Wait, text!(f, "Wait for {} to be ready or to time out, or remove it.", names));
    if let Some((job, blocked)) = unready.iter().find_map(|job| Some((job, cx.why_blocked(job)?))) {
        cx.blame(out, job, "The job ahead", &blocked);
    }
}
