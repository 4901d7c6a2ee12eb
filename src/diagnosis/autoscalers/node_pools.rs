//! What each of Karpenter's NodePools could do for a pod. Its instance catalogue is not in the API, so the best that
//! podfit can find by itself is "no known obstacle".

use std::sync::Arc;

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    evidence::{Limit, Obstacle},
    limits::{is_of_pool, passed_by, tightest_for},
    template_nodes::TemplateNode,
};
use crate::{
    cluster::{
        CPU, Cluster, MEMORY, NodeInfo, POOL_LABELS, Resource,
        platforms::{self, standard_label},
        requests_of,
    },
    diagnosis::{context::AnalysisContext, volume_places::volume_places},
    k8s::{
        Condition, HOSTNAME_LABEL, INSTANCE_TYPE_LABEL, KARPENTER_POOL_LABEL, Kind, NodePool, Operator, PodSpec,
        Requirement, Str, Taint, ZONE_LABEL,
    },
    scheduler::NodeAffinity,
};

#[derive(Debug, Default)]
pub struct Pools {
    pub is_present: bool,
    /// The pod's selector rules out every node that Karpenter could make.
    pub are_refused: bool,
    /// The one that the pod was most likely meant for comes first.
    pub all: Vec<Pool>,
}

#[derive(Debug)]
pub struct Pool {
    pub name: Str,
    /// `Some` if it is not ready, with the condition that says why.
    pub unready: Option<Option<Condition>>,
    /// When it was made or became ready. `None` for one from a manifest.
    pub since: Option<Timestamp>,
    /// A static pool has this many nodes, and never grows for a pod.
    pub replicas: Option<i64>,
    pub is_empty: bool,
    /// One more like one of its nodes would take the pod.
    pub has_node_that_would_do: bool,
    /// It seems to be there for an extended resource that the pod requests.
    pub has_device: bool,
    pub obstacle: Option<Obstacle>,
    /// The limit with the least room for the pod's requests, and whether that room is surely too little.
    pub tightest: Option<(Limit, bool)>,
    /// The limit that one more of its own nodes would pass, of the kinds that would take the pod.
    pub passed: Option<Limit>,
}

impl Pools {
    pub fn of(cx: &AnalysisContext<'_>, templates: &[TemplateNode<'_>]) -> Self {
        let cluster = cx.cluster;
        let is_running = cluster.placed.autoscalers().any(|(shared, _)| shared.spec.runs_karpenter());
        let live = cluster.node_pools.iter().filter(|pool| !pool.metadata.is_terminating());
        let all = live.map(|pool| (Pool::of(cx, pool, templates), pool)).sorted_by_cached_key(|(judged, pool)| {
            let is_for_others = matches!(judged.obstacle, Some(Obstacle::Requirement(_)));
            let is_closed = matches!(judged.obstacle, Some(Obstacle::Taint(_)));
            (is_for_others, !judged.has_device, is_closed, pool.spec.template.spec.taints.is_empty())
        });
        let rules_out = |wanted: &Arc<Requirement>| match wanted.key.as_str() {
            KARPENTER_POOL_LABEL => wanted.operator == Operator::DoesNotExist,
            // The labels of other node groups have a domain, and no NodePool may set them.
            key if key.contains('/') && POOL_LABELS.contains(&key) || key == HOSTNAME_LABEL || key == "agentpool" => {
                !wanted.accepts(None)
                    && !key.starts_with("karpenter.sh/")
                    && wanted.operator != Operator::Exists
                    && pool_that_offers(cluster, wanted).is_none()
            }
            _ => false,
        };
        let alternatives = cx.filters.node_affinity.alternatives();
        Self {
            is_present: is_running || !cluster.node_pools.is_empty(),
            are_refused: !alternatives.is_empty() && alternatives.iter().all(|all| all.iter().any(rules_out)),
            all: all.map(|(judged, _)| judged).collect(),
        }
    }
}

impl Pool {
    fn of(cx: &AnalysisContext<'_>, pool: &NodePool, templates: &[TemplateNode<'_>]) -> Self {
        let (name, conditions) = (&pool.metadata.name, &pool.status.conditions);
        let kinds = templates.iter().filter(|template| is_of_pool(template.like, name)).collect_vec();
        let nodes = kinds.iter().map(|template| template.like).collect_vec();
        let fitting = kinds.iter().filter(|template| template.blocker.is_none());
        let passed: Option<Vec<_>> = fitting.map(|template| passed_by(pool, &[(template.like, 1)])).collect();
        let ready = Condition::find(conditions, "Ready");
        // The reason is on a sub-condition.
        let is_fault = |each: &&Condition| {
            each.status == "False" && !["Ready", "NodeRegistrationHealthy"].contains(&&*each.r#type)
        };
        let mut special = cx.requested_resources().filter(Resource::is_special);
        Self {
            name: name.clone(),
            unready: (!ready.is_some_and(Condition::is_true))
                .then(|| conditions.iter().find(is_fault).or(ready).cloned()),
            since: pool.metadata.creation_timestamp.max(ready.and_then(|ready| ready.last_transition_time)),
            replicas: pool.spec.replicas,
            is_empty: nodes.is_empty(),
            has_node_that_would_do: kinds.iter().any(|template| template.blocker.is_none()),
            has_device: special.any(|resource| {
                suggests(pool, &resource) || nodes.iter().any(|node| node.allocatable.get(&resource) > 0)
            }),
            obstacle: obstacle(cx, pool, &nodes),
            tightest: tightest_for(pool, cx.filters.requests()),
            passed: passed.and_then(|each| each.into_iter().min_by_key(|limit| limit.needed)),
        }
    }
}

fn suggests(pool: &NodePool, resource: &Resource) -> bool {
    let allowed = requirements(pool).filter(|each| !matches!(each.operator, Operator::NotIn | Operator::DoesNotExist));
    let words = allowed.flat_map(|each| each.values.into_iter().chain([each.key]));
    let mut words = words.chain(pool.spec.template.spec.taints.iter().map(|taint| taint.key.clone()));
    words.any(|word| platforms::suggests_device(&word, resource.name()))
}

pub fn requirements(pool: &NodePool) -> impl Iterator<Item = Requirement> {
    let template = &pool.spec.template;
    let labels = template.metadata.labels.iter().map(|(key, value)| Requirement::equals(key, value));
    let own_name = Requirement::equals(&KARPENTER_POOL_LABEL.into(), &pool.metadata.name);
    labels.chain([own_name]).chain(template.spec.requirements.iter().cloned())
}

/// Whether some node of the pool could meet the requirement. `None` if the pool does not define the label.
fn overlaps(pool: &NodePool, wanted: &Requirement) -> Option<bool> {
    let defined =
        requirements(pool).filter(|each| standard_label(&each.key) == standard_label(&wanted.key)).collect_vec();
    let both = || defined.iter().chain([wanted]);
    // If any value suits all, then so does a listed one, one beside a bound, one that nobody lists, or none.
    let bounds =
        both().filter_map(Requirement::bound).flat_map(|bound| [bound.saturating_sub(1), bound.saturating_add(1)]);
    let mut values = both()
        .flat_map(|each| each.values.iter().cloned())
        .chain(bounds.map(|n| n.to_string().into()))
        .chain(["?".into()]);
    let suits = |value: Option<&Str>| both().all(|each| each.accepts(value));
    (!defined.is_empty()).then(|| suits(None) || values.any(|value| suits(Some(&value))))
}

pub fn pool_that_offers(cluster: &Cluster, wanted: &Requirement) -> Option<Str> {
    cluster.node_pools.iter().find(|pool| overlaps(pool, wanted) == Some(true)).map(|pool| pool.metadata.name.clone())
}

/// The list of well-known labels grows by release, so any that the pool's own nodes carry counts as one.
fn could_meet(pool: &NodePool, nodes: &[&NodeInfo], wanted: &Requirement) -> bool {
    if let Some(values) = platforms::possible_values(&wanted.key)
        && !values.iter().any(|value| wanted.accepts(Some(&Str::new_static(value))))
    {
        return false;
    }
    let is_open = || {
        wanted.accepts(None)
            || platforms::is_well_known_to_karpenter(&wanted.key)
            || nodes.iter().any(|node| node.labels().contains_key(&wanted.key))
    };
    !(wanted.key == HOSTNAME_LABEL && wanted.operator == Operator::In) && overlaps(pool, wanted).unwrap_or_else(is_open)
}

fn unmet<'r>(
    pool: &NodePool,
    nodes: &[&NodeInfo],
    alternatives: &'r [Vec<Arc<Requirement>>],
) -> Option<&'r Requirement> {
    let each: Option<Vec<_>> =
        alternatives.iter().map(|all| all.iter().find(|wanted| !could_meet(pool, nodes, wanted))).collect();
    Some(*each?.first()?)
}

fn untolerated<'p>(pool: &'p NodePool, spec: &PodSpec) -> Option<&'p Taint> {
    pool.spec.template.spec.taints.iter().find(|taint| taint.blocks() && !spec.tolerates(taint))
}

fn obstacle(cx: &AnalysisContext<'_>, pool: &NodePool, nodes: &[&NodeInfo]) -> Option<Obstacle> {
    let alternatives = cx.filters.node_affinity.alternatives();
    let volumes = volume_places(cx);
    // Other keys of CSI drivers are mapped by each provider in its own way.
    let places = volumes.iter().flat_map(|(_, place)| place);
    let mut places = places.filter(|each| [ZONE_LABEL, HOSTNAME_LABEL].contains(&standard_label(&each.key)));
    let unmet = unmet(pool, nodes, &alternatives).or_else(|| places.find(|wanted| !could_meet(pool, nodes, wanted)));
    if let Some(wanted) = unmet {
        return Some(Obstacle::Requirement(Requirement { key: standard_label(&wanted.key).into(), ..wanted.clone() }));
    }
    untolerated(pool, &cx.pod.spec)
        .map(|taint| Obstacle::Taint(taint.clone()))
        .or_else(|| too_small(cx, pool, nodes, CPU, platforms::CPU_LABELS, 1000))
        .or_else(|| too_small(cx, pool, nodes, MEMORY, platforms::MEMORY_LABELS, 1 << 20))
}

/// Requirements on the instance's size or type bound the next node, which existing nodes do not.
fn too_small(
    cx: &AnalysisContext<'_>,
    pool: &NodePool,
    nodes: &[&NodeInfo],
    resource: &str,
    labels: [&str; 2],
    unit: i64,
) -> Option<Obstacle> {
    let resource = Resource::named(resource);
    let requested = cx.filters.requests().get(&resource);
    if requested <= 0 {
        return None;
    }
    let on_size = requirements(pool).filter(|each| labels.iter().any(|label| each.key.ends_with(label)));
    let bounds = on_size.filter_map(|each| match each.operator {
        Operator::Lt => each.bound().map(|bound| bound.saturating_sub(1)),
        Operator::Lte => each.bound(),
        Operator::In => each.values.iter().filter_map(|value| value.parse().ok()).max(),
        _ => None,
    });
    let nominal = bounds.min().map(|bound| bound.saturating_mul(unit));
    let has_type = |name: &Str| nodes.iter().any(|node| node.labels().get(INSTANCE_TYPE_LABEL) == Some(name));
    let has_every_type = requirements(pool).any(|each| {
        each.key == INSTANCE_TYPE_LABEL && each.operator == Operator::In && each.values.iter().all(has_type)
    });
    // A node at the bound shows what the system keeps. Its capacity is a little below the nominal size.
    let is_at_bound = |node: &NodeInfo| {
        let sizes = nominal.zip(resource.amount_in(&node.object.status.capacity));
        sizes.is_some_and(|(bound, has)| (bound / 10 * 9..=bound).contains(&has))
    };
    let roomiest =
        nodes.iter().filter(|node| has_every_type || is_at_bound(node)).max_by_key(|node| node.room(&resource));
    let allocatable = roomiest.map(|node| node.allocatable.get(&resource));
    let largest = if has_every_type { allocatable? } else { nominal.or(allocatable)? };
    let daemons = roomiest.map_or_else(
        || daemon_requests(cx.cluster, pool, nodes, &resource),
        |node| node.daemon_requests.get(&resource),
    );
    // A node keeps some of its capacity for itself, so a request of the nominal size does not fit either.
    let is_short = requested.saturating_add(daemons) > allocatable.unwrap_or(largest.saturating_sub(1));
    is_short.then_some(Obstacle::TooSmall { resource, requested, daemons, largest, allocatable })
}

/// Of the DaemonSets that surely run on each of the pool's nodes.
fn daemon_requests(cluster: &Cluster, pool: &NodePool, nodes: &[&NodeInfo], resource: &Resource) -> i64 {
    let specs = cluster.workloads_of_kind(Kind::DaemonSet).filter_map(|set| Some(&set.template()?.spec));
    let is_sure = |wanted: &Arc<Requirement>| {
        wanted.accepts(None)
            || overlaps(pool, wanted) == Some(true)
            || wanted.key.ends_with("/os") && wanted.accepts(Some(&"linux".into()))
    };
    let runs = |spec: &&PodSpec| match nodes.first() {
        Some(node) => node.template_node().should_run_daemon(spec),
        // With no node, the pool's requirements stand for its labels.
        None => {
            let alternatives = NodeAffinity::pre_filter(spec).alternatives();
            untolerated(pool, spec).is_none() && alternatives.iter().any(|all| all.iter().all(is_sure))
        }
    };
    specs.filter(runs).map(|spec| requests_of(spec).get(resource)).fold(0, i64::saturating_add)
}
