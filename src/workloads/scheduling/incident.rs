//! The incident behind pods that find no node: nodes that are down or drained and would hold them, or else a full pool.

use itertools::Itertools;

use super::{Rule, Unscheduled};
use crate::{
    api::{Action, Cause, NodeSet, Outlook, WorkloadCause},
    cluster::{NodeInfo, Outage, PodInfo},
    findings::Code,
    k8s::{Pod, TaintPurpose},
    scheduler::{Blocker, Filters, Reason},
    text::{listed, text, when},
    workloads::{Context, Incident, IncidentKind, Recorder},
};

pub const RULE: Rule = Rule { codes: &[NODES_DRAINED], detect };

const NODES_DRAINED: Code = Code { name: "NodesDrained", meaning: "The pods would fit on nodes that are cordoned" };

fn detect(cx: &Unscheduled<'_>, out: &mut Recorder<'_>) {
    let WorkloadCause::Pod(cause) = out.found.cause else { return };
    if !cause.is_about_nodes() {
        return;
    }
    let Some(outage) = outage_that_would_hold(cx, cx.pod) else {
        if cause == Cause::NodesFull {
            out.incident(full_pool(cx, &cx.node_sets));
        }
        return;
    };
    let incident = outage.incident(&cx.f);
    let news = incident.summary().then(&"The pods would fit there.".into());
    if outage.is_drain() {
        out.first_finding(NODES_DRAINED, news).incident(incident);
        return;
    }
    // The pod's own summary tells of an outage that blocks its closest nodes.
    if out.found.all.iter().all(|finding| finding.code.name != "NodesDown") {
        out.before(news);
    }
    out.found.remedies.retain(|remedy| remedy.action != Action::RepairNode);
    let waits_first = usize::from(out.found.outlook == Outlook::Resolving);
    out.better_headline(outage.headline(&cx.f)).remedy_after(waits_first, outage.repair(&cx.f)).incident(incident);
}

fn outage_that_would_hold<'a>(cx: &Context<'a>, pod: &Pod) -> Option<&'a Outage> {
    cx.outages().iter().next()?;
    let filters = Filters::pre_filter(cx.cluster, pod);
    cx.outages().iter().find(|outage| {
        let is_lost = |holder: &PodInfo| {
            holder.deletion_timestamp.is_some()
                || (!outage.is_drain() && outage.nodes.binary_search(&holder.node).is_ok())
        };
        let goes_with_outage = |blocker: &Blocker| match blocker {
            Blocker::Cordoned => true,
            Blocker::Taint(_, purpose) => {
                matches!(purpose, TaintPurpose::Health | TaintPurpose::Cordon | TaintPurpose::Removal)
            }
            // The pods of a dead node are still counted there, but those of a cordoned one really run.
            Blocker::Resource(shortage) => !outage.is_drain() && shortage.requested <= shortage.room,
            Blocker::Port { holder, .. } | Blocker::AntiAffinity { holder, .. } | Blocker::Repelled { holder, .. } => {
                is_lost(holder)
            }
            _ => false,
        };
        let would_hold = |node: &NodeInfo| filters.blockers_on(node).iter().all(goes_with_outage);
        outage.nodes.iter().filter_map(|name| cx.cluster.nodes.named(name)).any(would_hold)
    })
}

/// Workloads share it only if the same pools, or the same nodes of no pool, are full for them.
fn full_pool(cx: &Context<'_>, sets: &[NodeSet]) -> Option<Incident> {
    let f = &cx.f;
    let full = sets.iter().filter(|set| set.reasons == [<&str>::from(Reason::InsufficientResource)]).collect_vec();
    if let Some(node) = full.iter().filter(|set| set.pool.is_empty()).flat_map(|set| &set.examples).min() {
        let others =
            when(full.iter().map(|set| set.count).sum::<i64>() > 1, ", nor do the others that the pods may use");
        let summary = text!(f, "{} has no room{}.", f.node(node), others);
        return Some(Incident::new(IncidentKind::NodesFull, node, summary).hidden_if(!f.may_name(node)));
    }
    let pools = full.iter().map(|set| set.pool.as_str()).sorted().dedup().collect_vec();
    let summary = text!(f, "The nodes of {} are full.", listed(pools.iter().map(|pool| f.group("pool", pool)).dedup()));
    let is_hidden = !pools.iter().all(|pool| f.may_name(pool));
    (!pools.is_empty()).then(|| Incident::new(IncidentKind::PoolFull, pools.join(","), summary).hidden_if(is_hidden))
}
