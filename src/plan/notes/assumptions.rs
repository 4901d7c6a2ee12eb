//! What a forecast takes for granted, and how far its search went.

use itertools::Itertools;

use super::{Context, Recorder, Rule};
use crate::{
    findings::Code,
    proof::Certainty,
    simulation::{NodeOffer, Strategy},
    text::{counted, listed, text},
};

pub const RULE: Rule = Rule {
    codes: &[STRATEGY, BUDGET_LIFTED, NODES_GUESSED, MAY_ALSO_FAIL, STILL_FAILS, SEARCHED, CUT_SHORT, OTHERS_AMISS],
    detect,
};

const STRATEGY: Code = Code { name: "Strategy", meaning: "How the upgrade is taken to replace its nodes" };
const BUDGET_LIFTED: Code =
    Code { name: "BudgetLifted", meaning: "The drain waits for an operator to lift its own budget" };
const NODES_GUESSED: Code = Code {
    name: "NodesGuessed",
    meaning: "An autoscaler is taken to bring a kind of node that its group or pool does not have yet",
};
const MAY_ALSO_FAIL: Code =
    Code { name: "MayAlsoFail", meaning: "Further workloads fail in other orders of the nodes" };
const STILL_FAILS: Code =
    Code { name: "StillFails", meaning: "The actions place a workload's pods, but all its replicas still go at once" };
const SEARCHED: Code =
    Code { name: "Searched", meaning: "A bad order was searched for and not found, which is no proof" };
const CUT_SHORT: Code = Code { name: "CutShort", meaning: "The search for nodes to add ran out of steps" };
const OTHERS_AMISS: Code =
    Code { name: "OthersAmiss", meaning: "`status` lists workloads whose pods do not wait for a node" };

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let (f, situation, forecast) = (&cx.f, cx.situation, &cx.situation.forecast);
    let each_node = situation.scenario.upgrade().map(|strategy| match strategy {
        Strategy::Surge => "a fresh node joins, and then the old one is drained and removed",
        Strategy::Replace => "each is drained and removed, and then a fresh one joins",
        Strategy::Reboot => "each is drained, and comes back as it was",
    });
    let strategy = situation.scenario.upgrade().map(<&str>::from).zip(each_node);
    let message = |(name, how)| text!(f, "The nodes go one at a time, in any order, by --strategy {}: {}.", name, how);
    out.finding(STRATEGY, strategy.map(message));

    let lifted = forecast.end.history.lifted_budgets.iter().into_group_map_by(|(_, operator)| <&str>::from(*operator));
    for (operator, budgets) in lifted.into_iter().sorted_by_key(|(operator, _)| *operator) {
        let budgets = listed(budgets.iter().map(|(budget, _)| f.object("PodDisruptionBudget", budget)));
        out.finding(BUDGET_LIFTED, text!(f, "The drain waits for the operator {} to lift {}.", operator, budgets));
    }

    let offers = forecast.end.and_side_forks().flat_map(|fork| &fork.history.scale_ups).map(|(offer, _)| offer);
    let (pools, groups): (Vec<_>, Vec<_>) = offers.filter(|it| it.is_guessed).partition(|it| it.is_karpenter);
    let named =
        |offers: &[&NodeOffer], noun| listed(offers.iter().map(|it| &it.group).unique().map(|it| f.group(noun, it)));
    if !groups.is_empty() {
        let assumed = "A new one is taken to hold one pod that asks for it.";
        out.finding(
            NODES_GUESSED,
            text!(f, "No node of {} is there to judge by. {}", named(&groups, "node group"), assumed),
        );
    }
    if !pools.is_empty() {
        let assumed = "podfit cannot see Karpenter's machines and zones, and assumes that one suits.";
        let pools = named(&pools, "NodePool");
        out.finding(NODES_GUESSED, text!(f, "A pod needs a node unlike any that {} has. {}", pools, assumed));
    }

    let others = listed(forecast.in_other_courses.iter().map(|impact| f.owner(&impact.owner)));
    let message = || text!(f, "In other orders of the nodes, {} may fail too. podfit audit says why.", others);
    out.finding(MAY_ALSO_FAIL, (!others.is_empty()).then(message));

    let actions = cx.actions.filter(|actions| !actions.list.is_empty());
    let left = listed(actions.into_iter().flat_map(|actions| situation.left_by(actions)).map(|it| f.owner(it.owner())));
    let message = || text!(f, "Even after the actions, all replicas of {} go at once.", left);
    out.finding(STILL_FAILS, (!left.is_empty()).then(message));

    let certainty = match actions {
        Some(actions) => actions.proof.is_sound().then_some(actions.proof.certainty),
        None => (situation.has_changes() && forecast.verdict.is_all_clear()).then_some(forecast.certainty),
    };
    if let Some(Certainty::Searched(courses)) = certainty {
        let courses = counted(courses, "order");
        out.finding(
            SEARCHED,
            text!(f, "podfit searched {} of pods and nodes for a bad one, and found none. That is no proof.", courses),
        );
    }
    let message = || "The search for nodes was cut short, so fewer may do, or others may help.".into();
    out.finding(CUT_SHORT, cx.actions.is_some_and(|actions| actions.is_cut_short).then(message));

    let message = || text!(f, "podfit status lists {} for other reasons.", counted(situation.others_amiss, "workload"));
    out.finding(OTHERS_AMISS, (situation.others_amiss > 0).then(message));
}
