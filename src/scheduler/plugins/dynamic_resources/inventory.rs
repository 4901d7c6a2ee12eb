//! Which devices a node can reach, and how much of each is in use.

use std::{cell::OnceCell, rc::Rc};

use foldhash::HashMap;
use itertools::Itertools;

use super::pools::{Counters, Slices, device_twice, incomplete};
use crate::{
    cluster::{Cluster, NodeInfo},
    k8s::{Device, DeviceTaintRule, ResourceList, ResourceSliceSpec, Str, Taint},
    scheduler::{
        BrokenPool, PoolFault,
        label_index::{LabelIndex, required_by_nodes},
    },
};

type PoolId<'a> = (&'a str, &'a str);

pub struct Inventory<'a> {
    cluster: &'a Cluster,
    /// By driver, pool and name.
    slices: Vec<&'a ResourceSliceSpec>,
    /// Positions in `slices`: of those that name their nodes, and of all other slices of devices.
    by_node: HashMap<&'a str, Vec<usize>>,
    by_labels: LabelIndex<'a, usize>,
    pools: HashMap<PoolId<'a>, Pool<'a>>,
    /// A slice of counters reaches every node, and so its pool is broken on every node.
    broken_everywhere: OnceCell<Vec<BrokenPool>>,
    usage: HashMap<(PoolId<'a>, &'a str), Usage>,
    /// By the pool that they select, or under the empty name.
    taint_rules: HashMap<&'a str, Vec<&'a DeviceTaintRule>>,
}

#[derive(Default)]
struct Pool<'a> {
    /// Those of its highest generation, on all nodes.
    newest: Vec<&'a ResourceSliceSpec>,
    of_counters: Vec<&'a ResourceSliceSpec>,
    counters: OnceCell<Result<Rc<Counters<'a>>, PoolFault>>,
}

#[derive(Clone, Default)]
pub struct Usage {
    pub is_held_whole: bool,
    /// The sum of the shares, if there are any.
    pub consumed: Option<ResourceList>,
}

pub struct Offer<'a> {
    pub slice: &'a ResourceSliceSpec,
    pub device: &'a Device,
    pub usage: Usage,
    /// Of its pool.
    pub counters: Result<Rc<Counters<'a>>, Rc<BrokenPool>>,
}

#[derive(Default)]
pub struct Offers<'a> {
    /// In the order in which the scheduler tries them.
    pub devices: Vec<Offer<'a>>,
    /// The first pool that is incomplete or invalid.
    pub broken: Option<BrokenPool>,
}

fn pool_of(slice: &ResourceSliceSpec) -> PoolId<'_> {
    (&slice.driver, &slice.pool.name)
}

/// Up to 1.34 a slice could have both counters and devices.
fn has_only_counters(slice: &ResourceSliceSpec) -> bool {
    slice.devices.is_empty() && !slice.shared_counters.is_empty()
}

impl<'a> Inventory<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let slices: Vec<_> =
            cluster.resource_slices.iter().map(|slice| &slice.spec).sorted_by_key(|each| pool_of(each)).collect();
        let (mut by_node, mut others): (HashMap<_, Vec<_>>, _) = (HashMap::default(), Vec::new());
        let mut pools: HashMap<_, Pool<'_>> = HashMap::default();
        for (position, &slice) in slices.iter().enumerate() {
            pools.entry(pool_of(slice)).or_default().add(slice);
            let named = slice.devices.iter().map(|device| slice.reach_of(device).0).dedup();
            let nodes: Vec<_> =
                if slice.per_device_node_selection { named.unique().collect() } else { vec![&slice.node_name] };
            if nodes.iter().any(|node| node.is_empty()) {
                others.extend((!has_only_counters(slice)).then_some(position));
            } else if !has_only_counters(slice) {
                nodes.into_iter().for_each(|node| by_node.entry(node.as_str()).or_default().push(position));
            }
        }
        let by_labels = LabelIndex::new(others, |position| required_by_nodes(slices[*position].node_selector.as_ref()));
        let mut taint_rules: HashMap<_, Vec<_>> = HashMap::default();
        for rule in cluster.device_taint_rules.iter() {
            if let Some(selector) = &rule.spec.device_selector {
                taint_rules.entry(selector.pool.as_str()).or_default().push(rule);
            }
        }
        let (usage, broken_everywhere) = (usage(cluster), OnceCell::new());
        Self { cluster, slices, by_node, by_labels, pools, broken_everywhere, usage, taint_rules }
    }

    /// Each with the DeviceTaintRule that sets it, unless the driver does.
    pub fn taints(&self, offer: &Offer<'a>) -> impl Iterator<Item = (&'a Taint, Option<&'a Str>)> {
        let (slice, device) = (offer.slice, offer.device);
        let rules = ["", &slice.pool.name].into_iter().filter_map(|pool| self.taint_rules.get(pool)).flatten();
        let selecting = rules.filter(move |rule| {
            rule.spec.device_selector.as_ref().is_some_and(|on| {
                (on.driver.is_empty() || on.driver == slice.driver)
                    && (on.device.is_empty() || on.device == device.name)
            })
        });
        let own = device.taints.iter().map(|taint| (taint, None));
        own.chain(selecting.map(|rule| (&rule.spec.taint, Some(&rule.metadata.name))))
            .filter(|(taint, _)| taint.blocks())
    }

    /// A new node brings its own copy of its model's devices, all free.
    pub fn offers(&self, node: &NodeInfo) -> Offers<'a> {
        let name = &self.cluster.nodes.original(node).name;
        // A new node has the slices that name its model, and none that select the model by name.
        let reaches = |slice: &ResourceSliceSpec, device: &Device| {
            slice.reach_of(device).0 == name || slice.reaches_by(device, &node.name, node.labels())
        };
        let near =
            self.by_node.get(name.as_str()).into_iter().flatten().chain(self.by_labels.near(node.labels()).flatten());
        let slices = near.sorted().map(|position| self.slices[*position]);
        let slices = slices.filter(|slice| match slice.per_device_node_selection {
            true => slice.devices.iter().any(|device| reaches(slice, device)),
            false => reaches(slice, &Device::default()),
        });
        let slices: Vec<_> = slices.collect();

        let (mut offers, mut attached_later) = (Offers::default(), Vec::new());
        for of_pool in slices.chunk_by(|a, b| pool_of(a) == pool_of(b)) {
            let (id, is_fresh) =
                (pool_of(of_pool[0]), node.is_new() && of_pool.iter().all(|each| each.node_name == *name));
            let Some((current, counters)) = self.judge(id, of_pool, is_fresh) else { continue };
            let broken = |fault| BrokenPool { driver: id.0.into(), pool: id.1.into(), fault };
            let counters = counters.map_err(|fault| Rc::new(broken(fault)));
            let tolerated_fault =
                || incomplete(&current).filter(|_| !self.cluster.version.passes_over_broken_pools()).map(broken);
            offers.broken = offers
                .broken
                .or_else(|| counters.as_ref().err().map(|pool| BrokenPool::clone(pool)))
                .or_else(tolerated_fault);

            let devices = || current.iter().flat_map(|&slice| slice.devices.iter().map(move |device| (slice, device)));
            let is_attached_later = devices().any(|(_, device)| !device.binding_conditions.is_empty());
            let reached =
                devices().filter(|(slice, device)| !slice.per_device_node_selection || reaches(slice, device));
            let list = if is_attached_later { &mut attached_later } else { &mut offers.devices };
            list.extend(reached.map(|(slice, device)| {
                let usage =
                    self.usage.get(&(id, device.name.as_str())).filter(|_| !is_fresh).cloned().unwrap_or_default();
                Offer { slice, device, usage, counters: counters.clone() }
            }));
        }
        offers.devices.append(&mut attached_later);
        let is_judged = |pool: &BrokenPool| slices.iter().any(|slice| pool_of(slice) == (&pool.driver, &pool.pool));
        offers.broken =
            offers.broken.or_else(|| self.broken_everywhere().iter().find(|pool| !is_judged(pool)).cloned());
        offers
    }

    /// From a pool's slices of devices that reach a node: those that count, and its counters. `None` if it is obsolete.
    fn judge(&self, id: PoolId<'a>, reaching: Slices<'_, 'a>, is_fresh: bool) -> Option<Judged<'a>> {
        let pool = self.pools.get(&id)?;
        let current = reaching.iter().chain(&pool.of_counters).copied().max_set_by_key(|slice| slice.pool.generation);
        let is_newest = current.first()?.pool.generation == pool.newest.first()?.pool.generation;
        let is_whole = incomplete(&current).is_none() || !self.cluster.version.passes_over_broken_pools();
        if !is_whole && !is_newest {
            return None;
        }
        let counters_of = |slices: Slices<'_, 'a>| {
            Counters::of(slices, |device| !is_fresh && self.usage.contains_key(&(id, device.name.as_str())))
                .map(Rc::new)
        };
        let fault = incomplete(&pool.newest).filter(|_| !is_whole).or_else(|| device_twice(&current));
        let counters = match fault {
            Some(fault) => Err(fault),
            None if is_whole && !(is_newest && current.len() == pool.newest.len()) => counters_of(&current),
            None if is_fresh => counters_of(&pool.newest),
            None => pool.counters.get_or_init(|| counters_of(&pool.newest)).clone(),
        };
        Some((current, counters))
    }

    fn broken_everywhere(&self) -> &[BrokenPool] {
        self.broken_everywhere.get_or_init(|| {
            let ids = self.slices.iter().filter(|slice| has_only_counters(slice)).map(|slice| pool_of(slice));
            let broken = |id: PoolId<'a>| {
                Some(BrokenPool { fault: self.judge(id, &[], false)?.1.err()?, driver: id.0.into(), pool: id.1.into() })
            };
            ids.dedup().filter_map(broken).collect()
        })
    }
}

type Judged<'a> = (Vec<&'a ResourceSliceSpec>, Result<Rc<Counters<'a>>, PoolFault>);

impl<'a> Pool<'a> {
    fn add(&mut self, slice: &'a ResourceSliceSpec) {
        let highest = self.newest.first().map(|each| each.pool.generation);
        if highest < Some(slice.pool.generation) {
            self.newest.clear();
        }
        self.newest.extend((highest <= Some(slice.pool.generation)).then_some(slice));
        self.of_counters.extend(has_only_counters(slice).then_some(slice));
    }
}

fn usage(cluster: &Cluster) -> HashMap<(PoolId<'_>, &str), Usage> {
    let mut all: HashMap<_, Usage> = HashMap::default();
    let allocations = cluster.resource_claims.iter().filter_map(|claim| claim.status.allocation.as_ref());
    for held in allocations.flat_map(|allocation| &allocation.devices.results).filter(|held| !held.admin_access) {
        let usage = all.entry(((held.driver.as_str(), held.pool.as_str()), held.device.as_str())).or_default();
        if held.share_id.is_empty() {
            usage.is_held_whole = true;
            continue;
        }
        let consumed = usage.consumed.get_or_insert_default();
        for (name, amount) in held.consumed_capacity.iter() {
            consumed.insert(name.clone(), consumed.get(name).map_or(*amount, |sum| sum.plus(*amount)));
        }
    }
    all
}
