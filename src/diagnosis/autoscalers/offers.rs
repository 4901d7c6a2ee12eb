//! The nodes that a working autoscaler could add for a pod of a forecast.

mod made_to_fit;

use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;

use self::made_to_fit::NewNode;
use super::{
    cluster_autoscaler::{STALE_AFTER, priority_cutoff},
    group_names::{holds, pool_name},
    limits::{is_of_pool, passed_by},
    node_pools::{Pool, Pools, requirements},
    status::{Group, Status},
    template_nodes::template_nodes,
};
use crate::{
    cluster::{Cluster, NodeInfo, POOL_LABELS, Resource, platforms},
    diagnosis::{context::AnalysisContext, filter_results::FilterResults},
    k8s::{Kind, NodePool, Operator, Pod, PodSpec, Requirement, Str, ZONE_LABEL},
    limits::MAX_NEW_NODES,
    scheduler::{Filters, NodeAffinity},
    simulation::{FreshNodes, NodeOffer, SIMULATED_NODE, machines},
};

/// The cheapest first. `added` are the nodes that it has added so far.
pub fn node_offers(cluster: &Cluster, pod: &Pod, added: &[(NodeOffer, usize)]) -> Vec<NodeOffer> {
    let groups = growing_groups(cluster, pod);
    if groups.is_empty() && cluster.node_pools.is_empty() {
        return Vec::new();
    }
    let all_nodes = cluster.nodes.iter().map(|node| node.machine_type).enumerate();
    let fresh = FreshNodes::of(cluster);
    let mut kinds = machines(cluster, all_nodes, |_| true, &[pod]);
    kinds.sort_by_key(|kind| kind.price());
    let copies = kinds.iter().map(|kind| fresh.like(&kind.like)).collect_vec();

    let mut offers = Vec::new();
    // An autoscaler remembers what a group's nodes are like, though all of them are lost.
    let lost = cluster.nodes.iter().filter(|node| node.is_silent()).unique_by(|node| (&node.pool, node.zone()));
    for like in copies.iter().cloned().chain(lost.map(|node| fresh.like(node))) {
        // A node that was added here has the pool of its group, and not the name.
        let has_pool = |group: &Group| cluster.nodes.iter().any(|node| node.pool == like.pool && holds(group, node));
        let group = groups.iter().find(|group| holds(group, &like) || (!like.pool.is_empty() && has_pool(group)));
        offers.extend(group.map(|group| of_group(group, like, added)));
    }

    let has_karpenter = !cluster.node_pools.is_empty() && !is_down(cluster, PodSpec::runs_karpenter);
    let at_zero = groups.iter().filter(|group| group.target == 0).collect_vec();
    if has_karpenter || !at_zero.is_empty() {
        let filters = Filters::pre_filter(cluster, pod);
        let results = FilterResults::of(&filters);
        let cx = &AnalysisContext::new(&filters, &results, cluster.now);
        for group in at_zero.into_iter().filter(|group| is_meant_for(cx, group)) {
            let like = NewNode { has_device: true, ..NewNode::default() }.node_for(cx);
            offers.extend(like.map(|like| NodeOffer { is_guessed: true, ..of_group(group, like, added) }));
        }
        if has_karpenter {
            offers.extend(of_karpenter(cx, &copies, added));
        }
    }
    let down = zones_that_are_down(cluster);
    offers.retain(|offer| offer.like.zone().is_none_or(|zone| !down.contains(zone)));
    offers
}

/// The groups that could grow for the pod, and have no node by which to judge whether they would.
pub fn groups_at_zero(cluster: &Cluster, pod: &Pod) -> Vec<Str> {
    let selects_a_pool = pod.spec.node_selector.keys().any(|key| POOL_LABELS.contains(&key.as_str()));
    let groups = growing_groups(cluster, pod).into_iter().filter(|group| group.target == 0 && !selects_a_pool);
    groups.map(|group| pool_name(&group.name).into()).collect()
}

fn growing_groups(cluster: &Cluster, pod: &Pod) -> Vec<Group> {
    let Some(status) = Status::newest(cluster) else { return Vec::new() };
    let is_fresh = status.updated.is_some_and(|updated| cluster.now.duration_since(updated) <= STALE_AFTER);
    let is_running = is_fresh && !is_down(cluster, runs_cluster_autoscaler);
    let is_working = is_running && !status.is_initializing && !status.is_cluster_unhealthy;
    let is_served = pod.spec.priority() >= priority_cutoff(cluster);
    if !is_working || !is_served {
        return Vec::new();
    }
    status.groups.into_iter().filter(Group::may_grow).collect()
}

fn of_group(group: &Group, like: NodeInfo, added: &[(NodeOffer, usize)]) -> NodeOffer {
    let name = pool_name(&group.name);
    let so_far: usize = added.iter().filter(|(offer, _)| offer.group == name).map(|(_, count)| count).sum();
    let room = (group.max.saturating_sub(group.target) as usize).saturating_sub(so_far);
    NodeOffer { like: Arc::new(like), group: name.into(), room, is_karpenter: false, is_guessed: false }
}

/// Whether the pod asks for a label or a device that no node has, and the group is named after that.
fn is_meant_for(cx: &AnalysisContext<'_>, group: &Group) -> bool {
    let name = pool_name(&group.name);
    let nodes = || cx.cluster.nodes.iter().filter(|node| !node.name.starts_with(SIMULATED_NODE));
    let is_named_after = |wanted: &Requirement| {
        let mut words = wanted.values.iter().map(Str::as_str).chain(wanted.key.rsplit('/').next());
        wanted.operator == Operator::In && words.any(|word| format!("-{name}-").contains(&format!("-{word}-")))
    };
    let selector = cx.filters.node_affinity.alternatives().into_iter().next().unwrap_or_default();
    let lacking = selector.iter().filter(|wanted| !nodes().any(|node| NodeAffinity::meets(node, wanted))).collect_vec();
    let is_for_labels = !lacking.is_empty() && lacking.iter().all(|wanted| is_named_after(wanted));

    let devices = cx.requested_resources().filter(Resource::is_special);
    let mut lacking = devices.filter(|device| nodes().all(|node| node.allocatable.get(device) == 0));
    let is_for_device = lacking.any(|device| platforms::suggests_device(name, device.name()));
    let mut pools = selector.iter().filter(|it| it.operator == Operator::In && POOL_LABELS.contains(&it.key.as_str()));
    (is_for_labels || is_for_device) && pools.all(|wanted| is_named_after(wanted))
}

pub fn is_autoscaler_down(cluster: &Cluster) -> bool {
    is_down(cluster, runs_cluster_autoscaler) || is_down(cluster, PodSpec::runs_karpenter)
}

fn runs_cluster_autoscaler(spec: &PodSpec) -> bool {
    spec.autoscaler_flags().is_some()
}

/// Whether the program is in the cluster, and has no ready pod. A managed one is not, so having none shows nothing.
fn is_down(cluster: &Cluster, runs_it: fn(&PodSpec) -> bool) -> bool {
    let placed = cluster.placed.autoscalers().filter(|(shared, _)| runs_it(&shared.spec));
    let placed = placed.flat_map(|(_, pods)| pods).collect_vec();
    let mut templates = cluster.workloads_of_kind(Kind::Deployment).filter_map(|deployment| deployment.template());
    let is_here = !placed.is_empty()
        || cluster.waiting.values().any(|pod| runs_it(&pod.spec))
        || (!cluster.coverage.may_lack_neighbours && templates.any(|template| runs_it(&template.spec)));
    is_here && placed.iter().all(|pod| !pod.is_ready)
}

/// Those of which every node is silent, where there are others.
fn zones_that_are_down(cluster: &Cluster) -> BTreeSet<&Str> {
    let zones =
        |is_silent| cluster.nodes.iter().filter(move |it| it.is_silent() == is_silent).filter_map(|it| it.zone());
    let up = BTreeSet::from_iter(zones(false));
    zones(true).filter(|zone| !up.is_empty() && !up.contains(zone)).collect()
}

fn of_karpenter(cx: &AnalysisContext<'_>, copies: &[NodeInfo], added: &[(NodeOffer, usize)]) -> Vec<NodeOffer> {
    let pools = Pools::of(cx, &template_nodes(cx));
    if pools.are_refused {
        return Vec::new();
    }
    let may_grow = |pool: &&Pool| pool.unready.is_none() && pool.replicas.is_none() && pool.obstacle.is_none();
    let mut offers = Vec::new();
    for judged in pools.all.iter().filter(may_grow) {
        let Some(pool) = cx.cluster.node_pools.named(&judged.name) else { continue };
        let own = copies.iter().filter(|node| is_of_pool(node, &judged.name)).cloned().collect_vec();
        let made_to_fit = chosen_by_karpenter(cx, pool, judged, &own);

        let so_far = added.iter().filter(|(offer, _)| offer.is_karpenter && offer.group == judged.name);
        let so_far = so_far.map(|(offer, count)| (&*offer.like, *count)).collect_vec();
        let known = own.into_iter().map(|like| (like, false));
        for (like, is_guessed) in known.chain(made_to_fit.into_iter().map(|like| (like, true))) {
            let is_allowed = |count: &usize| passed_by(pool, &[&so_far[..], &[(&like, *count)]].concat()).is_none();
            let room = Vec::from_iter(1..=MAX_NEW_NODES).partition_point(is_allowed);
            let group = judged.name.clone();
            offers.push(NodeOffer { like: Arc::new(like), group, room, is_karpenter: true, is_guessed });
        }
    }
    offers
}

/// Karpenter chooses a machine, its labels and its zone to suit the pod. `own` are the kinds of node that the pool has.
fn chosen_by_karpenter(cx: &AnalysisContext<'_>, pool: &NodePool, judged: &Pool, own: &[NodeInfo]) -> Vec<NodeInfo> {
    let node = |model: Option<&NodeInfo>, zone: Option<&Str>| {
        let zone = zone.map(|zone| Requirement::equals(&ZONE_LABEL.into(), zone));
        let labels = requirements(pool).chain(zone).collect();
        let taints = pool.spec.template.spec.taints.clone();
        NewNode { model, labels, taints, has_device: judged.has_device }.node_for(cx)
    };
    let named = requirements(pool).filter(|each| each.key == ZONE_LABEL && each.operator == Operator::In);
    let in_use = cx.cluster.nodes.iter().filter_map(|node| node.zone().cloned());
    let zones = BTreeSet::from_iter(named.flat_map(|each| each.values).chain(in_use));

    let mut nodes = own.iter().filter_map(|model| node(Some(model), None)).collect_vec();
    nodes.extend(zones.iter().filter_map(|zone| node(own.first(), Some(zone))));
    if nodes.is_empty() {
        nodes.extend(node(None, None));
    }
    nodes
}
