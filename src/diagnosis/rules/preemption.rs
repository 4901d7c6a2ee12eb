//! Whether the pod has preempted others, could, or cannot.

use super::terminating::is_overdue;
use crate::{
    api::{Action, Cause},
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
    },
    text::{Formatter, counted, text, when},
};

pub const RULE: Rule = Rule { codes: &[PREEMPTING, PREEMPTION_POSSIBLE, PREEMPTION_USELESS], detect };

const PREEMPTING: Code =
    Code { name: "Preempting", meaning: "The pod has been promised a node, and its victims are leaving" };
const PREEMPTION_POSSIBLE: Code =
    Code { name: "PreemptionPossible", meaning: "Evicting pods of lower priority would make room" };
const PREEMPTION_USELESS: Code =
    Code { name: "PreemptionUseless", meaning: "The pod has a priority, and why that does not help" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if let Basis::Preempting { node, victims } = &cx.basis {
        let promised = |f: &Formatter<'_>| {
            text!(f, "Promised {}, and waits for {} to leave it.", f.node(&node.name), f.other_pods(victims))
        };
        out.add(PREEMPTING, promised)
            .headline(|f| text!(f, "waits for {} to leave", counted(victims.len(), "preempted pod")));
        if !victims.iter().any(|victim| is_overdue(victim, cx.now)) {
            out.under_way(PREEMPTING, promised, None);
        }
    }
    if !cx.cause.blocks_suitable_nodes() {
        return;
    }
    let priority = cx.pod.spec.priority();
    if let Some(preemption) = cx.filters.preemption(cx.results.preemptible(priority)) {
        out.add(PREEMPTION_POSSIBLE, |f| {
            let budget = when(preemption.budgets_broken > 0, ", against a PodDisruptionBudget");
            text!(
                f,
                "Preemption can make room, for example by evicting {} from {}{}.",
                f.other_pods(&preemption.victims),
                f.node(&preemption.node),
                budget
            )
        });
        out.veto(Veto::Action(Action::RaisePriority));
    } else if priority <= 0 && is_crowded_out_daemon(cx) {
        out.advise(Action::RaisePriority, Rank::MoveCostly, |_| {
            "Give the DaemonSet a priorityClassName above that of the node's other pods, such as system-node-critical. Its pod then preempts one of them, here and on every node that fills up later.".into()
        });
    } else if priority > 0 {
        // Only someone who gave the pod a priority expects it to preempt.
        out.add(PREEMPTION_USELESS, |f| match cx.pod.spec.preemption_policy.as_str() {
            _ if !cx.filters.profile.preempts => text!(
                f,
                "The pod has priority {}, but evicts nothing: the scheduler's profile has preemption off.",
                priority
            ),
            "Never" => {
                text!(f, "The pod has priority {}, but evicts nothing: its preemptionPolicy is Never.", priority)
            }
            _ => text!(
                f,
                "Preemption does not help: on the closest nodes, evicting every pod below priority {} makes no room.",
                priority
            ),
        });
    }
}

/// A DaemonSet's pod has one node, and only a priority gets it room there for good.
fn is_crowded_out_daemon(cx: &RuleContext<'_>) -> bool {
    cx.pod.is_daemon() && cx.cause == Cause::NodesFull && cx.filters.profile.preempts
}
