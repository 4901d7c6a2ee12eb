//! A pod that the API server would refuse, or that no node would take.

use itertools::Itertools;

use super::{Failing, Recorder, Rule};
use crate::{
    api::{Action, AutoscalerState, Cause, Outlook, WorkloadCause},
    cluster::{Cluster, NodeInfo, Refusal},
    diagnosis::{Analysis, PlanOptions, Report, groups_at_zero, is_autoscaler_down, local_volume_of},
    findings::Code,
    k8s::{Key, Kind, Object, Pod, Requirement, Str},
    scheduler::NodeLocal,
    simulation::{FreshNodes, SIMULATED_NODE, Strategy},
    text::{Formatter, Text, listed, own, text},
};

pub const RULE: Rule =
    Rule { codes: &[POD_REFUSED, LABEL_SET_BY_HAND, NODE_NAME_GONE, LOCAL_VOLUME_LEFT, NO_NODE, GROUP_UNSEEN], detect };

const POD_REFUSED: Code =
    Code { name: "PodRefused", meaning: "The API server would refuse the next pod, or its claim" };
const LABEL_SET_BY_HAND: Code =
    Code { name: "LabelSetByHand", meaning: "The pod selects a label that a fresh node of the pool lacks" };
const NODE_NAME_GONE: Code =
    Code { name: "NodeNameGone", meaning: "The pod selects nodes by name, and an upgrade replaces those" };
const GROUP_UNSEEN: Code =
    Code { name: "GroupUnseen", meaning: "A node group that has no node may take the pod, which podfit cannot tell" };
const LOCAL_VOLUME_LEFT: Code = Code {
    name: "LocalVolumeLeft",
    meaning: "The pod's volume is on the disk of a node that is drained, lost or replaced",
};
const NO_NODE: Code = Code { name: "NoNode", meaning: "No node would take the pod. Its diagnosis says why" };

fn detect(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    let Some((pod, _, refusal)) = cx.failure.unplaced() else { return };
    let left_behind = local_volume_of(cx.cluster, pod).filter(|(_, node)| cx.scenario.takes_away(node));
    let labels = labels_that_go(cx, pod);
    match (refusal, left_behind) {
        (Some(refusal), _) => refused(cx, out, pod, refusal),
        (None, Some((claim, node))) => local_volume(cx, out, &claim, &node),
        (None, None) if selects_replaced_nodes_by_name(cx, pod) => by_name(cx, out),
        (None, None) if !labels.is_empty() => set_by_hand(out, &labels),
        (None, None) => diagnosed(cx, out, pod),
    }
}

fn state(out: &mut Recorder<'_>, cause: Cause, code: Code, headline: Text, message: impl Fn(&Formatter<'_>) -> Text) {
    out.found.facts.why_unplaced = Some((cause, out.readers.sentence(&message)));
    let recorded = out.cause(WorkloadCause::Pod(cause), code, message);
    recorded.headline(|_| headline.clone()).headline(|_| "no node for its next pod".into());
}

fn refused(cx: &Failing<'_>, out: &mut Recorder<'_>, pod: &Pod, refusal: &Refusal) {
    let is_over_quota = matches!(refusal, Refusal::QuotaExceeded(_));
    let cause = if is_over_quota { Cause::ResourceQuotaExceeded } else { Cause::RejectedAtAdmission };
    let headline = match refusal {
        Refusal::QuotaExceeded(_) => "its quota has no room".into(),
        Refusal::NoSuch { kind, .. } => Text::from("there is no such").then(&kind.api().name.into()),
        Refusal::OutsideLimitRange { .. } => "a LimitRange refuses its pod".into(),
        Refusal::PodSecurity { .. } => "Pod Security refuses its pod".into(),
        Refusal::WebhookDown(_) => "a webhook would have no pod".into(),
        _ => "the API server refuses its pod".into(),
    };
    let message = |f: &Formatter<'_>| text!(f, "The API server would refuse its next pod: {}.", f.refusal(refusal));
    state(out, cause, POD_REFUSED, headline, message);
    match refusal {
        Refusal::NoSuch { kind: Kind::ServiceAccount, name } if comes_after_the_hook(cx, name) => {
            out.prevent(Action::FixManifest, |f| {
                let advice = "Make it a hook too, with a lower weight.";
                text!(f, "The release makes ServiceAccount {} only after this hook has run. {}", own(name), advice)
            })
        }
        _ => out.prevent(refusal.action(), |f| f.refusal_remedy(refusal)),
    }
    if is_over_quota {
        out.found.facts.options = Some(options_past_quotas(cx, pod));
    }
}

fn comes_after_the_hook(cx: &Failing<'_>, account: &Str) -> bool {
    let key = Key::new(&cx.owner().key.namespace, account);
    let mut objects = cx.scenario.release().into_iter().flat_map(|release| &release.objects);
    objects.any(|object| object.kind() == Kind::ServiceAccount && object.meta().key() == key)
}

/// A quota may hide a mistake in the pod, or a lack of nodes.
fn options_past_quotas(cx: &Failing<'_>, pod: &Pod) -> PlanOptions {
    let mut cluster: Cluster = cx.cluster.clone();
    for quota in cx.cluster.quotas.within(&pod.metadata.namespace) {
        cluster.remove(Kind::ResourceQuota, &quota.metadata.key());
    }
    cluster.apply(Object::Pod(Box::new(pod.clone())));
    PlanOptions { may_add_nodes: true, ..Analysis::for_plan(&cluster, pod, cx.now, false).1 }
}

fn local_volume(cx: &Failing<'_>, out: &mut Recorder<'_>, claim: &Str, node: &Str) {
    let claim = Key::new(&cx.owner().key.namespace, claim);
    let is_replaced = cx.cluster.nodes.named(node).is_none();
    let fate = if is_replaced { "is lost with it" } else { "waits for it to return" };
    state(out, Cause::VolumeTopologyConflict, LOCAL_VOLUME_LEFT, "its volume is on one node's disk".into(), |f| {
        text!(f, "The volume of {} is on the disk of {}, and {}.", f.object("claim", &claim), f.node(node), fate)
    });
    out.prevent(Action::FixStorage, |f| {
        let in_place = is_replaced.then_some(", or upgrade such nodes in place (--strategy reboot)");
        text!(f, "Move its data to a volume that other nodes can attach{}.", in_place)
    });
}

/// Whether all the nodes that it selects are gone, and it would not select the same under other names.
fn selects_replaced_nodes_by_name(cx: &Failing<'_>, pod: &Pod) -> bool {
    let selects = |node: &NodeInfo| pod.spec.selects(node.labels(), &node.name);
    let mut selected = cx.base.nodes.iter().filter(|node| selects(node)).peekable();
    selected.peek().is_some()
        && selected.all(|node| cx.cluster.nodes.named(&node.name).is_none() && !selects(&node.template_node()))
}

fn by_name(cx: &Failing<'_>, out: &mut Recorder<'_>) {
    state(out, Cause::NoMatchingNode, NODE_NAME_GONE, "it selects its node by name".into(), |_| {
        "It selects its node by name, and a fresh node has another name.".into()
    });
    out.prevent(Action::FixSelector, |f| {
        let advice =
            "Select a label that its pool gives to new nodes, or upgrade such nodes in place (--strategy reboot).";
        text!(f, "{}{}", advice, cx.where_to_edit(f))
    });
}

/// The labels that the pod selects, and that the nodes which an upgrade replaces have by hand. Each with the pool.
fn labels_that_go(cx: &Failing<'_>, pod: &Pod) -> Vec<(Requirement, Str)> {
    if cx.scenario.upgrade().is_none_or(|strategy| strategy == Strategy::Reboot) {
        return Vec::new();
    }
    let local = NodeLocal::of(cx.base, pod);
    let replaced = cx.base.nodes.iter().filter(|node| cx.cluster.nodes.named(&node.name).is_none());
    let mut suitable = replaced.filter(|node| local.may_fit(&node.without(|other| !other.shared.is_daemon)));
    let Some(node) = suitable.next() else { return Vec::new() };
    let labels = FreshNodes::labels_to_set(cx.base, node, &[&pod.spec]).into_iter();
    labels.map(|(key, value)| (Requirement::equals(key, value), node.pool.clone())).collect()
}

fn set_by_hand(out: &mut Recorder<'_>, labels: &[(Requirement, Str)]) {
    let named = |f: &Formatter<'_>| listed(labels.iter().map(|(label, _)| f.requirement(label)));
    let pool = |f: &Formatter<'_>| listed(labels.iter().map(|(_, pool)| f.group("pool", pool)).dedup());
    state(out, Cause::NoMatchingNode, LABEL_SET_BY_HAND, "a fresh node lacks its label".into(), |f| {
        text!(f, "It selects {}, which only some nodes of {} have. A fresh node lacks that label.", named(f), pool(f))
    });
    out.prevent(Action::ProvideMatchingNode, |f| {
        text!(
            f,
            "Put the label {} in the settings of {}, or of a pool of its own, so that new nodes have it.",
            named(f),
            pool(f)
        )
    });
}

fn diagnosed(cx: &Failing<'_>, out: &mut Recorder<'_>, pod: &Pod) {
    let (cluster, analysis, options) = analysed(cx, pod);
    let mut verdict = analysis.verdict(&cluster, pod, cx.now, true);
    let has_hope = verdict.state.autoscaler == AutoscalerState::Unknown;
    let no_scale_up = why_no_scale_up(cx, verdict.state.cause).filter(|_| has_hope);
    if no_scale_up.is_some() {
        verdict.leave_autoscaler_out_of_summary();
    }
    let report = Report { cluster: &cluster, pod, analysis: &analysis, verdict: &verdict, audience: cx.audience };
    let (headline, summary, found) = report.conclusion();
    let cause = verdict.state.cause;
    match cause == Cause::NodesCordoned && are_others_too_small(cx, pod) {
        true => state(out, cause, NO_NODE, "no other node is large enough".into(), |_| {
            "Only the drained nodes are large enough for its pod, even if the others were empty.".into()
        }),
        false => state(out, cause, NO_NODE, headline, |_| own(&*summary).then(&no_scale_up.unwrap_or_default().into())),
    }
    let is_untold = cx.is_new && (!has_hope || no_scale_up.is_some());
    let may_scale_up = is_untold && (cause.blocks_suitable_nodes() || cause == Cause::RequestTooLarge);
    let at_zero = if may_scale_up { groups_at_zero(cx.cluster, pod) } else { Vec::new() };
    if !at_zero.is_empty() {
        out.add(GROUP_UNSEEN, |f| {
            let groups = listed(at_zero.iter().map(|name| f.group("node group", name)).dedup());
            text!(f, "The autoscaler may bring a suitable node from {}; podfit cannot see its size.", groups)
        });
    }
    out.found.remedies.extend(found.remedies);

    // A pod whose node is on its way needs no other, and one that fits needs none.
    let is_to_be_helped = (cx.is_new || verdict.state.outlook != Outlook::Resolving)
        && verdict.state.cause != Cause::Undetermined
        && (!analysis.fits() || options.correction.is_some());
    let facts = &mut out.found.facts;
    (facts.options, facts.is_for_explain) = (is_to_be_helped.then_some(options), true);
    facts.evidence = found.all;
    facts.scheduler_departs = is_to_be_helped && report.scheduler_departs();
}

/// Where the pod's diagnosis hopes for an autoscaler that the forecast has counted on already, or cannot count on.
fn why_no_scale_up(cx: &Failing<'_>, cause: Cause) -> Option<&'static str> {
    let has_grown = || cx.cluster.nodes.iter().any(|node| node.name.starts_with(SIMULATED_NODE));
    match () {
        () if !cx.is_new => None,
        () if is_autoscaler_down(cx.cluster) => Some("The autoscaler has no ready pod, so it adds no node."),
        () if cause == Cause::NodesUnhealthy => Some("No autoscaler can add a node where the pod needs it."),
        () if cause.blocks_suitable_nodes() && cx.scenario.upgrade().is_none() && has_grown() => {
            Some("That is with all the nodes that the autoscaler's limits allow.")
        }
        () => None,
    }
}

/// That a drained node is cordoned is no news. What keeps the pod off the others is.
fn analysed(cx: &Failing<'_>, pod: &Pod) -> (Cluster, Analysis, PlanOptions) {
    let on = |cluster: Cluster| {
        let (analysis, options) = Analysis::for_plan(&cluster, pod, cx.now, cx.may_move);
        (cluster, analysis, options)
    };
    let with_all = on(cx.cluster.clone());
    if with_all.1.cause() != Cause::NodesCordoned || !cx.is_new {
        return with_all;
    }
    let others = on(without_drained_nodes(cx));
    Some(others).filter(|(_, analysis, _)| analysis.cause().blocks_suitable_nodes()).unwrap_or(with_all)
}

fn are_others_too_small(cx: &Failing<'_>, pod: &Pod) -> bool {
    cx.is_new && Analysis::for_plan(&without_drained_nodes(cx), pod, cx.now, false).0.cause() == Cause::RequestTooLarge
}

fn without_drained_nodes(cx: &Failing<'_>) -> Cluster {
    let mut others = cx.cluster.clone();
    for node in cx.cluster.nodes.iter().filter(|node| node.is_cordoned && cx.scenario.takes_away(&node.name)) {
        others.remove(Kind::Node, &node.object.metadata.key());
    }
    others
}
