//! States a cause that needs no more words than its blocker: a pod that fits, an empty cluster, or one thing in the way.

use crate::{
    api::{Action, Cause},
    cluster::NodeInfo,
    diagnosis::{
        cause::Basis,
        finding::{Code, Recorder},
        repair::is_starting,
        rule::{Rule, RuleContext},
        suggestion::Rank,
        sums::Sum,
    },
    k8s::{Str, TaintPurpose},
    scheduler::Blocker,
    text::{Formatter, Text, all, counted, nodes_that, own, port, separated, text, when},
};

pub const RULE: Rule = Rule { codes: &[FITS, NO_NODES, BLOCKED], detect };

const FITS: Code = Code { name: "Fits", meaning: "The pod passes every filter on a node, with the sums" };
const NO_NODES: Code = Code { name: "NoNodes", meaning: "The cluster has no Node objects" };
const BLOCKED: Code = Code { name: "Blocked", meaning: "What blocks the closest eligible nodes, and how many of them" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    match cx.basis {
        Basis::Fits(node) => fits(cx, out, node),
        Basis::NoNodes => {
            out.add(NO_NODES, |_| "The cluster has no nodes.".into()).headline(|_| "the cluster has no nodes".into());
            out.advise(Action::AddNode, Rank::Mend, |_| {
                "Add a node. If machines are running, read their kubelets' logs to see why they do not join.".into()
            });
        }
        Basis::Blocker(node, blocker) if cx.cause.blocks_suitable_nodes() && !cx.cause.is_shortage() => {
            let alike = cx.results.rows.iter().filter(|row| row.is_eligible() && row.reasons.has(blocker.reason()));
            let blocker = &match blocker {
                Blocker::Taint(taint, _) if is_starting(cx, node) => {
                    Blocker::Taint(taint.clone(), TaintPurpose::Startup)
                }
                other => other.clone(),
            };
            let (count, eligible) = (alike.count(), cx.eligible());
            out.add(BLOCKED, |f| blocked(f, blocker, &node.name, count, eligible))
                .headline(|f| headline(f, blocker, count));
        }
        _ => {}
    }
}

fn fits(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo) {
    let fitting = cx.results.count(Cause::None);
    let sums = Sum::all(cx.filters.requests(), node);
    out.add(FITS, |f| {
        let others = when(fitting > 1 && f.may_name(&node.name), text!(f, "{} nodes, such as ", fitting));
        let sums = separated(sums.iter().map(|sum| f.say(sum)), "; ");
        text!(f, "The pod fits on {}{}{}{}.", others, f.node(&node.name), when(!sums.is_empty(), ": "), sums)
    })
    .headline(|f| text!(f, "fits on {}", counted(fitting, "node")));
}

fn blocked(f: &Formatter<'_>, blocker: &Blocker, node: &Str, count: usize, eligible: usize) -> Text {
    let which = match eligible {
        1 => text!(f, "the only eligible node{}", f.aside(node)),
        _ if count == eligible => text!(f, "{} eligible nodes", all(eligible)),
        _ if count == 1 => text!(f, "the closest of {} eligible nodes{}", eligible, f.aside(node)),
        _ => text!(f, "the {} closest of {} eligible nodes", count, eligible),
    };
    let which = text!(f, "{}{}", which, when(count > 1 && f.may_name(node), text!(f, " (such as {})", node)));
    let is = if count == 1 { "is" } else { "are" };
    match blocker {
        Blocker::Cordoned | Blocker::Taint(_, TaintPurpose::Cordon) => text!(f, "{} {} cordoned.", which, is),
        Blocker::Taint(taint, purpose) => text!(f, "{} {} {}, with {}.", which, is, state(*purpose), f.taint(taint)),
        _ => text!(f, "On {}: {}.", which, f.blocker(blocker)),
    }
}

fn state(purpose: TaintPurpose) -> &'static str {
    match purpose {
        TaintPurpose::Startup => "not fully started",
        TaintPurpose::Removal => "being removed",
        TaintPurpose::Cordon => "cordoned",
        TaintPurpose::Health | TaintPurpose::Deliberate => "unhealthy",
    }
}

/// Empty where the cause's own headline says as much.
fn headline(f: &Formatter<'_>, blocker: &Blocker, count: usize) -> Text {
    let are = nodes_that(count, "is", "are");
    match blocker {
        Blocker::Cordoned => text!(f, "{} cordoned", are),
        Blocker::Taint(_, purpose) => text!(f, "{} {}", are, state(*purpose)),
        Blocker::Port { port: held, .. } => text!(f, "{} is taken on {}", port(held), counted(count, "node")),
        Blocker::VolumeLimit { limit, .. } => text!(f, "{} at the limit of {}", are, counted(*limit, "volume")),
        Blocker::ClaimInUse { claim, .. } => text!(f, "claim {} is in use by another pod", own(claim)),
        Blocker::NoVolume { claim, .. } => text!(f, "no volume for claim {}", own(claim)),
        Blocker::Skew { key, max_skew, .. } => text!(f, "would exceed maxSkew {} by {}", max_skew, f.scope(key)),
        Blocker::SpreadLabelMissing { key, .. } => text!(f, "nodes lack the label {}", key),
        Blocker::AntiAffinity { key, .. } => text!(f, "its anti-affinity leaves no free {}", f.scope(key)),
        Blocker::Repelled { .. } => "another pod's anti-affinity keeps it out".into(),
        _ => f.driver_headline(blocker),
    }
}
