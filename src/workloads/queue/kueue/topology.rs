//! `TopologyUnmet`: the quota suffices, and no domain of the flavor's topology holds the pods.

use std::collections::BTreeMap;

use super::{Queued, Rule, assignment::Demand, nodes::pod_in_flavor};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{NodeInfo, Resource, requests_of},
    findings::Advice,
    k8s::ResourceFlavor,
    text::{counted, own, public, text},
    workloads::{
        Context, Recorder,
        messages::{between, word_after},
    },
};

pub const RULE: Rule = Rule { codes: &[], detect };

fn detect(cx: &Queued<'_>, out: &mut Recorder<'_>) {
    let (f, sets) = (&cx.f, &cx.queued.spec.pod_sets);
    let Some((topology, set, fitting)) = reported(cx).or_else(|| computed(cx)) else { return };
    let set = sets.iter().find(|each| each.name == set);
    let level = set.map(|set| &set.topology_request.required).filter(|level| !level.is_empty());
    let place = match level {
        Some(level) => text!(f, "one {} of topology {}", own(level), public(topology)),
        None => text!(f, "topology {}", public(topology)),
    };
    let all = set.map_or("pods".into(), |set| counted(set.count, "pod"));
    let prefer = level.map(|level| {
        let description = text!(
            f,
            "Prefer one {} instead of requiring it: use the annotation kueue.x-k8s.io/podset-preferred-topology in {}.",
            own(level),
            cx.template()
        );
        Advice::new(Action::RelaxConstraint, description).cost("The pods may be further apart, and talk more slowly.")
    });
    let summary = text!(f, "The quota suffices, but {} has room for only {} of its {}.", place, fitting, all);
    out.cause(WorkloadCause::TopologyUnmet, summary)
        .headline(text!(f, "the topology holds {} of {}", fitting, all))
        .outlook(if could_free_up(cx) { Outlook::Unknown } else { Outlook::NeedsChange })
        .remedy(prefer)
        .recommend(Action::AddNode, text!(f, "Add or free nodes within {}.", place));
    if fitting > 0 {
        out.recommend(Action::FixManifest, text!(f, "Run at most {} at a time.", counted(fitting, "pod")));
    }
}

/// The topology, the pod set, and how many of its pods fit.
type Shortfall<'a> = (&'a str, &'a str, usize);

fn reported<'a>(cx: &Queued<'a>) -> Option<Shortfall<'a>> {
    let message = cx.message();
    let fitting = word_after(message, "allows to fit only ").and_then(|count| count.parse().ok()).unwrap_or(0);
    Some((between(message, "topology \"", "\"")?, word_after(message, "pod set ").unwrap_or_default(), fitting))
}

/// Kueue says nothing of a job that is the twin of one that it has just refused.
fn computed<'a>(cx: &'a Queued<'_>) -> Option<Shortfall<'a>> {
    for demand in cx.demands_on_nodes() {
        if demand.offers.iter().any(|offer| offer.flavor.spec.topology_name.is_empty()) {
            continue;
        }
        let offers = demand.offers.iter().map(|offer| (room(cx, demand, offer.flavor, NodeInfo::free), offer.flavor));
        if let Some((fitting, flavor)) = offers.max_by_key(|(fitting, _)| *fitting)
            && fitting < demand.count as usize
        {
            return Some((&flavor.spec.topology_name, &demand.set.name, fitting));
        }
    }
    None
}

fn could_free_up(cx: &Queued<'_>) -> bool {
    cx.demands_on_nodes().iter().all(|demand| {
        demand.offers.iter().any(|offer| room(cx, demand, offer.flavor, NodeInfo::room) >= demand.count as usize)
    })
}

/// How many pods the best domain of the required level holds.
fn room(cx: &Context<'_>, demand: &Demand<'_>, flavor: &ResourceFlavor, has: fn(&NodeInfo, &Resource) -> i64) -> usize {
    let (pod, level) = (pod_in_flavor(&demand.pod, flavor), &demand.set.topology_request.required);
    let requests = requests_of(&pod.spec);
    let is_open = |node: &&NodeInfo| {
        !node.is_cordoned
            && pod.spec.selects(node.labels(), &node.name)
            && node.taints.iter().all(|(taint, _)| pod.spec.tolerates(taint))
            && (level.is_empty() || node.labels().contains_key(level))
    };
    let mut domains = BTreeMap::<_, usize>::new();
    for node in cx.cluster.nodes.iter().filter(is_open) {
        let pods = requests.iter().map(|(resource, each)| has(node, &resource).max(0) / each).min().unwrap_or(0);
        let held = domains.entry(node.labels().get(level)).or_default();
        *held = held.saturating_add(pods as usize);
    }
    domains.into_values().max().unwrap_or(0)
}
