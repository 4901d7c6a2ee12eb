//! The search for devices that meet all of a pod's requests together.
//!
//! It backtracks across requests and claims, since a greedy choice gives false failures. It is bounded, and says so
//! when it gives up.

use std::ptr;

use itertools::Itertools;

use super::{
    constraints, refusal, unknown,
    ways::{Candidate, Way},
};
use crate::{
    cluster::Version,
    scheduler::{Blocker, DeviceProblem, Steps, Uncertainty},
};

pub const MAX_DEVICES_PER_CLAIM: usize = 32;

pub struct Search<'s, 'a> {
    /// By request.
    ways: &'s [Vec<Way<'s, 'a>>],
    steps: &'s Steps,
    version: Version,
    pub picks: Vec<(&'s Way<'s, 'a>, &'s Candidate<'s, 'a>)>,
    /// The first time that a device was out of reach because of the pod's own picks.
    pub obstruction: Option<Blocker>,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(ways: &'s [Vec<Way<'s, 'a>>], steps: &'s Steps, version: Version) -> Self {
        Self { ways, steps, version, picks: Vec::new(), obstruction: None }
    }

    /// Meets this request and all after it.
    pub fn meet(&mut self, request: usize) -> Result<bool, Blocker> {
        let Some(ways) = self.ways.get(request) else { return Ok(true) };
        for way in ways {
            self.step(way)?;
            if self.picks_of_claim(way).count().saturating_add(way.count) > MAX_DEVICES_PER_CLAIM {
                continue;
            }
            if self.turns_on_slice_order(&ways[0], way) {
                return Err(unknown(Uncertainty::LeftToChance { claim: way.ask.claim.clone() }));
            }
            if self.fill(request, way, 0)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Where the scheduler loses track of an alternative, its verdict follows the random order in which it reads slices.
    fn turns_on_slice_order(&self, first: &Way<'s, 'a>, way: &Way<'s, 'a>) -> bool {
        let is_lost =
            self.version.loses_track_of_alternative_for_all() && way.ask.spec.wants_all() && !ptr::eq(first, way);
        let is_unordered = |way: &Way<'s, 'a>| {
            way.ask.spec.wants_all() && !way.candidates.iter().map(|each| ptr::from_ref(each.offer.slice)).all_equal()
        };
        is_lost && way.usable > 0 && (is_unordered(way) || is_unordered(first))
    }

    /// Finds the way's devices after the first `done`, and then meets the later requests.
    fn fill(&mut self, request: usize, way: &'s Way<'s, 'a>, done: usize) -> Result<bool, Blocker> {
        if !way.ask.spec.wants_all() {
            let is_met = self.pick(request, way, &way.candidates, way.count.saturating_sub(done))?;
            return way.beyond.clone().filter(|_| !is_met).map_or(Ok(is_met), Err);
        }
        let Some(candidate) = way.candidates.get(done) else {
            return Ok(!way.candidates.is_empty() && self.meet(request + 1)?);
        };
        if !candidate.is_usable || !self.may_take(way, candidate)? {
            return Ok(false);
        }
        if !self.keeps_constraints(way, candidate) {
            return Err(refusal(&way.ask.claim, DeviceProblem::AllUnderBrokenConstraint));
        }
        self.picks.push((way, candidate));
        let next = if self.version.loses_track_of_alternative_for_all() { &self.ways[request][0] } else { way };
        let is_met = self.fill(request, next, done + 1)?;
        self.picks.truncate(self.picks.len() - usize::from(!is_met));
        Ok(is_met)
    }

    /// Picks `wanted` more of `candidates`, trying each combination once, and then meets the later requests.
    fn pick(
        &mut self,
        request: usize,
        way: &'s Way<'s, 'a>,
        candidates: &'s [Candidate<'s, 'a>],
        wanted: usize,
    ) -> Result<bool, Blocker> {
        if wanted == 0 {
            return self.meet(request + 1);
        }
        for (tried, candidate) in candidates.iter().enumerate().take((candidates.len() + 1).saturating_sub(wanted)) {
            if !self.may_take(way, candidate)? || !self.keeps_constraints(way, candidate) {
                continue;
            }
            self.picks.push((way, candidate));
            if self.pick(request, way, &candidates[tried + 1..], wanted - 1)? {
                return Ok(true);
            }
            self.picks.pop();
        }
        Ok(false)
    }

    fn step(&self, way: &Way<'s, 'a>) -> Result<(), Blocker> {
        let steps = 1 + self.picks.len() * way.ask.constraints.len().max(1) / MAX_DEVICES_PER_CLAIM;
        self.steps
            .spend(steps)
            .then_some(())
            .ok_or_else(|| unknown(Uncertainty::SearchTooLong { claim: way.ask.claim.clone() }))
    }

    fn may_take(&mut self, way: &Way<'s, 'a>, candidate: &Candidate<'s, 'a>) -> Result<bool, Blocker> {
        self.step(way)?;
        let offer = candidate.offer;
        let mut holders = self.picks.iter().filter(|(_, pick)| ptr::eq(pick.offer, offer));
        if !offer.device.allow_multiple_allocations
            && holders.any(|(other, _)| !way.ask.spec.admin_access || other.ask.claim == way.ask.claim)
        {
            return Ok(false);
        }
        let Some(obstacle) = offer.obstacle(&candidate.share, self.picks.iter().map(|(_, pick)| *pick)) else {
            return Ok(true);
        };
        self.obstruction.get_or_insert_with(|| refusal(&way.ask.claim, way.obstruction(offer, obstacle, true)));
        Ok(false)
    }

    fn picks_of_claim(&self, way: &Way<'s, 'a>) -> impl Iterator<Item = &'s Candidate<'s, 'a>> + Clone {
        self.picks.iter().filter(|(other, _)| other.ask.claim == way.ask.claim).map(|(_, pick)| *pick)
    }

    fn keeps_constraints(&self, way: &Way<'s, 'a>, candidate: &Candidate<'s, 'a>) -> bool {
        way.ask.constraints.iter().zip(&candidate.values).enumerate().all(|(position, (constraint, own))| {
            let others = self.picks_of_claim(way).filter_map(|pick| pick.values.get(position)?.as_deref());
            own.as_ref().is_none_or(|own| constraints::admits(constraint, own, others))
        })
    }
}
