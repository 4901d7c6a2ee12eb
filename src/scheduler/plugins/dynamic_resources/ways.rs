//! The ways to meet each request on one node, and the devices that could serve in each.

use std::{ptr, sync::LazyLock};

use super::{
    capacity::share_of,
    constraints::{self, Scalar},
    inventory::{Inventory, Offer, Offers},
    refusal,
    selectors::{Failure, Selectors},
    unknown,
};
use crate::{
    cluster::{Cluster, Version},
    k8s::{DeviceAsk, DeviceClass, DeviceConstraint, Quantity, ResourceList, Str},
    scheduler::{Blocker, BrokenPool, DeviceProblem, Feature, Obstacle, Obstruction, PoolFault, Uncertainty},
};

/// What an extended resource asks, beyond its class and count.
pub static PLAIN: LazyLock<DeviceAsk> = LazyLock::new(DeviceAsk::default);

/// An exact request, or one alternative of a request.
#[derive(Clone)]
pub struct Ask<'a> {
    pub claim: Str,
    pub constraints: &'a [DeviceConstraint],
    pub request: Str,
    pub class: &'a DeviceClass,
    pub count: usize,
    pub spec: &'a DeviceAsk,
}

pub struct Way<'s, 'a> {
    pub ask: &'s Ask<'a>,
    pub count: usize,
    /// For `All` they include those that cannot be had.
    pub candidates: Vec<Candidate<'s, 'a>>,
    pub usable: usize,
    /// The first device that is not held, and still cannot be had.
    obstructed: Option<(&'s Offer<'a>, Obstacle)>,
    /// What the scheduler runs into if the candidates do not suffice.
    pub beyond: Option<Blocker>,
}

pub struct Candidate<'s, 'a> {
    pub offer: &'s Offer<'a>,
    pub is_usable: bool,
    pub share: ResourceList,
    /// By the claim's constraint: the device's values, if the constraint covers the request.
    pub values: Vec<Option<Vec<Scalar>>>,
}

/// Tells which devices suit a request.
pub struct Matcher<'a> {
    pub inventory: Inventory<'a>,
    pub version: Version,
    selectors: Selectors<'a>,
}

impl<'a> Matcher<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        Self { inventory: Inventory::new(cluster), version: cluster.version, selectors: Selectors::default() }
    }

    pub fn way<'s>(&self, ask: &'s Ask<'a>, offers: &'s Offers<'a>) -> Result<Way<'s, 'a>, Blocker> {
        let wants_all = ask.spec.wants_all();
        let aborts = |pool: &BrokenPool| refusal(&ask.claim, DeviceProblem::PoolAborts(Box::new(pool.clone())));
        if let Some(pool) = offers.broken.as_ref().filter(|_| wants_all) {
            return Err(aborts(pool));
        }
        let mut way = Way { ask, count: ask.count, candidates: Vec::new(), usable: 0, obstructed: None, beyond: None };
        for offer in &offers.devices {
            let added = match &offer.counters {
                Err(_) if self.version.passes_over_broken_pools() => Ok(()),
                Err(pool) => Err(aborts(pool)),
                Ok(_) if wants_all || ask.is_free(offer) => self.consider(&mut way, offer),
                Ok(_) => Ok(()),
            };
            match added {
                Ok(()) => {}
                Err(failure) if wants_all => return Err(failure),
                Err(failure) => return Ok(Way { beyond: Some(failure), ..way }),
            }
        }
        Ok(if wants_all { Way { count: way.candidates.len().max(1), ..way } } else { way })
    }

    fn consider<'s>(&self, way: &mut Way<'s, 'a>, offer: &'s Offer<'a>) -> Result<(), Blocker> {
        let ask = way.ask;
        if !self.suits(ask, offer)? {
            return Ok(());
        }
        let (share, obstacle) = match share_of(offer.device, ask.spec) {
            Ok(share) => {
                let obstacle = self.untolerated(ask, offer).or_else(|| offer.obstacle(&share, [].into_iter()));
                (share, obstacle)
            }
            Err(never) => (ResourceList::new(), Some(never)),
        };
        let is_usable = obstacle.is_none() && ask.is_free(offer);
        let is_left_out = matches!(obstacle, Some(Obstacle::NeverEnough { .. }))
            || (self.version.skips_full_devices_for_all() && offer.lacking_capacity(&share, [].into_iter()).is_some());
        if is_usable || (ask.spec.wants_all() && !is_left_out) {
            way.candidates.push(Candidate { offer, is_usable, share, values: self.values(ask, offer)? });
        }
        way.usable += usize::from(is_usable);
        // A device that is too small says less than one that would do.
        let is_telling = |obstacle: &Obstacle| !matches!(obstacle, Obstacle::NeverEnough { .. });
        if let Some(obstacle) = obstacle.filter(|_| ask.is_free(offer))
            && way.obstructed.as_ref().is_none_or(|(_, known)| !is_telling(known) && is_telling(&obstacle))
        {
            way.obstructed = Some((offer, obstacle));
        }
        Ok(())
    }

    fn untolerated(&self, ask: &Ask<'a>, offer: &Offer<'a>) -> Option<Obstacle> {
        let mut taints = self.inventory.taints(offer);
        let (taint, rule) = taints.find(|(taint, _)| !ask.spec.tolerations.iter().any(|each| each.covers(taint)))?;
        Some(Obstacle::Taint { taint: taint.clone(), rule: rule.cloned() })
    }

    fn suits(&self, ask: &Ask<'a>, offer: &Offer<'a>) -> Result<bool, Blocker> {
        let selectors = ask.class.spec.selectors.iter().chain(&ask.spec.selectors);
        self.selectors.all_accept(selectors, offer).map_err(|failure| ask.blocker(failure))
    }

    fn values(&self, ask: &Ask<'a>, offer: &Offer<'a>) -> Result<Vec<Option<Vec<Scalar>>>, Blocker> {
        let values_for = |constraint: &DeviceConstraint| {
            let name = constraints::attribute_of(constraint);
            if !constraints::covers(constraint, &ask.request, &ask.spec.name) {
                return Ok(None);
            } else if name.is_empty() {
                return Err(unknown(Uncertainty::NewerFeature(Feature::DeviceConstraint)));
            }
            Ok(Some(match ask.spec.derived_attributes.iter().find(|derived| derived.name == *name) {
                Some(derived) => {
                    self.selectors.derive(&derived.expression, offer).map_err(|failure| ask.blocker(failure))?
                }
                None => offer.device.attribute(&offer.slice.driver, name).map(constraints::members).unwrap_or_default(),
            }))
        };
        ask.constraints.iter().map(values_for).collect()
    }

    /// Why a way has too few devices.
    pub fn shortage(&self, way: &Way<'_, 'a>, offers: &Offers<'a>) -> Blocker {
        let (ask, wanted) = (way.ask, way.count);
        let suitable = || offers.devices.iter().filter(|offer| self.suits(ask, offer) == Ok(true));
        let is_in_class = |offer: &&Offer<'a>| self.selectors.all_accept(&ask.class.spec.selectors, offer) == Ok(true);
        let may_come = |pool: &&BrokenPool| {
            matches!(pool.fault, PoolFault::Incomplete { .. })
                && suitable().any(|offer| offer.slice.pool.name == pool.pool)
        };
        let passed_over = suitable().find_map(|offer| offer.counters.as_ref().err()).map(|pool| &**pool);
        let problem = match (passed_over.or(offers.broken.as_ref().filter(may_come)), &way.obstructed) {
            (Some(pool), _) => DeviceProblem::PoolPassedOver(Box::new(pool.clone())),
            (_, Some((offer, obstacle))) if suitable().count() >= wanted => {
                way.obstruction(offer, obstacle.clone(), false)
            }
            _ => DeviceProblem::Short {
                request: ask.request.clone(),
                class: ask.class.metadata.name.clone(),
                wanted,
                in_class: offers.devices.iter().filter(is_in_class).count(),
                suitable: suitable().count(),
                free: way.usable,
            },
        };
        refusal(&ask.claim, problem)
    }
}

impl Ask<'_> {
    fn is_free(&self, offer: &Offer<'_>) -> bool {
        !offer.usage.is_held_whole || self.spec.admin_access
    }

    fn blocker(&self, failure: Failure) -> Blocker {
        match failure {
            Failure::NoSuchKey(missing) => refusal(&self.claim, DeviceProblem::SelectorFails { missing }),
            Failure::Unsupported(error) => unknown(Uncertainty::Expression { claim: self.claim.clone(), error }),
        }
    }
}

impl Way<'_, '_> {
    pub fn obstruction(&self, offer: &Offer<'_>, obstacle: Obstacle, is_by_own_devices: bool) -> DeviceProblem {
        let (request, device) = (self.ask.request.clone(), offer.device.name.clone());
        let (wanted, usable) = (self.count, self.usable);
        DeviceProblem::Obstructed(Box::new(Obstruction {
            request,
            wanted,
            usable,
            device,
            obstacle,
            is_by_own_devices,
        }))
    }
}

impl<'a> Offer<'a> {
    /// What keeps a request from this share of the device, after the pod's earlier picks.
    pub fn obstacle<'s>(
        &self,
        share: &ResourceList,
        picks: impl Iterator<Item = &'s Candidate<'s, 'a>> + Clone,
    ) -> Option<Obstacle>
    where
        'a: 's,
    {
        self.lacking_capacity(share, picks.clone()).or_else(|| {
            let counters = self.counters.as_ref().ok().filter(|_| !self.device.consumes_counters.is_empty())?;
            let is_paid_for = |offer: &Offer<'a>, earlier: usize| {
                let is_picked = || picks.clone().take(earlier).any(|pick| ptr::eq(pick.offer, offer));
                offer.device.allow_multiple_allocations && (offer.usage.consumed.is_some() || is_picked())
            };
            let is_peer =
                |offer: &Offer<'a>| offer.counters.as_ref().is_ok_and(|theirs| ptr::eq(&**theirs, &**counters));
            let paying = picks
                .clone()
                .enumerate()
                .filter(|(earlier, pick)| is_peer(pick.offer) && !is_paid_for(pick.offer, *earlier));
            // A shared device pays its counters once.
            counters
                .obstacle(self.device, paying.map(|(_, pick)| pick.offer.device))
                .filter(|_| !is_paid_for(self, usize::MAX))
        })
    }

    fn lacking_capacity<'s>(
        &self,
        share: &ResourceList,
        picks: impl Iterator<Item = &'s Candidate<'s, 'a>> + Clone,
    ) -> Option<Obstacle>
    where
        'a: 's,
    {
        share.iter().find_map(|(name, needed)| {
            let total = self.device.capacity.get(name)?.value;
            let shares = picks.clone().filter(|pick| ptr::eq(pick.offer, self)).map(|pick| &pick.share);
            let taken = self.usage.consumed.iter().filter_map(|each| each.get(name)).copied();
            let left = taken.chain(shares.filter_map(|each| each.get(name)).copied()).fold(total, Quantity::minus);
            (*needed > left).then(|| Obstacle::Capacity { name: name.clone(), needed: *needed, left, total })
        })
    }
}
