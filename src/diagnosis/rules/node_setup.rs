//! A node that joined long ago and was never set up: it has no network plugin, or keeps a start-up taint.

use itertools::Itertools;

use crate::{
    api::{Action, Cause},
    cluster::{Agent, NodeInfo, NodePlugin, platforms},
    diagnosis::{
        finding::{Code, Recorder},
        repair::{is_start_up_taint, is_starting},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
    },
    k8s::{Taint, TaintPurpose},
    limits::NODES_EXAMINED,
    scheduler::Reason,
    text::{Formatter, all, text},
};

pub const RULE: Rule = Rule { codes: &[NETWORK_PLUGIN, START_UP_TAINT, FAULT_OF_ALL_SIBLINGS], detect };

const NETWORK_PLUGIN: Code = Code {
    name: "NetworkPlugin",
    meaning: "The node is not ready for lack of a network plugin, and what has become of that plugin",
};
const START_UP_TAINT: Code = Code {
    name: "StartUpTaint",
    meaning: "The node keeps a taint that is meant to be lifted, and what has become of the agent that lifts it",
};
const FAULT_OF_ALL_SIBLINGS: Code = Code {
    name: "FaultOfAllSiblings",
    meaning: "Every node of the pool has the same fault, so a copy would have it too",
};

#[derive(PartialEq)]
enum Fault<'a> {
    Network,
    Taint(&'a Taint),
}

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !cx.cause.is_about_nodes() {
        return;
    }
    let tainted =
        cx.results.nodes_where(|row| row.reasons.are_only(&[Reason::NodeUnhealthy, Reason::UntoleratedTaint]));
    let faulty = tainted.take(NODES_EXAMINED).filter_map(|node| Some((node, fault_of(cx, node)?)));
    let Some((node, fault)) = faulty.min_by_key(|(node, _)| is_starting(cx, node)) else { return };
    if let Fault::Taint(taint) = fault
        && cx.cause == Cause::UntoleratedTaint
    {
        // To the scheduler a NodePool's start-up taint is like any other.
        out.add(START_UP_TAINT, |f| {
            text!(f, "{} is not fully started: it still has {}.", f.node(&node.name), f.taint(taint))
        })
        .brief(|f| text!(f, "The new node still has {}.", f.taint(taint)))
        .headline(|_| "its node is not fully started".into());
        out.veto_all(&[Action::AddToleration]);
    }
    if is_starting(cx, node) {
        return;
    }
    let siblings = cx.cluster.nodes.iter().filter(|other| other.pool == node.pool).collect_vec();
    let sound = siblings.iter().copied().find(|other| fault_of(cx, other).as_ref() != Some(&fault));
    let beside = || Agent::missing_beside(cx.cluster, node, sound?);
    match fault {
        Fault::Network => {
            let plugin = Agent::of_plugin(cx.cluster, node, &NodePlugin::Network).or_else(beside);
            network(cx, out, node, plugin);
        }
        Fault::Taint(taint) => {
            let words =
                platforms::agent_of(&taint.key).map_or_else(|| platforms::vendor_words(&taint.key), <[_]>::to_vec);
            let on_node = || Agent::on_node(cx.cluster, node, &words, |_| true).filter(Agent::is_broken);
            let controller =
                || Agent::controllers(cx.cluster, &words, |_| true).into_iter().find(|it| !it.is_running());
            start_up(out, node, on_node().or_else(controller).or_else(beside));
        }
    }
    let faulty = siblings.iter().filter(|other| fault_of(cx, other).is_some());
    out.veto(Veto::Copy(faulty.map(|other| other.name.clone()).sorted().collect()));
    if sound.is_some() || !matches!(cx.cause, Cause::NodesUnhealthy | Cause::UntoleratedTaint) {
        return;
    }
    out.veto_all(&[Action::AddNode, Action::UseLargerNodes]);
    if siblings.len() > 1 {
        out.add(FAULT_OF_ALL_SIBLINGS, |f| {
            text!(f, "{} nodes of its kind have this fault, so a new one would have it too.", all(siblings.len()))
        });
    }
}

fn fault_of<'n>(cx: &RuleContext<'_>, node: &'n NodeInfo) -> Option<Fault<'n>> {
    let untolerated = || node.taints.iter().filter(|(taint, _)| !cx.pod.spec.tolerates(taint));
    let is_start_up = |taint: &&Taint| is_start_up_taint(cx.cluster, node, taint);
    if untolerated().any(|(taint, purpose)| *purpose == TaintPurpose::Deliberate && !is_start_up(&taint)) {
        return None;
    }
    // The taint that a cloud controller lifts comes first: until then no network plugin can start.
    untolerated()
        .map(|(taint, _)| taint)
        .find(is_start_up)
        .map(Fault::Taint)
        .or(node.lacks_network().then_some(Fault::Network))
}

fn network(cx: &RuleContext<'_>, out: &mut Recorder<'_>, node: &NodeInfo, plugin: Option<Agent<'_>>) {
    let is_everywhere = cx.cluster.nodes.iter().all(NodeInfo::lacks_network);
    let is_surely_absent = is_everywhere && cx.cluster.are_daemon_sets_known();
    let on = |f: &Formatter<'_>| if is_everywhere { "the nodes".into() } else { f.node(&node.name) };
    out.clue(NETWORK_PLUGIN, |f| match &plugin {
        Some(plugin) => {
            text!(f, "The network plugin is not ready on {}: {}.", on(f), f.agent(plugin))
        }
        None if is_surely_absent => "No network plugin (CNI) is ready, and no DaemonSet looks like one.".into(),
        None => text!(f, "The network plugin (CNI) is not ready on {}.", on(f)),
    })
    .brief(|_| "The network plugin (CNI) is not ready.".into());
    out.advise(Action::RepairNode, Rank::Mend, |f| match &plugin {
        Some(plugin) => text!(f, "Mend the network plugin. {}", f.agent_advice(plugin)),
        None if is_surely_absent => "Install a network plugin (CNI), or get the cluster's own running. The nodes then become ready by themselves.".into(),
        None => text!(f, "Get the network plugin (CNI) running on {}.", on(f)),
    });
}

fn start_up(out: &mut Recorder<'_>, node: &NodeInfo, remover: Option<Agent<'_>>) {
    if let Some(agent) = &remover {
        out.clue(START_UP_TAINT, |f| text!(f, "The start-up taint stays because {}.", f.agent(agent)));
    }
    out.advise(Action::RepairNode, Rank::Mend, |f| match &remover {
        Some(agent) => text!(f, "{} It then lifts the start-up taint itself.", f.agent_advice(agent)),
        None => text!(
            f,
            "Find the agent or controller that has not finished setting up {}. It removes the taint itself.",
            f.node(&node.name)
        ),
    });
}
