//! A spread constraint that is not met: the counts, and which domain holds the minimum down.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::NodeInfo,
    diagnosis::{
        cause::Basis,
        filter_results::cause_of,
        finding::{Code, Recorder},
        repair::advise_repair,
        rule::{Rule, RuleContext},
        suggestion::{Rank, Suggestion},
    },
    k8s::Str,
    limits::NODES_EXAMINED,
    scheduler::{Blocker, Reason},
    simulation::Edit,
    text::{Formatter, listed, text, when},
};

pub const RULE: Rule = Rule { codes: &[TOO_FEW_DOMAINS, EMPTY_DOMAIN_UNUSABLE, DOMAIN_COUNTS], detect };

const TOO_FEW_DOMAINS: Code =
    Code { name: "TooFewDomains", meaning: "There are fewer domains than minDomains, so the minimum counts as 0" };
const EMPTY_DOMAIN_UNUSABLE: Code =
    Code { name: "EmptyDomainUnusable", meaning: "The domain with the fewest matching pods cannot take the pod" };
const DOMAIN_COUNTS: Code = Code { name: "DomainCounts", meaning: "The matching pods in each domain" };

const DOMAINS_SHOWN: usize = 6;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some((open, Blocker::Skew { constraint, key, fewest, .. })) = &skewed_node(cx) else { return };
    let (spread, constraint) = (&cx.filters.spread, *constraint);
    let domains = spread.counts(constraint).count();
    let is_cause = cx.cause == Cause::TopologySpreadUnmet;
    // These keep the rule, and correct only which nodes or domains it counts.
    let mut edits = Vec::new();

    let wanted = spread.rule(constraint).and_then(|rule| rule.min_domains).unwrap_or(1);
    if let Some(present) = i32::try_from(domains).ok().filter(|present| *present < wanted) {
        out.clue(TOO_FEW_DOMAINS, |f| {
            text!(
                f,
                "The constraint has minDomains {}, and there are only {} by {}, so the minimum counts as 0.",
                wanted,
                domains,
                f.scope(key)
            )
        });
        edits.push(Edit::LowerMinDomains { key: key.clone(), to: present.max(1) });
    }

    let emptiest = spread.participants(constraint).filter(|(_, count)| count == fewest).take(NODES_EXAMINED);
    let blocked = emptiest.filter_map(|(node, _)| {
        let others = cx.filters.blockers_on(node).into_iter().filter(|blocker| blocker.reason() != Reason::SpreadSkew);
        Some((node, others.max_by_key(cause_of)?))
    });
    match blocked.min_by_key(|(_, blocker)| cause_of(blocker)) {
        Some((node, blocker @ Blocker::Taint(..))) => {
            counts_tainted(cx, out, key, node, &blocker, is_cause);
            edits.push(Edit::HonorTaints { key: key.clone() });
        }
        Some((node, blocker)) if is_cause => unusable(cx, out, key, node, &blocker),
        _ if is_cause => {}
        _ => return,
    }

    let counts =
        spread.counts(constraint).k_smallest_by_key(DOMAINS_SHOWN, |(domain, count)| (*count, *domain)).collect_vec();
    out.add(DOMAIN_COUNTS, |f| {
        let more = when(domains > counts.len(), text!(f, " (the emptiest of {})", domains));
        let counts = counts.iter().map(|(domain, count)| text!(f, "{} in {}", count, domain));
        text!(f, "Matching pods by {}{}: {}.", f.scope(key), more, listed(counts))
    });
    // A default constraint is the scheduler's, not the pod's.
    if !edits.is_empty() && !spread.is_default() {
        let is_rule_kept = edits.iter().all(|edit| matches!(edit, Edit::HonorTaints { .. }));
        let rank = if is_rule_kept { Rank::MoveCheap } else { Rank::GiveUp };
        out.suggest(Suggestion::Edits { action: Action::RelaxConstraint, rank, edits, nodes: vec![open.name.clone()] });
    }
}

/// The node that the spread closes: the closest, or else one with nothing else in the way while the closest is tainted.
fn skewed_node<'a>(cx: &RuleContext<'a>) -> Option<(&'a NodeInfo, Blocker)> {
    if let Basis::Blocker(node, skew @ Blocker::Skew { .. }) = cx.basis {
        return Some((node, skew.clone()));
    }
    let is_tainted = matches!(cx.cause, Cause::NodesUnhealthy | Cause::NodesCordoned);
    let node = cx.results.nodes_where(|row| is_tainted && row.reasons.are_only(&[Reason::SpreadSkew])).next()?;
    Some((node, cx.filters.blockers_on(node).into_iter().next()?))
}

/// The emptiest domain cannot take a pod for its taints, and so closes all the others.
fn counts_tainted(
    cx: &RuleContext<'_>,
    out: &mut Recorder<'_>,
    key: &Str,
    node: &NodeInfo,
    blocker: &Blocker,
    is_cause: bool,
) {
    let state = match blocker.reason() {
        Reason::NodeUnhealthy if node.unreadiness().is_some() => "is down",
        Reason::NodeUnhealthy => "is unhealthy",
        Reason::Cordoned => "is cordoned",
        _ => "is tainted",
    };
    let domain = |f: &Formatter<'_>| f.domain(key, node.labels().get(key).map_or("", Str::as_str));
    out.add(EMPTY_DOMAIN_UNUSABLE, |f| {
        text!(f, "{} {}, but still counts in the pod's spread, as nodeTaintsPolicy is not Honor. The other nodes would exceed maxSkew.", domain(f), state)
    })
    .headline(|f| text!(f, "its spread counts {}, which {}", domain(f), state));
    if is_cause {
        reopen(cx, out, node, blocker);
    }
}

fn unusable(cx: &RuleContext<'_>, out: &mut Recorder<'_>, key: &Str, node: &NodeInfo, blocker: &Blocker) {
    let domain = node.labels().get(key).cloned().unwrap_or_default();
    out.clue(EMPTY_DOMAIN_UNUSABLE, |f| {
        text!(f, "{} holds the minimum down and cannot take the pod: {}.", f.domain(key, &domain), f.blocker(blocker))
    });
    reopen(cx, out, node, blocker);
}

/// Spread is best mended by making the domain that holds the minimum down usable.
fn reopen(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, blocker: &Blocker) {
    if blocker.reason() == Reason::Cordoned {
        out.suggest(Suggestion::Uncordon { node: node.name.clone() });
    }
    advise_repair(cx, out, node, blocker);
}
