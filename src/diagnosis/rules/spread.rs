//! A spread constraint that is not met: the counts, and which domain holds the minimum down.

use itertools::Itertools;

use crate::{
    api::Action,
    cluster::NodeInfo,
    diagnosis::{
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
    text::{listed, text, when},
};

pub const RULE: Rule = Rule { codes: &[TOO_FEW_DOMAINS, EMPTY_DOMAIN_UNUSABLE, DOMAIN_COUNTS], detect };

const TOO_FEW_DOMAINS: Code =
    Code { name: "TooFewDomains", meaning: "There are fewer domains than minDomains, so the minimum counts as 0" };
const EMPTY_DOMAIN_UNUSABLE: Code =
    Code { name: "EmptyDomainUnusable", meaning: "The domain with the fewest matching pods cannot take the pod" };
const DOMAIN_COUNTS: Code = Code { name: "DomainCounts", meaning: "The matching pods in each domain" };

const DOMAINS_SHOWN: usize = 6;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(Blocker::Skew { constraint, key, fewest, .. }) = cx.deciding() else { return };
    let (spread, constraint) = (&cx.filters.spread, *constraint);
    let domains = spread.counts(constraint).count();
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
    if let Some((node, blocker)) = blocked.min_by_key(|(_, blocker)| cause_of(blocker)) {
        unusable(cx, out, key, node, &blocker);
        edits.extend(matches!(blocker, Blocker::Taint(..)).then(|| Edit::HonorTaints { key: key.clone() }));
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
        out.suggest(Suggestion::Edits { action: Action::RelaxConstraint, rank, edits, nodes: Vec::new() });
    }
}

/// Spread is best mended by making the domain that holds the minimum down usable.
fn unusable(cx: &RuleContext<'_>, out: &mut Recorder<'_>, key: &Str, node: &NodeInfo, blocker: &Blocker) {
    let domain = node.labels().get(key).cloned().unwrap_or_default();
    let hint = when(matches!(blocker, Blocker::Taint(..)), " Tainted nodes count unless nodeTaintsPolicy is Honor.");
    out.clue(EMPTY_DOMAIN_UNUSABLE, |f| {
        text!(
            f,
            "{} holds the minimum down and cannot take the pod: {}.{}",
            f.domain(key, &domain),
            f.blocker(blocker),
            hint
        )
    });
    if blocker.reason() == Reason::Cordoned {
        out.suggest(Suggestion::Uncordon { node: node.name.clone() });
    }
    advise_repair(cx, out, node, blocker);
}
