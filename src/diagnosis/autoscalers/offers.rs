//! The nodes that a working autoscaler could add for a pod of a forecast.

use std::sync::Arc;

use itertools::Itertools;

use super::{
    cluster_autoscaler::{DEFAULT_PRIORITY_CUTOFF, STALE_AFTER},
    group_names::{holds, pool_name},
    limits::{is_of_pool, passed_by},
    node_pools::{Pool, Pools, requirements},
    status::{Group, Status},
    template_nodes::template_nodes,
};
use crate::{
    cluster::{CPU, Cluster, MEMORY, NodeInfo, PODS, Resource, platforms},
    diagnosis::{context::AnalysisContext, filter_results::FilterResults, volume_places::volume_places},
    k8s::{Node, NodePool, Operator, Pod, Quantity, Requirement},
    limits::MAX_NEW_NODES,
    scheduler::Filters,
    simulation::{FreshNodes, NodeOffer, machines},
};

/// Each cloud that has Karpenter sells machines of this size.
const LARGEST_MACHINE: [(&str, i64); 2] = [(CPU, 96_000), (MEMORY, 672 << 30)];
const PLATFORM_LABELS: [(&str, &str); 2] = [("kubernetes.io/os", "linux"), ("kubernetes.io/arch", "amd64")];

/// The cheapest first. `added` are the nodes that it has added so far.
pub fn node_offers(cluster: &Cluster, pod: &Pod, added: &[(NodeOffer, usize)]) -> Vec<NodeOffer> {
    let groups = growing_groups(cluster, pod);
    if groups.is_empty() && cluster.node_pools.is_empty() {
        return Vec::new();
    }
    let all_nodes = cluster.nodes.iter().map(|node| node.machine_type).enumerate();
    let (fresh, mut kinds) = (FreshNodes::of(cluster), machines(cluster, all_nodes, |_| true, &[pod]));
    kinds.sort_by_key(|kind| kind.price());
    let copies = kinds.iter().map(|kind| fresh.like(&kind.like)).collect_vec();

    let mut offers = Vec::new();
    for like in &copies {
        // A node that was added here has the pool of its group, and not the name.
        let has_pool = |group: &Group| cluster.nodes.iter().any(|node| node.pool == like.pool && holds(group, node));
        let Some(group) = groups.iter().find(|group| holds(group, like) || (!like.pool.is_empty() && has_pool(group)))
        else {
            continue;
        };
        let name = pool_name(&group.name);
        let so_far: usize = added.iter().filter(|(offer, _)| offer.group == name).map(|(_, count)| count).sum();
        let room = (group.max.saturating_sub(group.target) as usize).saturating_sub(so_far);
        offers.push(NodeOffer { like: Arc::new(like.clone()), group: name.into(), room, is_karpenter: false });
    }
    if !cluster.node_pools.is_empty() && !is_karpenter_down(cluster) {
        offers.extend(of_karpenter(cluster, pod, &copies, added));
    }
    offers
}

fn growing_groups(cluster: &Cluster, pod: &Pod) -> Vec<Group> {
    let Some(status) = Status::newest(cluster) else { return Vec::new() };
    let is_fresh = status.updated.is_some_and(|updated| cluster.now.duration_since(updated) <= STALE_AFTER);
    let is_working = is_fresh && !status.is_initializing && !status.is_cluster_unhealthy;
    let is_served = pod.spec.priority() >= DEFAULT_PRIORITY_CUTOFF;
    status.groups.into_iter().filter(|group| is_working && is_served && group.may_grow()).collect()
}

/// A managed Karpenter has no pod in the cluster, so having none shows nothing.
fn is_karpenter_down(cluster: &Cluster) -> bool {
    let placed = cluster.placed.autoscalers().filter(|(shared, _)| shared.spec.runs_karpenter());
    let placed = placed.flat_map(|(_, pods)| pods).collect_vec();
    let has_pods = !placed.is_empty() || cluster.waiting.values().any(|pod| pod.spec.runs_karpenter());
    has_pods && placed.iter().all(|pod| !pod.is_ready)
}

fn of_karpenter(cluster: &Cluster, pod: &Pod, copies: &[NodeInfo], added: &[(NodeOffer, usize)]) -> Vec<NodeOffer> {
    let filters = Filters::pre_filter(cluster, pod);
    let results = FilterResults::of(&filters);
    let cx = AnalysisContext::new(&filters, &results, cluster.now);
    let pools = Pools::of(&cx, &template_nodes(&cx));

    let mut offers = Vec::new();
    for judged in pools.all.iter().filter(|_| !pools.are_refused) {
        let may_grow = judged.unready.is_none() && judged.replicas.is_none() && judged.obstacle.is_none();
        let Some(pool) = cluster.node_pools.named(&judged.name).filter(|_| may_grow) else { continue };
        let own = copies.iter().filter(|node| is_of_pool(node, &judged.name)).cloned().collect_vec();
        let mut made_to_fit = own.iter().filter_map(|node| made_for(&cx, pool, judged, Some(node))).collect_vec();
        made_to_fit.extend(own.is_empty().then(|| made_for(&cx, pool, judged, None)).flatten());

        let so_far = added.iter().filter(|(offer, _)| offer.is_karpenter && offer.group == judged.name);
        let so_far = so_far.map(|(offer, count)| (&*offer.like, *count)).collect_vec();
        for like in own.into_iter().chain(made_to_fit) {
            let is_allowed = |count: &usize| passed_by(pool, &[&so_far[..], &[(&like, *count)]].concat()).is_none();
            let room = Vec::from_iter(1..=MAX_NEW_NODES).partition_point(is_allowed);
            offers.push(NodeOffer { like: Arc::new(like), group: judged.name.clone(), room, is_karpenter: true });
        }
    }
    offers
}

/// Karpenter chooses a machine and its labels to suit the pod. `model` is one of the pool's nodes, if it has any.
fn made_for(cx: &AnalysisContext<'_>, pool: &NodePool, judged: &Pool, model: Option<&NodeInfo>) -> Option<NodeInfo> {
    let mut node = model.map_or_else(Node::default, |model| Node::clone(&model.object));
    if model.is_none() {
        node.metadata.labels.extend(PLATFORM_LABELS.map(|(key, value)| (key.into(), value.into())));
        node.spec.taints = pool.spec.template.spec.taints.clone();
        node.status.allocatable.insert(PODS.into(), Quantity::from_units(platforms::DEFAULT_MAX_PODS));
    }
    let alternatives = cx.filters.node_affinity.alternatives();
    let of_pod = alternatives.iter().take(1).flatten().map(|wanted| Requirement::clone(wanted));
    let wanted = of_pod.chain(volume_places(cx).into_iter().flat_map(|(_, place)| place));
    let all = wanted.chain(requirements(pool)).collect_vec();
    for wanted in all.iter().filter(|wanted| wanted.operator == Operator::In) {
        let suits = |value: &&_| all.iter().filter(|it| it.key == wanted.key).all(|it| it.accepts(Some(*value)));
        let value = node.metadata.labels.get(&wanted.key).into_iter().chain(&wanted.values).find(suits)?.clone();
        node.metadata.labels.insert(wanted.key.clone(), value);
    }

    let daemons = model.map(|model| model.daemon_requests.clone()).unwrap_or_default();
    for (resource, requested) in cx.filters.requests().iter().filter(|(resource, _)| !resource.is_pod_slots()) {
        let needed = requested.saturating_add(daemons.get(&resource));
        let is_too_large = LARGEST_MACHINE.iter().any(|(name, most)| resource.is(name) && needed > *most);
        if is_too_large || (resource.is_special() && !judged.has_device) {
            return None;
        }
        set_size(&mut node, &resource, needed);
    }
    Some(NodeInfo::unlisted(node, model.map(|model| model.pods.to_vec()).unwrap_or_default()))
}

fn set_size(node: &mut Node, resource: &Resource, amount: i64) {
    for list in [&mut node.status.allocatable, &mut node.status.capacity] {
        list.insert(resource.name().into(), resource.quantity(amount));
    }
}
