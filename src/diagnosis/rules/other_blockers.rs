//! What blocks the pod on every node, and what would still block it once the cause is mended.

use itertools::Itertools;

use super::uncertainty::cannot_tell;
use crate::{
    api::Cause,
    diagnosis::{
        cause::Basis,
        filter_results::cause_of,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
    },
    scheduler::Blocker,
    text::text,
};

pub const RULE: Rule = Rule { codes: &[REJECTED, ALSO_BLOCKED], detect };

const REJECTED: Code = Code { name: "Rejected", meaning: "A claim that blocks the pod whatever the node" };
const ALSO_BLOCKED: Code = Code { name: "AlsoBlocked", meaning: "What else is in the way on the closest node" };

/// A pod can have thousands of claims.
const REJECTIONS_SHOWN: usize = 32;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if let Basis::Rejection(deciding) = cx.basis {
        out.add(REJECTED, |f| text!(f, "{}.", f.blocker(deciding))).headline(|f| f.blocker(deciding));
    }
    for rejection in cx.filters.rejections.iter().take(REJECTIONS_SHOWN) {
        match rejection {
            Blocker::Unknown(_, uncertainty) => cannot_tell(out, uncertainty),
            _ => out.add(REJECTED, |f| text!(f, "{}.", f.blocker(rejection))),
        };
    }

    let (Some(row), Some(node)) = (cx.results.rows.first(), cx.closest) else { return };
    // Where no node matches, the closest one is a stranger and its other troubles are noise.
    let is_meant = row.is_eligible() || row.hardest == Cause::UntoleratedTaint || cx.cause.holds_pod();
    // The victims of a preemption are in the way by definition.
    if !is_meant || cx.cause == Cause::AwaitingPreemption {
        return;
    }
    let others = cx.blockers.iter().filter(|blocker| cause_of(blocker) != cx.cause);
    let others = others.unique_by(|blocker| (blocker.reason(), blocker.shortage().map(|each| &each.resource)));
    for blocker in others.take(REJECTIONS_SHOWN) {
        out.add(ALSO_BLOCKED, |f| text!(f, "Also in the way on {}: {}.", f.that_node(&node.name), f.blocker(blocker)));
    }
}
