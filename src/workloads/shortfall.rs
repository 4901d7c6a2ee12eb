//! `Undetermined`: a workload is short of ready pods, nothing moves, and no stage knows why.

use super::{Context, Recorder, WorkloadRule, commands::kubectl, counts::Counts, progress};
use crate::{
    api::{Action, Cause, Outlook, Stage, WorkloadCause},
    findings::{Advice, Code},
    k8s::{Kind, Workload},
    limits::GRACE,
    text::{counted, text},
};

pub const RULE: WorkloadRule = WorkloadRule { codes: &[CONTROLLER_IDLE], detect };

const CONTROLLER_IDLE: Code =
    Code { name: "ControllerIdle", meaning: "The workload is paused, or its controller has not seen its last change" };

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let (f, counts, since) = (&cx.f, Counts::of(cx), progress::last_activity(cx));
    if counts.lacking == 0 || is_between_pods(cx, counts) || !cx.has_lasted(since, GRACE) {
        return;
    }
    let (stage, state) = if counts.unmade > 0 {
        (Stage::Creation, "not been created")
    } else if !cx.members.waiting.is_empty() {
        (Stage::Scheduling, "not been placed")
    } else if cx.members.starting().next().is_some() {
        (Stage::Startup, "not started")
    } else {
        (Stage::Running, "not turned ready")
    };
    out.found.facts.stage = stage;
    let pods = if counts.unmade > 0 { counts.unmade } else { counts.lacking };
    let unread = [Kind::Pod, Kind::Event].into_iter().find(|kind| !cx.has_read(*kind));
    let silence = match unread {
        Some(kind) => text!(f, "podfit cannot tell why: the {} were not read.", kind.api().plural),
        None => "Nothing that podfit reads says why.".into(),
    };
    let summary = text!(f, "{} {} {}.", counted(pods, "pod"), if pods == 1 { "has" } else { "have" }, state);
    let idleness = match cx.workload() {
        Some(workload) if workload.spec.paused => Some("Its rollout is paused."),
        // These report no generation.
        Some(_) if cx.is(Kind::Job) || cx.is(Kind::CronJob) => None,
        Some(workload) if workload.status.observed_generation < workload.metadata.generation => {
            Some("Its controller has not seen its last change. Check that kube-controller-manager runs.")
        }
        _ => None,
    };
    let subject = cx.subject();
    let command = kubectl(cx.namespace, "describe", &[&subject.kind.to_lowercase(), &subject.key.name], &[]);
    let look = Advice::new(Action::ReadLogs, text!(f, "Read the conditions and events of {}.", f.owner(subject)));
    out.cause(WorkloadCause::Pod(Cause::Undetermined), summary.then(&silence))
        .headline("short of ready pods, and nothing says why")
        .pods(counts.lacking, since)
        .outlook(Outlook::Unknown)
        .finding(CONTROLLER_IDLE, idleness.map(Into::into))
        .remedy(look.command(command));
}

/// A Job's pod that has succeeded or was drained is not read, so only the last write of its status tells when it ended.
fn is_between_pods(cx: &Context<'_>, counts: Counts) -> bool {
    let has_unseen_ends = |(kind, job): &(Kind, &Workload)| {
        let has_ends = job.status.succeeded > 0 || job.status.failed as usize > cx.members.failed.len();
        *kind == Kind::Job && has_ends && job.status.podfit_written.is_none()
    };
    counts.lacking == counts.unmade && cx.has_read(Kind::Pod) && cx.members.short.iter().any(has_unseen_ends)
}
