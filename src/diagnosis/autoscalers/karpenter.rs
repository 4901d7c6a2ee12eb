//! Karpenter's position on a pod, from its NodeClaims and its events. Its own word overrules "no known obstacle".

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{
    evidence::{Evidence, Ignored, Misfit, Obstacle, Provider, Scaling},
    node_pools::{Pool, Pools},
    timing::{START_UP, is_within, passed_over, silent_since},
};
use crate::{
    api::AutoscalerState,
    cluster::{Access, Cluster, platforms::LaunchFault},
    k8s::{Condition, Conditioned, Event, KARPENTER_POOL_LABEL, Kind, Pod, Str},
};

/// After this Karpenter deletes a claim that has no node, and makes another.
const REGISTRATION: SignedDuration = SignedDuration::from_mins(15);

pub fn judge(pools: &Pools, cluster: &Cluster, pod: &Pod, now: Timestamp) -> Option<Scaling> {
    let event = cluster.events.newest(Kind::Pod, &pod.metadata, Event::is_from_karpenter);
    if !pools.is_present && event.is_none() {
        return None;
    }
    let evidence = event
        .and_then(|event| nomination(cluster, event, now))
        .unwrap_or_else(|| why_no_claim(pools, cluster, pod, event, now));
    let may_bring_node = evidence.state() == AutoscalerState::Unknown;
    Some(Scaling::new(Provider::Karpenter, evidence, event, may_bring_node))
}

fn why_no_claim(pools: &Pools, cluster: &Cluster, pod: &Pod, event: Option<&Event>, now: Timestamp) -> Evidence {
    let has_claims = pod.spec.all_containers().any(|container| !container.resources.claims.is_empty());
    match passed_over(pod) {
        Some(why) => return Evidence::Ignores(why),
        None if has_claims => return Evidence::Ignores(Ignored::DeviceClaims),
        None if pools.are_refused => return Evidence::Ignores(Ignored::RefusesItsNodes),
        None => {}
    }
    let refusal = event.filter(|event| event.reason == "FailedScheduling").map(|event| event.message.as_str());
    let Some(closest) = pools.all.first() else {
        return match refusal {
            _ if pools.is_present && *cluster.coverage.of(Kind::NodePool) == Access::Whole => {
                Evidence::NoReadyPool(None)
            }
            Some(message) if blames_limit(message) => Evidence::AtOtherLimit,
            Some(_) => Evidence::NoGroupFits(None),
            None => Evidence::Unexplained,
        };
    };
    // A pool that is there for the pod's device says more than one that merely has no known obstacle.
    let candidates = pools
        .all
        .iter()
        .filter(|pool| pool.obstacle.is_none() && (pool.has_device || !closest.has_device || refusal.is_none()));
    let judged = candidates.map(|pool| (pool, held_back(pool, cluster, refusal, now))).collect_vec();

    if let Some((pool, _)) = judged.iter().find(|(_, held)| held.is_none()) {
        let is_at_work = claims_of(cluster, &pool.name).any(|claim| !is_true(claim, "Initialized"));
        let is_old = pool.since.is_some_and(|since| now.duration_since(since) >= START_UP);
        if is_old
            && !is_at_work
            && let Some(since) = silent_since(cluster, pod, event, now)
        {
            return Evidence::Silent { since };
        }
        if refusal.is_none() {
            return Evidence::ShapeUnknown { group: pool.name.clone() };
        }
    }
    if let Some(held) = judged.iter().filter_map(|(_, held)| held.clone()).rev().max_by_key(Evidence::state) {
        return held;
    }
    let pool = judged.first().map_or(closest, |(pool, _)| pool);
    let limit = pool.tightest.clone().filter(|(_, is_passed)| *is_passed).map(|(limit, _)| limit);
    let obstacle = pool.obstacle.clone().or_else(|| obstacle_in(refusal?, pool));
    Evidence::NoGroupFits(obstacle.map(|obstacle| Misfit { group: pool.name.clone(), obstacle, limit }))
}

/// What holds back a pool that suits the pod, if anything is known to.
fn held_back(pool: &Pool, cluster: &Cluster, refusal: Option<&str>, now: Timestamp) -> Option<Evidence> {
    let name = || pool.name.clone();
    if let Some(why) = &pool.unready {
        return Some(Evidence::NoReadyPool(Some((name(), why.clone()))));
    }
    if let Some(replicas) = pool.replicas {
        return Some(Evidence::StaticPool { pool: name(), replicas });
    }
    if let Some(error) =
        claims_of(cluster, &pool.name).find_map(launch_failure).or_else(|| capacity_failure(cluster, &pool.name, now))
    {
        return Some(Evidence::backoff(name(), &error));
    }
    // Where a limit leaves only the small types, the refusal has no word of it.
    let is_blamed = refusal
        .is_some_and(|message| message.split("; ").any(|part| blames_limit(part) && names_pool(part, &pool.name)));
    let by_requests = pool.tightest.clone().filter(|(_, is_passed)| *is_passed || is_blamed).map(|(limit, _)| limit);
    let limit = if refusal.is_some() || by_requests.is_some() { pool.passed.clone().or(by_requests) } else { None };
    match limit {
        Some(limit) => Some(Evidence::AtPoolLimit { pool: name(), limit }),
        None if is_blamed => Some(Evidence::AtOtherLimit),
        None if refusal.is_none() => registration_failure(cluster, &pool.name),
        None => None,
    }
}

/// Karpenter's message lists what it tested, in many orders. What a node of the pool shows outranks its words.
fn obstacle_in(refusal: &str, pool: &Pool) -> Option<Obstacle> {
    let part = refusal.split("; ").find(|part| names_pool(part, &pool.name)).unwrap_or(refusal);
    let signs = [
        ("filtered out all", Obstacle::NoType),
        ("met all requirements", Obstacle::NoType),
        ("had the required resources", Obstacle::NoLargeType),
        ("has the required offering", Obstacle::NoOffering),
        ("resources, had a required offering", Obstacle::NoOffering),
        ("enough resources", Obstacle::NoLargeType),
        ("offering", Obstacle::NoOffering),
        ("satisfied resources", Obstacle::NoLargeType),
    ];
    let (_, blamed) = signs.into_iter().find(|(sign, _)| part.contains(sign))?;
    Some(match blamed {
        Obstacle::NoLargeType if pool.has_node_that_would_do => Obstacle::NoOffering,
        blamed => blamed,
    })
}

fn blames_limit(part: &str) -> bool {
    part.contains("exceed limits for nodepool") || part.contains("limits have been exhausted")
}

fn names_pool(part: &str, pool: &str) -> bool {
    part.split(['"', '=', ')', '[', ']']).any(|word| word == pool)
}

fn quoted(condition: &Condition) -> Str {
    [&condition.reason, &condition.message].into_iter().filter(|part| !part.is_empty()).join(": ").into()
}

fn is_true(claim: &Conditioned, r#type: &str) -> bool {
    Condition::find(&claim.status.conditions, r#type).is_some_and(Condition::is_true)
}

/// How the NodeClaim that Karpenter made for the pod is getting on, unless it is gone or done.
fn nomination(cluster: &Cluster, event: &Event, now: Timestamp) -> Option<Evidence> {
    let name = Str::new(event.message.split_once("nodeclaim/")?.1.split(',').next()?.trim());
    let prefix = Str::new(name.rsplit_once('-').map_or(name.as_str(), |(pool, _)| pool));
    // For two minutes the event can name a claim that has been replaced.
    let is_successor = |claim: &&Conditioned| {
        is_within(event, now, 3) && claim.metadata.creation_timestamp > event.time() && !is_true(claim, "Initialized")
    };
    let Some(claim) = cluster.node_claims.named(&name).or_else(|| claims_of(cluster, &prefix).find(is_successor))
    else {
        let is_unread =
            *cluster.coverage.of(Kind::NodeClaim) != Access::Whole && capacity_failure(cluster, &prefix, now).is_none();
        let coming = registration_failure(cluster, &prefix)
            .unwrap_or(Evidence::ScalingUp { group: prefix.clone(), sizes: None });
        return (is_unread && is_within(event, now, 15)).then_some(coming);
    };
    let group = claim.metadata.labels.get(KARPENTER_POOL_LABEL).unwrap_or(&prefix).clone();
    if is_true(claim, "Initialized") {
        return None;
    }
    Some(claim_failure(cluster, claim, &group, now).unwrap_or(Evidence::ScalingUp { group, sizes: None }))
}

/// Why a NodeClaim that is not initialised will not bring a node. `None` if it still may.
fn claim_failure(cluster: &Cluster, claim: &Conditioned, pool: &Str, now: Timestamp) -> Option<Evidence> {
    if let Some(error) = launch_failure(claim) {
        return Some(Evidence::backoff(pool.clone(), &error));
    }
    let condition = |r#type| Condition::find(&claim.status.conditions, r#type);
    let made = claim.metadata.creation_timestamp;
    if let Some(registered) = condition("Registered").filter(|each| each.is_true()) {
        // Initialisation has no timeout: Karpenter counts such a node as room for ever.
        let since = registered.last_transition_time.or(made).filter(|since| now.duration_since(*since) >= START_UP)?;
        let why = condition("Initialized").map(|each| each.message.clone()).unwrap_or_default();
        return Some(Evidence::NodeStuck { group: pool.clone(), name: claim.metadata.name.clone(), since, why });
    }
    if let Some(failure) = registration_failure(cluster, pool) {
        return Some(failure);
    }
    let error = condition("Registered").map(quoted).unwrap_or_default();
    let is_overdue = now.duration_since(made?) >= REGISTRATION;
    is_overdue.then(|| Evidence::Backoff { group: pool.clone(), fault: LaunchFault::NeverJoins, error })
}

fn claims_of<'a>(cluster: &'a Cluster, pool: &'a Str) -> impl Iterator<Item = &'a Conditioned> {
    cluster.node_claims.iter().filter(move |claim| claim.metadata.labels.get(KARPENTER_POOL_LABEL) == Some(pool))
}

/// A claim that never registers is replaced at once, so the current one always looks young. This sign lasts.
fn registration_failure(cluster: &Cluster, pool: &Str) -> Option<Evidence> {
    let health = Condition::find(&cluster.node_pools.named(pool)?.status.conditions, "NodeRegistrationHealthy")?;
    (health.status == "False").then(|| Evidence::backoff(pool.clone(), &quoted(health)))
}

/// A failure mostly has the status Unknown, so the reason is what tells it from a launch under way.
fn launch_failure(claim: &Conditioned) -> Option<Str> {
    let launched = Condition::find(&claim.status.conditions, "Launched")?;
    (!launched.is_true() && !matches!(launched.reason.as_str(), "" | "AwaitingReconciliation"))
        .then(|| quoted(launched))
}

/// When the cloud has no capacity the claim is deleted at once, and only its event is left. A later launch outdates it.
fn capacity_failure(cluster: &Cluster, pool: &Str, now: Timestamp) -> Option<Str> {
    let is_of_pool =
        |event: &Event| event.involved_object.name.rsplit_once('-').is_some_and(|(prefix, _)| prefix == pool);
    let events = cluster.events.iter().filter(|event| event.reason == "InsufficientCapacityError");
    let event =
        events.filter(|event| is_of_pool(event) && is_within(event, now, 10)).max_by_key(|event| event.time())?;
    let is_later = |claim: &Conditioned| is_true(claim, "Launched") && claim.metadata.creation_timestamp > event.time();
    let error = event.message.split_once("fleet error(s), ").map_or(event.message.as_str(), |(_, error)| error);
    (!claims_of(cluster, pool).any(is_later)).then(|| error.into())
}
