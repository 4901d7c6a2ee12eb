//! `TopologyUnmet`: the quota suffices, and no domain of the flavor's topology holds the pods.

use std::collections::BTreeMap;

use super::{Queued, Rule, assignment::Demand, nodes::pod_in_flavor};
use crate::{
    api::{Action, Outlook, WorkloadCause},
    cluster::{NodeInfo, Resource, requests_of},
    findings::Advice,
    k8s::{Kind, ResourceFlavor},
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
    let place = level.map_or_else(
        || text!(f, "topology {}", public(topology)),
        |level| text!(f, "one {} of topology {}", own(level), public(topology)),
    );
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
    out.cause(
        WorkloadCause::TopologyUnmet,
        text!(f, "The quota suffices, but {} has room for only {} of its {}.", place, fitting, all),
    )
    .headline(text!(f, "the topology holds {} of {}", fitting, all))
    .outlook(if could_free_up(cx) { Outlook::Unknown } else { Outlook::NeedsChange })
    .remedy(prefer)
    .recommend(Action::AddNode, text!(f, "Add or free nodes within {}.", place))
    .remedy(
        (fitting > 0)
            .then(|| Advice::new(Action::FixManifest, text!(f, "Run at most {} at a time.", counted(fitting, "pod")))),
    );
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
    let demands = cx.assignment.iter().flat_map(|assignment| &assignment.demands).filter(|_| cx.has_read(Kind::Node));
    demands.filter(|demand| demand.offers.iter().all(|offer| !offer.flavor.spec.topology_name.is_empty())).find_map(
        |demand| {
            let offers =
                demand.offers.iter().map(|offer| (room(cx, demand, offer.flavor, NodeInfo::free), offer.flavor));
            let (fitting, flavor) = offers.max_by_key(|(fitting, _)| *fitting)?;
            (fitting < demand.count as usize).then_some((
                flavor.spec.topology_name.as_str(),
                demand.set.name.as_str(),
                fitting,
            ))
        },
    )
}

fn could_free_up(cx: &Queued<'_>) -> bool {
    let mut demands =
        cx.assignment.iter().flat_map(|assignment| &assignment.demands).filter(|_| cx.has_read(Kind::Node));
    demands.all(|demand| {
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
    };
    let mut domains = BTreeMap::<_, usize>::new();
    for node in
        cx.cluster.nodes.iter().filter(is_open).filter(|node| level.is_empty() || node.labels().contains_key(level))
    {
        let pods = requests.iter().map(|(resource, each)| has(node, &resource).max(0) / each).min().unwrap_or(0);
        let held = domains.entry(node.labels().get(level)).or_default();
        *held = held.saturating_add(pods as usize);
    }
    domains.into_values().max().unwrap_or(0)
}
