//! Karpenter. Its instance catalogue is not in the API, so the best that podfit can find by itself is "no known
//! obstacle", and Karpenter's own event overrules that.

use jiff::Timestamp;

use super::{Evidence, Obstacle, Provider, Scaling, is_within, passed_over};
use crate::{
    api::AutoscalerState,
    cluster::{Access, CPU, Cluster, MEMORY, Resource},
    diagnosis::{AnalysisContext, volume_places::volume_places},
    k8s::Quantity,
    k8s::{
        BETA_REGION_LABEL, BETA_ZONE_LABEL, Condition, Conditioned, Event, HOSTNAME_LABEL, INSTANCE_TYPE_LABEL,
        KARPENTER_POOL_LABEL, Kind, NodePool, Operator, Pod, REGION_LABEL, Requirement, Str, ZONE_LABEL,
    },
};

/// Labels that a pool need not define, since the instance type decides them.
const WELL_KNOWN: [&str; 11] = [
    "karpenter.sh/",
    "karpenter.k8s.aws/",
    "karpenter.azure.com/",
    "eks.amazonaws.com/instance-",
    "eks.amazonaws.com/compute-type",
    "topology.kubernetes.io/",
    "topology.k8s.aws/",
    "topology.ebs.csi.",
    "node.kubernetes.io/",
    "kubernetes.io/arch",
    "kubernetes.io/os",
];

#[derive(Debug, Default)]
pub struct Pools {
    is_present: bool,
    /// A pool that is not ready, and why.
    unready: Option<(Str, Str)>,
    ready: Vec<Pool>,
}

#[derive(Debug)]
struct Pool {
    name: Str,
    obstacle: Option<Obstacle>,
    /// The limit with the least room left, and whether that room is surely too little.
    tightest: Option<(Evidence, bool)>,
    failure: Option<Str>,
}

impl Pools {
    pub fn of(cx: &AnalysisContext<'_>) -> Self {
        let cluster = cx.cluster;
        let is_running = cluster.placed.autoscalers().any(|(shared, _)| shared.spec.runs_karpenter());
        let mut pools = Self { is_present: is_running || !cluster.node_pools.is_empty(), ..Self::default() };
        // A pool with a fixed number of replicas never grows for a pod.
        for pool in
            cluster.node_pools.iter().filter(|pool| pool.spec.replicas.is_none() && !pool.metadata.is_terminating())
        {
            let name = pool.metadata.name.clone();
            match Condition::find(&pool.status.conditions, "Ready") {
                Some(ready) if ready.is_true() => pools.ready.push(Pool {
                    obstacle: obstacle(cx, pool),
                    tightest: tightest_limit(cx, pool),
                    failure: claims_of(cluster, &pool.metadata.name)
                        .find_map(launch_failure)
                        .or_else(|| capacity_failure(cx, &name)),
                    name,
                }),
                unready => pools.unready = Some((name, unready.map(quoted).unwrap_or_default())),
            }
        }
        pools
    }

    pub fn judge(&self, cluster: &Cluster, pod: &Pod, now: Timestamp) -> Option<Scaling> {
        let event = cluster.events.newest(Kind::Pod, &pod.metadata, Event::is_from_karpenter);
        if !self.is_present && event.is_none() {
            return None;
        }
        let evidence = self.evidence(cluster, pod, event, now);
        let may_surprise = evidence.state() == AutoscalerState::Unknown;
        Some(Scaling {
            provider: Some(Provider::Karpenter),
            evidence,
            said: event.map(|event| event.message.clone()),
            may_surprise,
        })
    }

    fn evidence(&self, cluster: &Cluster, pod: &Pod, event: Option<&Event>, now: Timestamp) -> Evidence {
        if let Some(evidence) = event.and_then(|event| nomination(cluster, event, now)) {
            return evidence;
        }
        if self.is_present && self.ready.is_empty() && *cluster.coverage.of(Kind::NodePool) == Access::Whole {
            return Evidence::NoReadyPool { pool: self.unready.clone() };
        }
        if let Some(why) = passed_over(pod) {
            return Evidence::Ignores(why);
        }
        let suited: Vec<_> = self.ready.iter().filter(|pool| pool.obstacle.is_none()).collect();
        if suited.is_empty() && !self.ready.is_empty() {
            let obstacles = self.ready.iter().filter_map(|pool| Some((pool.name.clone(), pool.obstacle.clone()?)));
            // A pool that the pod does not select, or does not tolerate, is less likely the one it was meant for.
            return Evidence::NoGroupFits(obstacles.min_by_key(|(_, obstacle)| {
                (matches!(obstacle, Obstacle::Requirement(_)), matches!(obstacle, Obstacle::Taint(_)))
            }));
        }
        let refusal = event.filter(|event| event.reason == "FailedScheduling").map(|event| event.message.as_str());
        let is_limited = |pool: &&Pool| match refusal {
            Some(message) => message.split("; ").any(|part| blames_limit(part) && names(part, &pool.name)),
            None => pool.tightest.as_ref().is_some_and(|(_, is_certain)| *is_certain),
        };
        let is_open = |pool: &&&Pool| refusal.is_none() && !is_limited(pool) && pool.failure.is_none();
        if let Some(pool) = suited.iter().find(is_open) {
            return Evidence::ShapeUnknown { group: pool.name.clone() };
        }
        let failed = suited
            .iter()
            .find_map(|pool| Some(Evidence::Backoff { group: pool.name.clone(), error: pool.failure.clone()? }));
        let limited = suited
            .iter()
            .copied()
            .find(is_limited)
            .map(|pool| pool.tightest.clone().map_or(Evidence::AtOtherLimit, |(limit, _)| limit));
        failed.or(limited).unwrap_or(match refusal {
            Some(message) if self.ready.is_empty() && blames_limit(message) => Evidence::AtOtherLimit,
            Some(_) => Evidence::NoGroupFits(None),
            None => Evidence::Unexplained,
        })
    }
}

fn blames_limit(part: &str) -> bool {
    part.contains("exceed limits for nodepool") || part.contains("limits have been exhausted")
}

fn names(part: &str, pool: &str) -> bool {
    part.split(['"', '=', ')']).any(|word| word == pool)
}

fn quoted(condition: &Condition) -> Str {
    itertools::join([&condition.reason, &condition.message].into_iter().filter(|part| !part.is_empty()), ": ").into()
}

/// The NodeClaim that Karpenter made for the pod, unless it is gone.
fn nomination(cluster: &Cluster, event: &Event, now: Timestamp) -> Option<Evidence> {
    let name = Str::new(event.message.split_once("nodeclaim/")?.1.split(',').next()?.trim());
    let Some(claim) = cluster.node_claims.named(&name) else {
        let is_unread = *cluster.coverage.of(Kind::NodeClaim) != Access::Whole;
        let pool = name.rsplit_once('-').map_or(name.as_str(), |(pool, _)| pool);
        return (is_unread && is_within(event, now, 15)).then(|| Evidence::ScalingUp {
            group: pool.into(),
            from: None,
            to: None,
        });
    };
    let group = claim.metadata.labels.get(KARPENTER_POOL_LABEL).unwrap_or(&name).clone();
    let has_arrived = Condition::find(&claim.status.conditions, "Initialized").is_some_and(Condition::is_true);
    match launch_failure(claim) {
        Some(error) => Some(Evidence::Backoff { group, error }),
        None => (!has_arrived).then_some(Evidence::ScalingUp { group, from: None, to: None }),
    }
}

fn claims_of<'a>(cluster: &'a Cluster, pool: &'a Str) -> impl Iterator<Item = &'a Conditioned> {
    cluster.node_claims.iter().filter(move |claim| claim.metadata.labels.get(KARPENTER_POOL_LABEL) == Some(pool))
}

/// A failure mostly has the status Unknown, so the reason is what tells it from a launch under way.
fn launch_failure(claim: &Conditioned) -> Option<Str> {
    let launched = Condition::find(&claim.status.conditions, "Launched")?;
    (!launched.is_true() && !matches!(launched.reason.as_str(), "" | "AwaitingReconciliation"))
        .then(|| quoted(launched))
}

/// When the cloud has no capacity the claim is deleted at once, and only its event is left.
fn capacity_failure(cx: &AnalysisContext<'_>, pool: &str) -> Option<Str> {
    let is_of_pool =
        |event: &Event| event.involved_object.name.rsplit_once('-').is_some_and(|(prefix, _)| prefix == pool);
    let mut events = cx.cluster.events.iter().filter(|event| event.reason == "InsufficientCapacityError");
    events.find(|event| is_of_pool(event) && is_within(event, cx.now, 3)).map(|event| event.message.clone())
}

fn tightest_limit(cx: &AnalysisContext<'_>, pool: &NodePool) -> Option<(Evidence, bool)> {
    let limits = pool.spec.limits.iter().filter_map(|(name, limit)| {
        let (resource, used) = (Resource::named(name), pool.status.resources.get(name).copied().unwrap_or_default());
        let requested = cx.filters.requests().get(&resource);
        let needed = resource.quantity(requested.max(1));
        // A node need not have a resource that the pod does not ask for.
        let applies = requested > 0 || [CPU, MEMORY, "nodes"].contains(&name.as_str());
        let share =
            (used.plus(needed).millis() as f64 / limit.max(&Quantity::from_millis(1)).millis() as f64 * 1e6) as i64;
        let evidence =
            Evidence::AtPoolLimit { pool: pool.metadata.name.clone(), resource: name.clone(), used, limit: *limit };
        applies.then(|| ((used.plus(needed) > *limit, share), evidence))
    });
    limits.max_by_key(|(tightness, _)| *tightness).map(|((is_certain, _), evidence)| (evidence, is_certain))
}

fn requirements(pool: &NodePool) -> impl Iterator<Item = Requirement> {
    let template = &pool.spec.template;
    let labels = template.metadata.labels.iter().map(|(key, value)| Requirement::equals(key, value));
    let own_name = Requirement::equals(&KARPENTER_POOL_LABEL.into(), &pool.metadata.name);
    labels.chain([own_name]).chain(template.spec.requirements.iter().cloned())
}

fn current_key(key: &str) -> &str {
    match key {
        "beta.kubernetes.io/arch" => "kubernetes.io/arch",
        "beta.kubernetes.io/os" => "kubernetes.io/os",
        "beta.kubernetes.io/instance-type" => INSTANCE_TYPE_LABEL,
        BETA_ZONE_LABEL => ZONE_LABEL,
        BETA_REGION_LABEL => REGION_LABEL,
        current => current,
    }
}

/// Whether some node of the pool could meet the requirement. `None` if the pool does not define the label.
fn overlaps(pool: &NodePool, wanted: &Requirement) -> Option<bool> {
    let defined: Vec<_> =
        requirements(pool).filter(|each| current_key(&each.key) == current_key(&wanted.key)).collect();
    let all = || defined.iter().chain([wanted]);
    // If any value suits all, then so does a listed one, one beside a bound, one that nobody lists, or none.
    let bounds =
        all().filter_map(Requirement::bound).flat_map(|bound| [bound.saturating_sub(1), bound.saturating_add(1)]);
    let mut values = all()
        .flat_map(|each| each.values.iter().cloned())
        .chain(bounds.map(|n| n.to_string().into()))
        .chain(["?".into()]);
    let suits = |value: Option<&Str>| all().all(|each| each.accepts(value));
    (!defined.is_empty()).then(|| suits(None) || values.any(|value| suits(Some(&value))))
}

pub fn pool_that_offers(cluster: &Cluster, wanted: &Requirement) -> Option<Str> {
    cluster.node_pools.iter().find(|pool| overlaps(pool, wanted) == Some(true)).map(|pool| pool.metadata.name.clone())
}

fn obstacle(cx: &AnalysisContext<'_>, pool: &NodePool) -> Option<Obstacle> {
    let is_unmet = |wanted: &&Requirement| {
        let is_open =
            || wanted.accepts(None) || WELL_KNOWN.iter().any(|prefix| current_key(&wanted.key).starts_with(prefix));
        (wanted.key == HOSTNAME_LABEL && wanted.operator == Operator::In)
            || !overlaps(pool, wanted).unwrap_or_else(is_open)
    };
    let (alternatives, volumes) = (cx.filters.node_affinity.alternatives(), volume_places(cx));
    // The keys of CSI drivers are mapped to zones by each provider, so only the standard ones are judged.
    let zones = volumes
        .iter()
        .flat_map(|(_, place)| place)
        .filter(|each| [ZONE_LABEL, HOSTNAME_LABEL].contains(&current_key(&each.key)));
    let unmet: Option<Vec<_>> = alternatives.iter().map(|all| all.iter().map(|each| &**each).find(is_unmet)).collect();
    let unmet = unmet.and_then(|each| each.first().copied()).or_else(|| zones.into_iter().find(is_unmet));
    let untolerated =
        pool.spec.template.spec.taints.iter().find(|taint| taint.blocks() && !cx.pod.spec.tolerates(taint));
    (unmet.map(|wanted| Obstacle::Requirement(wanted.clone())))
        .or_else(|| untolerated.map(|taint| Obstacle::Taint(taint.clone())))
        .or_else(|| too_small(cx, pool, CPU, "/instance-cpu", 1000))
        .or_else(|| too_small(cx, pool, MEMORY, "/instance-memory", 1 << 20))
}

/// Requirements on the instance's size bound the next node, which existing nodes do not.
fn too_small(cx: &AnalysisContext<'_>, pool: &NodePool, resource: &str, label: &str, unit: i64) -> Option<Obstacle> {
    let bounds = requirements(pool).filter(|each| each.key.ends_with(label)).filter_map(|each| match each.operator {
        Operator::Lt => each.bound().map(|bound| bound.saturating_sub(1)),
        Operator::Lte => each.bound(),
        Operator::In => each.values.iter().filter_map(|value| value.parse().ok()).max(),
        _ => None,
    });
    let (resource, largest) = (Resource::named(resource), bounds.min()?.saturating_mul(unit));
    let requested = cx.filters.requests().get(&resource);
    // A node keeps some of its capacity for itself, so an equal request does not fit either.
    (requested >= largest).then_some(Obstacle::TooSmall { resource, requested, largest })
}
