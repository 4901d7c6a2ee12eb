//! The search for devices that meet all of a pod's claims together.
//!
//! It backtracks across requests and claims, since a greedy choice gives false failures. It is bounded, and says so
//! when it gives up.

use std::{cell::Cell, ptr};

use itertools::Itertools;

use super::{
    inventory::{Inventory, Offer, Offers},
    refusal,
    selectors::{Failure, Selectors},
    unknown,
};
use crate::{
    cluster::{Cluster, NodeInfo, Version},
    k8s::{AllocatedDevice, DeviceAsk, DeviceConstraint, DeviceRequest, ResourceClaim, Str},
    scheduler::{Blocker, DeviceProblem, Feature, Uncertainty},
};

const MAX_DEVICES_PER_CLAIM: usize = 32;
/// Bounds the depth of the search. The API allows 32 in a claim, but any number of claims.
const MAX_REQUESTS: usize = 64;
const MAX_STEPS_PER_NODE: usize = 50_000;
const MAX_STEPS_PER_POD: usize = 5_000_000;

pub struct Allocator<'a> {
    cluster: &'a Cluster,
    inventory: Inventory<'a>,
    needs: Vec<Need<'a>>,
    selectors: Selectors<'a>,
    steps_left: Cell<usize>,
}

#[derive(Clone, Copy)]
struct Need<'a> {
    claim: &'a ResourceClaim,
    request: &'a DeviceRequest,
}

/// One way to meet a need, and the devices that could serve.
struct Way<'a> {
    need: Need<'a>,
    ask: &'a DeviceAsk,
    count: usize,
    /// Positions among the node's offers. For `All` they include those that are taken.
    candidates: Vec<usize>,
    free: usize,
    /// What the scheduler runs into if the candidates do not suffice.
    beyond: Option<Blocker>,
}

struct Search<'s, 'a> {
    offers: &'s [Offer<'a>],
    /// By need.
    ways: &'s [Vec<Way<'a>>],
    picks: Vec<(&'s Way<'a>, usize)>,
    steps_left: usize,
    version: Version,
}

impl<'a> Allocator<'a> {
    pub fn new(cluster: &'a Cluster, inventory: Inventory<'a>, claims: Vec<&'a ResourceClaim>) -> Self {
        let needs =
            |claim: &'a ResourceClaim| claim.spec.devices.requests.iter().map(move |request| Need { claim, request });
        let needs = claims.into_iter().flat_map(needs).collect();
        Self { cluster, inventory, needs, selectors: Selectors::default(), steps_left: Cell::new(MAX_STEPS_PER_POD) }
    }

    /// The devices that the pod would get on the node, by claim.
    pub fn allocate(&self, node: &NodeInfo) -> Result<Vec<(Str, AllocatedDevice)>, Blocker> {
        let Some(first) = self.needs.first() else { return Ok(Vec::new()) };
        if self.needs.len() > MAX_REQUESTS {
            return Err(unknown(Uncertainty::SearchTooLong { claim: first.claim.metadata.name.clone() }));
        }
        let offers = self.inventory.offers(node);
        let ways_of = |need: &Need<'a>| need.request.alternatives().map(|ask| self.way(*need, ask, &offers)).collect();
        let ways: Vec<Vec<Way<'_>>> = self.needs.iter().map(ways_of).collect::<Result<_, _>>()?;
        check_claim_sizes(&ways)?;

        let steps = self.steps_left.get().min(MAX_STEPS_PER_NODE);
        let mut search = Search {
            offers: &offers.devices,
            ways: &ways,
            picks: Vec::new(),
            steps_left: steps,
            version: self.cluster.version,
        };
        let found = search.meet(0);
        self.steps_left.set(self.steps_left.get() - (steps - search.steps_left));
        if found? {
            return Ok(search.picks.iter().map(|(way, pick)| way.allocation(&offers.devices[*pick])).collect());
        }
        if self.inventory.selects_nodes_per_device() {
            return Err(unknown(Uncertainty::NewerFeature(Feature::DeviceSharing)));
        }
        let is_short = |way: &Way<'_>| way.free < way.count;
        Err(match ways.iter().find(|ways| ways.iter().all(is_short)).and_then(|ways| ways.first()) {
            Some(way) => self.shortage(way, &offers.devices),
            None => refusal(&first.claim.metadata.name, DeviceProblem::NotTogether),
        })
    }

    fn way(&self, need: Need<'a>, ask: &'a DeviceAsk, offers: &Offers<'a>) -> Result<Way<'a>, Blocker> {
        let claim = &need.claim.metadata.name;
        let wants_all = ask.wants_all();
        if wants_all && offers.has_incomplete_pool {
            return Err(refusal(claim, DeviceProblem::PoolIncomplete));
        }
        let mut way = Way { need, ask, count: 0, candidates: Vec::new(), free: 0, beyond: None };
        for (position, offer) in offers.devices.iter().enumerate() {
            let is_free = !offer.is_in_use || ask.admin_access;
            let suits = match offer.is_pool_invalid {
                true => Err(refusal(claim, DeviceProblem::PoolInvalid)),
                false if wants_all || is_free || offer.device.allow_multiple_allocations => {
                    self.suits(claim, ask, offer)
                }
                false => continue,
            };
            match suits {
                Ok(false) => {}
                Ok(true) => {
                    way.free += usize::from(is_free);
                    way.candidates.extend((is_free || wants_all).then_some(position));
                }
                Err(failure) if wants_all => return Err(failure),
                Err(failure) => {
                    way.beyond = Some(failure);
                    break;
                }
            }
        }
        way.count = if wants_all { way.candidates.len().max(1) } else { ask.count.unwrap_or(1) };
        Ok(way)
    }

    fn is_in_class(&self, ask: &DeviceAsk, offer: &Offer<'a>) -> Result<bool, Failure> {
        let class = self.cluster.device_classes.named(&ask.device_class_name);
        self.selectors.all_accept(class.map_or(&[], |class| &class.spec.selectors), offer)
    }

    fn suits(&self, claim: &Str, ask: &'a DeviceAsk, offer: &Offer<'a>) -> Result<bool, Blocker> {
        let suits =
            self.is_in_class(ask, offer).and_then(|is| Ok(is && self.selectors.all_accept(&ask.selectors, offer)?));
        match suits {
            Ok(true) if offer.device.uses_newer_features() || ask.capacity.is_some() => {
                Err(unknown(Uncertainty::NewerFeature(Feature::DeviceSharing)))
            }
            Ok(suits) => Ok(suits),
            Err(Failure::NoSuchKey(missing)) => Err(refusal(claim, DeviceProblem::SelectorFails { missing })),
            Err(Failure::Unsupported(error)) => Err(unknown(Uncertainty::Expression { claim: claim.clone(), error })),
        }
    }

    fn shortage(&self, way: &Way<'a>, offers: &[Offer<'a>]) -> Blocker {
        let claim = &way.need.claim.metadata.name;
        let problem = DeviceProblem::Short {
            request: way.need.request.name.clone(),
            class: way.ask.device_class_name.clone(),
            wanted: way.count,
            in_class: offers.iter().filter(|offer| self.is_in_class(way.ask, offer) == Ok(true)).count(),
            suitable: offers.iter().filter(|offer| self.suits(claim, way.ask, offer) == Ok(true)).count(),
            free: way.free,
        };
        refusal(claim, problem)
    }
}

fn check_claim_sizes(ways: &[Vec<Way<'_>>]) -> Result<(), Blocker> {
    let smallest: Vec<_> = ways.iter().filter_map(|ways| ways.iter().min_by_key(|way| way.count)).collect();
    for of_claim in smallest.chunk_by(|a, b| a.shares_claim_with(b)) {
        let wanted = of_claim.iter().fold(0_usize, |sum, way| sum.saturating_add(way.count));
        if wanted > MAX_DEVICES_PER_CLAIM {
            return Err(refusal(&of_claim[0].need.claim.metadata.name, DeviceProblem::TooMany { wanted }));
        }
    }
    Ok(())
}

impl Way<'_> {
    fn shares_claim_with(&self, other: &Self) -> bool {
        ptr::eq(self.need.claim, other.need.claim)
    }

    fn is_under(&self, constraint: &DeviceConstraint) -> bool {
        let (request, alternative) = (self.need.request.name.as_str(), self.ask.name.as_str());
        let names_it = |name: &Str| name == request || name.split_once('/') == Some((request, alternative));
        constraint.requests.is_empty() || constraint.requests.iter().any(names_it)
    }

    fn allocation(&self, offer: &Offer<'_>) -> (Str, AllocatedDevice) {
        let device = AllocatedDevice {
            driver: offer.slice.driver.clone(),
            pool: offer.slice.pool.name.clone(),
            device: offer.device.name.clone(),
            admin_access: self.ask.admin_access,
            ..AllocatedDevice::default()
        };
        (self.need.claim.metadata.name.clone(), device)
    }
}

impl<'s, 'a> Search<'s, 'a> {
    /// Meets this need and all after it.
    fn meet(&mut self, need: usize) -> Result<bool, Blocker> {
        let Some(ways) = self.ways.get(need) else { return Ok(true) };
        for way in ways {
            let held = self.picks.iter().filter(|(other, _)| other.shares_claim_with(way)).count();
            if held.saturating_add(way.count) > MAX_DEVICES_PER_CLAIM {
                continue;
            }
            if self.turns_on_slice_order(&ways[0], way) {
                return Err(unknown(Uncertainty::LeftToChance { claim: way.need.claim.metadata.name.clone() }));
            }
            if self.fill(need, way, 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Where the scheduler loses track of an alternative, its verdict follows the random order in which it reads slices.
    fn turns_on_slice_order(&self, first: &Way<'a>, way: &Way<'a>) -> bool {
        let is_lost = self.version.loses_track_of_alternative_for_all() && way.ask.wants_all() && !ptr::eq(first, way);
        let is_unordered = |way: &Way<'a>| {
            let mut slices = way.candidates.iter().map(|candidate| ptr::from_ref(self.offers[*candidate].slice));
            way.ask.wants_all() && !slices.all_equal()
        };
        is_lost && way.free > 0 && (is_unordered(way) || is_unordered(first))
    }

    /// Finds the way's devices after the first `done`, and then meets the later needs.
    fn fill(&mut self, need: usize, way: &'s Way<'a>, done: usize) -> Result<bool, Blocker> {
        let wanted = way.count.saturating_sub(done);
        if !way.ask.wants_all() {
            let is_met = self.pick(need, way, &way.candidates, wanted)?;
            return way.beyond.clone().filter(|_| !is_met).map_or(Ok(is_met), Err);
        }
        let Some(&candidate) = way.candidates.get(done) else {
            return Ok(!way.candidates.is_empty() && self.meet(need + 1)?);
        };
        if (self.offers[candidate].is_in_use && !way.ask.admin_access) || !self.may_take(way, candidate)? {
            return Ok(false);
        }
        if !self.keeps_constraints(way, candidate)? {
            return Err(refusal(&way.need.claim.metadata.name, DeviceProblem::AllUnderBrokenConstraint));
        }
        self.picks.push((way, candidate));
        let next = if self.version.loses_track_of_alternative_for_all() { &self.ways[need][0] } else { way };
        let is_met = self.fill(need, next, done + 1)?;
        self.picks.truncate(self.picks.len() - usize::from(!is_met));
        Ok(is_met)
    }

    /// Picks `wanted` more of `candidates`, trying each combination once, and then meets the later needs.
    fn pick(&mut self, need: usize, way: &'s Way<'a>, candidates: &[usize], wanted: usize) -> Result<bool, Blocker> {
        if wanted == 0 {
            return self.meet(need + 1);
        }
        for (tried, &candidate) in candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(wanted)) {
            if !self.may_take(way, candidate)? || !self.keeps_constraints(way, candidate)? {
                continue;
            }
            self.picks.push((way, candidate));
            if self.pick(need, way, &candidates[tried + 1..], wanted - 1)? {
                return Ok(true);
            }
            self.picks.pop();
        }
        Ok(false)
    }

    /// Whether no earlier pick holds the device. Each call is one step of the search.
    fn may_take(&mut self, way: &Way<'a>, candidate: usize) -> Result<bool, Blocker> {
        let too_long = || unknown(Uncertainty::SearchTooLong { claim: way.need.claim.metadata.name.clone() });
        self.steps_left = self.steps_left.checked_sub(1).ok_or_else(too_long)?;
        let mut holders = self.picks.iter().filter(|(_, pick)| *pick == candidate);
        Ok(!holders.any(|(other, _)| !way.ask.admin_access || other.shares_claim_with(way)))
    }

    fn keeps_constraints(&self, way: &Way<'a>, candidate: usize) -> Result<bool, Blocker> {
        for constraint in way.need.claim.spec.devices.constraints.iter().filter(|each| way.is_under(each)) {
            if constraint.match_attribute.is_empty() {
                return Err(unknown(Uncertainty::NewerFeature(Feature::DeviceSharing)));
            }
            let value = |position: usize| {
                let offer = &self.offers[position];
                offer.device.attribute(&offer.slice.driver, &constraint.match_attribute)
            };
            let peer = self.picks.iter().find(|(other, _)| other.shares_claim_with(way) && other.is_under(constraint));
            if value(candidate).is_none() || peer.is_some_and(|(_, pick)| value(*pick) != value(candidate)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
