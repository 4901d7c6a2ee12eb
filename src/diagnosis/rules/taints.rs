//! The deliberate taints of the nodes that suit the pod, and tolerations that just miss them.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::NodeInfo,
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Suggestion},
        tolerations::{misses, tolerate},
    },
    k8s::{Taint, TaintPurpose},
    simulation::Edit,
    text::{Formatter, all, listed, text, toleration},
};

pub const RULE: Rule = Rule { codes: &[UNTOLERATED, TOLERATION_MISSES], detect };

const UNTOLERATED: Code =
    Code { name: "Untolerated", meaning: "The taints of the nodes that the pod was most likely meant for" };
const TOLERATION_MISSES: Code = Code {
    name: "TolerationMisses",
    meaning: "A toleration was written for the taint, and has the wrong key, value or effect",
};

const NODES_EXAMINED: usize = 50;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(node) = (cx.cause == Cause::UntoleratedTaint).then(|| meant_node(cx)).flatten() else { return };
    let (taints, nodes) = (untolerated_on(cx, node), cx.results.count(Cause::UntoleratedTaint));
    let named = |f: &Formatter<'_>| listed(taints.iter().map(|taint| f.taint(taint)).dedup());
    out.add(UNTOLERATED, |f| match nodes {
        1 => text!(
            f,
            "The only node that suits the pod{} has {}, which it does not tolerate.",
            f.aside(&node.name),
            named(f)
        ),
        _ => text!(
            f,
            "The pod does not tolerate the taints of {} nodes that suit it. Those {} have {}.",
            all(nodes),
            f.like(&node.pool, &node.name),
            named(f)
        ),
    })
    .brief(|f| text!(f, "The pod does not tolerate {}.", named(f)))
    .headline(|f| text!(f, "does not tolerate {}", taints.first().map(|taint| f.group("taint", &taint.key))));
    if taints.iter().any(|taint| taint.is_off_limits()) {
        out.advise(Action::AddNode, Rank::Mend, |_| {
            "Add worker nodes. The existing ones are kept for the system.".into()
        });
    }
    taints.into_iter().for_each(|taint| near_miss(cx, out, taint));
}

fn untolerated_on<'s>(cx: &RuleContext<'_>, node: &'s NodeInfo) -> Vec<&'s Taint> {
    let deliberate = node.taints.iter().filter(|(_, purpose)| *purpose == TaintPurpose::Deliberate);
    deliberate.map(|(taint, _)| taint).filter(|taint| !cx.pod.spec.tolerates(taint)).collect()
}

/// The tainted node that the pod was most likely meant for: one that a toleration aims at, and not a system node.
fn meant_node<'a>(cx: &RuleContext<'a>) -> Option<&'a NodeInfo> {
    let tainted = cx.results.nodes_where(|row| row.hardest == Cause::UntoleratedTaint);
    tainted.unique_by(|node| untolerated_on(cx, node)).take(NODES_EXAMINED).min_by_key(|node| {
        let taints = untolerated_on(cx, node);
        let is_aimed_at = taints.iter().any(|taint| cx.pod.spec.tolerations.iter().any(|each| misses(each, taint)));
        (taints.iter().any(|taint| taint.is_off_limits()), !is_aimed_at)
    })
}

fn near_miss(cx: &RuleContext<'_>, out: &mut Recorder<'_>, taint: &Taint) {
    let Some(near) = cx.pod.spec.tolerations.iter().find(|each| misses(each, taint)) else { return };
    let wrong = match () {
        _ if near.key != taint.key => "key",
        _ if !near.effect.is_empty() && near.effect != taint.effect => "effect",
        _ => "value",
    };
    out.clue(TOLERATION_MISSES, |f| text!(f, "The toleration {} has the wrong {}.", toleration(near), wrong));
    if let Some(edit) = tolerate(&cx.pod.spec, taint) {
        let is_typo = matches!(edit, Edit::Tolerate { replaces: Some(_), .. });
        let rank = if is_typo { Rank::CorrectMistake } else { Rank::GiveUp };
        let nodes =
            cx.nodes_to_try(|row| row.hardest == cx.cause && cx.results.node(row).object.spec.taints.contains(taint));
        out.suggest(Suggestion::Edits { action: Action::AddToleration, rank, edits: vec![edit], nodes });
    }
}
