//! What the scheduler and the autoscaler have said of the pod, which may be the only clue.

use super::{Rule, Unscheduled};
use crate::{
    api::{Cause, WorkloadCause},
    findings::Code,
    text::text,
    workloads::Recorder,
};

pub const RULE: Rule = Rule { codes: &[SCHEDULER_SAYS, AUTOSCALER_SAYS], detect };

pub const SCHEDULER_SAYS: Code =
    Code { name: "SchedulerSays", meaning: "The scheduler's last message, where podfit cannot account for it" };
pub const AUTOSCALER_SAYS: Code =
    Code { name: "AutoscalerSays", meaning: "What the autoscaler does about the pods, or why it does nothing" };

fn detect(cx: &Unscheduled<'_>, out: &mut Recorder<'_>) {
    let WorkloadCause::Pod(cause) = out.found.cause else { return };
    if matches!(cause, Cause::Undetermined | Cause::SchedulerDisagrees | Cause::ExternalConstraint) {
        let says = cx.report.scheduler_message().map(|message| text!(cx.f, "The scheduler says: \"{}\"", message));
        out.finding(SCHEDULER_SAYS, says);
    }
    if cause.is_about_nodes() || cause == Cause::Undetermined {
        out.finding(AUTOSCALER_SAYS, cx.report.autoscaler_position());
    }
}
