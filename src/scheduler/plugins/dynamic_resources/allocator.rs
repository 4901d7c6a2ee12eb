//! Allocates a pod's claims and extended resources on one node, or says why it cannot.

use std::{cell::RefCell, rc::Rc};

use foldhash::HashMap;

use super::{
    extended::Extended,
    refusal,
    search::{MAX_DEVICES_PER_CLAIM, Search},
    slices_uncertainty, unknown,
    ways::{Ask, Matcher, PLAIN, Way},
};
use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{Device, DeviceAsk, Pod, ResourceClaim, ResourceList, ResourceSliceSpec, Str},
    scheduler::{Blocker, DeviceProblem, Steps, Uncertainty},
};

/// Bounds the depth of the search. The API allows 32 in a claim, but any number of claims.
pub const MAX_REQUESTS: usize = 64;
/// Each node's search may take the first, and draw up to the second from the third, which is the pod's.
const STEPS_FOR_EACH_NODE: usize = 200;
const MAX_STEPS_ON_ONE_NODE: usize = 50_000;
const SPARE_STEPS: usize = 1_000_000;
/// Alternatives, selectors and constraints. Beyond these, trying each on a device takes a spare step.
const ORDINARY_TESTS: usize = 64;

pub struct Allocator<'a> {
    pub claims: Vec<&'a ResourceClaim>,
    /// The alternatives of each request.
    requests: Vec<Vec<Ask<'a>>>,
    extended: Extended<'a>,
    /// What hides the devices behind extended resources. It counts only on nodes that would need them.
    uncertainty: Option<Uncertainty>,
    matcher: Matcher<'a>,
    spare_steps: Steps,
    /// The pods on a node play no part, and a second search might find the steps spent.
    known: RefCell<HashMap<Question, Result<Rc<Allocation<'a>>, Blocker>>>,
}

/// A node's position, whether it is new, and the extended requests that no device plugin serves on it.
type Question = (usize, bool, Vec<usize>);

#[derive(Default)]
pub struct Allocation<'a> {
    /// Claim by claim.
    pub picks: Vec<Pick<'a>>,
}

pub struct Pick<'a> {
    /// Empty for extended resources.
    pub claim: Str,
    pub slice: &'a ResourceSliceSpec,
    pub device: &'a Device,
    pub admin_access: bool,
    pub share: ResourceList,
}

impl<'a> Allocator<'a> {
    pub fn new(cluster: &'a Cluster, pod: &Pod, claims: Vec<&'a ResourceClaim>, extended: Extended<'a>) -> Self {
        let mut requests = Vec::new();
        for claim in &claims {
            for request in &claim.spec.devices.requests {
                let ask = |spec: &'a DeviceAsk| {
                    Some(Ask {
                        claim: claim.metadata.name.clone(),
                        constraints: &claim.spec.devices.constraints,
                        request: request.name.clone(),
                        class: cluster.device_classes.named(&spec.device_class_name)?,
                        count: spec.count.unwrap_or(1),
                        spec,
                    })
                };
                requests.push(request.alternatives().filter_map(ask).collect());
            }
        }
        Self {
            uncertainty: slices_uncertainty(cluster, pod, &claims),
            claims,
            requests,
            extended,
            matcher: Matcher::new(cluster),
            spare_steps: Steps::new(SPARE_STEPS),
            known: RefCell::default(),
        }
    }

    pub fn allocate(&self, node: &NodeInfo) -> Result<Rc<Allocation<'a>>, Blocker> {
        if let Some(shortage) = self.extended.unlisted_on(node) {
            return Err(Blocker::ResourceWithDevices(shortage));
        }
        let question = (node.position(), node.is_new(), self.extended.on(node).map(|(position, _)| position).collect());
        self.known.borrow_mut().entry(question).or_insert_with(|| self.search(node).map(Rc::new)).clone()
    }

    fn search(&self, node: &NodeInfo) -> Result<Allocation<'a>, Blocker> {
        let extended = self.extended.on(node).map(|(_, request)| {
            let (claim, name) = (Str::default(), request.resource.name().into());
            vec![Ask {
                claim,
                constraints: &[],
                request: name,
                class: request.class,
                count: request.count,
                spec: &PLAIN,
            }]
        });
        let extended: Vec<_> = extended.collect();
        let requests = || self.requests.iter().chain(&extended);
        let Some(first) = requests().flatten().next() else { return Ok(Allocation::default()) };
        if let Some(uncertainty) = &self.uncertainty {
            return Err(unknown(uncertainty.clone()));
        }
        let offers = self.matcher.inventory.offers(node);
        let tests: usize = requests().flatten().map(|ask| 1 + ask.spec.selectors.len() + ask.constraints.len()).sum();
        let matching = tests.saturating_sub(ORDINARY_TESTS) * offers.devices.len();
        if requests().count() > MAX_REQUESTS || (matching > 0 && !self.spare_steps.spend(matching)) {
            return Err(unknown(Uncertainty::SearchTooLong { claim: first.claim.clone() }));
        }
        let ways = requests().map(|asks| asks.iter().map(|ask| self.matcher.way(ask, &offers)).collect());
        let ways: Vec<Vec<Way<'_, '_>>> = ways.collect::<Result<_, _>>()?;
        check_claim_sizes(&ways)?;
        let is_short = |way: &Way<'_, '_>| way.usable < way.count;
        let short = ways.iter().find(|ways| ways.iter().all(is_short)).and_then(|ways| ways.first());

        let allowed = STEPS_FOR_EACH_NODE + self.spare_steps.left().min(MAX_STEPS_ON_ONE_NODE);
        let steps = Steps::new(allowed);
        let mut search = Search::new(&ways, &steps, self.matcher.version);
        let found = search.meet(0);
        self.spare_steps.spend((allowed - steps.left()).saturating_sub(STEPS_FOR_EACH_NODE));
        match (found, short) {
            (Ok(true), _) => {
                let picks = search.picks.iter().map(|(way, pick)| Pick {
                    claim: way.ask.claim.clone(),
                    slice: pick.offer.slice,
                    device: pick.offer.device,
                    admin_access: way.ask.spec.admin_access,
                    share: pick.share.clone(),
                });
                Ok(Allocation { picks: picks.collect() })
            }
            // A request that cannot be met alone settles it, however many combinations the others have.
            (Ok(false) | Err(Blocker::Unknown(_, Uncertainty::SearchTooLong { .. })), Some(way)) => Err(way
                .beyond
                .clone()
                .filter(|_| steps.are_spent())
                .unwrap_or_else(|| self.matcher.shortage(way, &offers))),
            (Ok(false), None) => {
                Err(search.obstruction.unwrap_or_else(|| refusal(&first.claim, DeviceProblem::NotTogether)))
            }
            (Err(blocker), _) => Err(blocker),
        }
    }
}

fn check_claim_sizes(ways: &[Vec<Way<'_, '_>>]) -> Result<(), Blocker> {
    let smallest: Vec<_> = ways.iter().filter_map(|ways| ways.iter().min_by_key(|way| way.count)).collect();
    for of_claim in smallest.chunk_by(|a, b| a.ask.claim == b.ask.claim) {
        let wanted = of_claim.iter().fold(0_usize, |sum, way| sum.saturating_add(way.count));
        if wanted > MAX_DEVICES_PER_CLAIM {
            return Err(refusal(&of_claim[0].ask.claim, DeviceProblem::TooMany { wanted }));
        }
    }
    Ok(())
}
