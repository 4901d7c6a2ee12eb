//! The deliberate taints of the nodes that suit the pod, and tolerations that just miss them.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Suggestion},
        tolerations::{aimed_at, meant_node, tolerate, untolerated_on},
    },
    k8s::Taint,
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

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if cx.cause != Cause::UntoleratedTaint {
        return;
    }
    let Some(node) = meant_node(cx) else { return };
    let taints = untolerated_on(cx, node);
    let nodes = cx.results.count(Cause::UntoleratedTaint);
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
    .brief(|f| {
        text!(f, "The pod does not tolerate {}.", if named(f).has_hidden_name() { "a taint".into() } else { named(f) })
    })
    .headline(|f| text!(f, "does not tolerate {}", taints.first().map(|taint| f.group("taint", &taint.key))));
    taints.into_iter().for_each(|taint| near_miss(cx, out, taint));
}

fn near_miss(cx: &RuleContext<'_>, out: &mut Recorder<'_>, taint: &Taint) {
    let Some(near) = aimed_at(&cx.pod.spec, taint).next() else { return };
    let wrong = if near.key != taint.key {
        "key"
    } else if !near.effect.is_empty() && near.effect != taint.effect {
        "effect"
    } else {
        "value"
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
