//! The cheapest nodes to add so that some pods are placed in every order.
//!
//! It buys for whoever is left in a trial until no trial leaves a pod that a new node would take, then gives back what
//! is not needed, and then tries trading nodes for cheaper ones. Every choice is judged by the simulation, which spreads
//! pods, and not by packing them.

use std::sync::Arc;

use itertools::Itertools;

use super::{Fork, Machine, Operation, Trials, prices::price_of};
use crate::{
    cluster::{NodeInfo, Resources, requests_of},
    k8s::{HOSTNAME_LABEL, Pod},
    scheduler::{Filters, Steps},
};

/// A cluster holds no more.
const MAX_NEW_NODES: usize = 5_000;
/// A purchase may look useful and place nothing. After this many in a row, that machine is given up.
const MAX_FRUITLESS_PURCHASES: usize = 3;
/// Buying twice this many at once, and giving most of them back, takes no more trials than buying them by steps.
const FEW_NODES: usize = 4;
/// Trades are tried among few nodes only. Among many, the first choice is already within a few per cent.
const MAX_NODES_TO_TRADE: usize = 24;
/// How many of the pods that are left are examined for what would take them.
const MAX_PODS_EXAMINED: usize = 200;
const STEPS_FOR_A_TEMPLATE: usize = 100;

pub struct Provisioning<'a> {
    pub trials: &'a Trials,
    pub machines: &'a [Machine],
    /// What is done before the nodes are added, and after.
    pub before: &'a [Operation],
    pub after: &'a [Operation],
    /// Whether a waiting pod is one to buy for.
    pub is_wanted: &'a dyn Fn(&Fork, &Pod) -> bool,
    /// For finding enough nodes, and for then finding fewer or cheaper ones.
    pub steps: &'a Steps,
    pub steps_to_save: &'a Steps,
}

/// How many of each machine.
type Purchase = Vec<usize>;

/// Like pods that wait, and that a new node of one machine would take.
struct Demand {
    requests: Resources,
    pods: usize,
    is_wanted: bool,
    /// Over how many zones or other domains the pods must spread.
    domains: usize,
}

/// About how many of a machine the wanted pods fill, alone and with all that compete with them.
struct Offer {
    machine: usize,
    for_wanted: usize,
    for_all: usize,
}

impl Provisioning<'_> {
    /// Empty if no new node helps. If the steps run out, the best so far, which a proof may yet refuse.
    pub fn cheapest(&self) -> Vec<Operation> {
        let mut useful = vec![false; self.machines.len()];
        let (mut purchase, left) = self.buy(&mut useful);
        if let Some(left) = left {
            let saving = Self { steps: self.steps_to_save, ..*self };
            saving.give_back(&mut purchase, left);
            while let Some(better) = saving.trade(&purchase, &useful, left) {
                purchase = better;
                saving.give_back(&mut purchase, left);
            }
        }
        self.additions(&purchase).collect()
    }

    /// With it, the most that any trial leaves, unless the search was cut short.
    fn buy(&self, useful: &mut [bool]) -> (Purchase, Option<usize>) {
        let mut purchase = vec![0; self.machines.len()];
        let (mut times_bought, mut fruitless, mut last) = (purchase.clone(), purchase.clone(), None);
        loop {
            let (operations, mut most_left, mut next) = (self.operations(&purchase), 0, None);
            for (trial, outcome) in self.trials.run(&operations, self.steps).enumerate() {
                let Ok(fork) = outcome else {
                    // With no trial to go by, the sizes alone still give an estimate.
                    if self.steps.are_spent() && last.is_none() {
                        let estimate = self.best_addition(self.trials.first(), useful, &fruitless);
                        estimate.into_iter().for_each(|offer| purchase[offer.machine] = offer.for_all);
                    }
                    return (purchase, None);
                };
                most_left = most_left.max(self.left_in(&fork));
                let progress = (trial, fork.history.placed.values().sum::<usize>());
                if let Some((machine, before)) = last.filter(|(_, (of_trial, _))| *of_trial == trial) {
                    fruitless[machine] = if before == progress { fruitless[machine] + 1 } else { 0 };
                }
                let has_room = purchase.iter().sum::<usize>() < MAX_NEW_NODES;
                next = self.best_addition(&fork, useful, &fruitless).filter(|_| has_room);
                if let Some(offer) = &next {
                    last = Some((offer.machine, progress));
                    break;
                }
            }
            let Some(Offer { machine, for_wanted, for_all }) = next else { return (purchase, Some(most_left)) };
            // Other pods may well leave enough of the first few nodes, so the count grows towards theirs by steps.
            let step = for_wanted.max(3 * purchase[machine]);
            let mut count = step;
            if for_all <= 2 * step.max(FEW_NODES) {
                // Where a node takes fewer pods than its size promises, doubling finds the count in few trials.
                count = for_all << usize::min(times_bought[machine] / 2, 12);
                times_bought[machine] += 1;
            }
            let room = MAX_NEW_NODES.saturating_sub(purchase.iter().sum());
            purchase[machine] += count.min(room);
        }
    }

    /// The machine that places the most of the wanted pods for its price.
    fn best_addition(&self, fork: &Fork, useful: &mut [bool], fruitless: &[usize]) -> Option<Offer> {
        let mut groups = self.waiting_groups(fork);
        groups.sort_by_key(|(_, _, is_wanted)| !is_wanted);
        let least_priority =
            groups.iter().filter(|(.., is_wanted)| *is_wanted).map(|(pod, ..)| pod.spec.priority()).min()?;
        let templates = self.machines.iter().map(|machine| machine.template()).collect_vec();
        self.steps.spend(STEPS_FOR_A_TEMPLATE * templates.len());
        let mut demands: Vec<Vec<Demand>> = templates.iter().map(|_| Vec::new()).collect();
        for (pod, pods, is_wanted) in
            groups.into_iter().filter(|(pod, ..)| pod.spec.priority() >= least_priority).take(MAX_PODS_EXAMINED)
        {
            let filters = Filters::pre_filter(&fork.cluster, pod);
            let rules = pod
                .spec
                .topology_spread_constraints
                .iter()
                .filter(|rule| rule.is_required() && rule.topology_key != HOSTNAME_LABEL);
            let domains =
                rules.map(|rule| fork.cluster.nodes.domains(&rule.topology_key).values.len()).max().unwrap_or(1).max(1);
            self.steps.spend(filters.cost_to_prepare() + templates.len() * filters.cost() * 4);
            let is_offered = |machine: &usize| fruitless[*machine] < MAX_FRUITLESS_PURCHASES;
            let fitting =
                templates.iter().positions(|template| filters.fits(template)).filter(is_offered).collect_vec();
            // A larger node is bought only for a pod that no plain copy could take.
            let is_plain = |machine: &usize| self.machines[*machine].sizes.is_empty();
            for machine in fitting.iter().filter(|machine| is_plain(machine) || !fitting.iter().any(is_plain)) {
                demands[*machine].push(Demand { requests: requests_of(&pod.spec), pods, is_wanted, domains });
            }
        }
        let offers = demands.iter().enumerate().filter(|(_, demands)| demands.iter().any(|demand| demand.is_wanted));
        let offers = offers.inspect(|(machine, _)| useful[*machine] = true).map(|(machine, demands)| {
            let wanted = || demands.iter().filter(|demand| demand.is_wanted);
            let value: f64 =
                wanted().map(|demand| (price_of(&demand.requests) as f64 + 1.0) * demand.pods as f64).sum();
            let [for_wanted, for_all] =
                [nodes_filled(&templates[machine], wanted()), nodes_filled(&templates[machine], demands.iter())];
            let price = for_wanted.ceil() * self.machines[machine].price() as f64;
            (
                Offer { machine, for_wanted: (for_wanted as usize).max(1), for_all: (for_all as usize).max(1) },
                price / value,
            )
        });
        offers.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(offer, _)| offer)
    }

    /// A pod for each set that the filters cannot tell apart, how many there are, and whether they are wanted.
    fn waiting_groups<'f>(&self, fork: &'f Fork) -> Vec<(&'f Arc<Pod>, usize, bool)> {
        let waiting = &fork.cluster.waiting;
        let tried = waiting.groups().flat_map(|(class, _)| waiting.alike(class).map(move |pod| (class, pod)));
        let tried = tried.filter(|(_, pod)| fork.is_tried(pod) && !pod.is_daemon());
        let mut groups = std::collections::BTreeMap::new();
        self.steps.spend(4 * waiting.len());
        for (class, pod) in tried {
            let claims =
                pod.spec.volumes.iter().filter_map(|volume| volume.claim_name(&pod.metadata.name)).collect_vec();
            let is_wanted = (self.is_wanted)(fork, pod);
            groups.entry((class, claims, is_wanted)).or_insert((pod, 0, is_wanted)).1 += 1;
        }
        groups.into_values().collect()
    }

    /// The wanted pods that wait, and those that wait behind them: for a drain to go on, or for their turn to be made.
    fn left_in(&self, fork: &Fork) -> usize {
        self.steps.spend(4 * fork.cluster.waiting.len());
        let waiting = fork.cluster.waiting.values().filter(|pod| (self.is_wanted)(fork, pod)).count();
        let unfinished = fork.moved_workloads().filter_map(|owner| fork.progress(owner));
        let unfinished =
            unfinished.filter(|progress| progress.next.as_ref().is_some_and(|pod| (self.is_wanted)(fork, pod)));
        waiting
            + fork.blocked_evictions().count()
            + unfinished.map(|progress| progress.wanted.saturating_sub(progress.updated)).sum::<usize>()
    }

    fn suffices(&self, purchase: &Purchase, left: usize) -> bool {
        let operations = self.operations(purchase);
        self.trials.run(&operations, self.steps).all(|outcome| outcome.is_ok_and(|fork| self.left_in(&fork) <= left))
    }

    /// The dearest machines first, each down to within a fiftieth of the fewest that do.
    fn give_back(&self, purchase: &mut Purchase, left: usize) {
        let bought = (0..purchase.len()).filter(|machine| purchase[*machine] > 0);
        for machine in bought.sorted_by_key(|machine| -self.machines[*machine].price()) {
            let least_stride = (purchase[machine] / 50).max(1);
            let (mut stride, mut has_failed) = (least_stride, false);
            while stride >= least_stride && purchase[machine] > 0 && !self.steps.are_spent() {
                let mut fewer = purchase.clone();
                fewer[machine] = fewer[machine].saturating_sub(stride);
                if self.suffices(&fewer, left) {
                    *purchase = fewer;
                } else {
                    has_failed = true;
                }
                stride = if has_failed { stride / 2 } else { stride * 2 };
            }
        }
    }

    /// A purchase that has some other machine in place of up to three nodes or all of one kind, and costs less.
    fn trade(&self, purchase: &Purchase, useful: &[bool], left: usize) -> Option<Purchase> {
        let nodes =
            purchase.iter().enumerate().flat_map(|(machine, count)| std::iter::repeat_n(machine, *count)).collect_vec();
        if nodes.len() > MAX_NODES_TO_TRADE {
            return None;
        }
        let some = (1..=3).flat_map(|count| nodes.iter().copied().combinations(count));
        let kinds = nodes.chunk_by(|a, b| a == b).map(<[_]>::to_vec).chain([nodes.clone()]);
        let trades = some.chain(kinds).unique().cartesian_product(useful.iter().positions(|is_useful| *is_useful));
        let is_larger = |machine: &usize| !self.machines[*machine].sizes.is_empty();
        let trades = trades.filter(|(returned, machine)| !is_larger(machine) || returned.iter().any(is_larger));
        let trades = trades.filter_map(|(returned, machine)| {
            let (refund, price) =
                (returned.iter().map(|each| self.machines[*each].price()).sum::<i64>(), self.machines[machine].price());
            // At one price, fewer nodes are better.
            let count =
                if refund / price < returned.len() as i64 { refund / price } else { (refund - 1) / price } as usize;
            let mut traded = purchase.clone();
            returned.iter().for_each(|each| traded[*each] -= 1);
            traded[machine] += count.min(2 * MAX_NODES_TO_TRADE);
            traded.iter().zip(purchase).any(|(new, old)| new > old).then_some(traded)
        });
        trades.unique().take_while(|_| !self.steps.are_spent()).find(|traded| self.suffices(traded, left))
    }

    fn additions(&self, purchase: &Purchase) -> impl Iterator<Item = Operation> {
        self.machines
            .iter()
            .zip(purchase)
            .filter(|(_, count)| **count > 0)
            .map(|(machine, count)| machine.added(*count))
    }

    fn operations(&self, purchase: &Purchase) -> Vec<Operation> {
        self.before.iter().cloned().chain(self.additions(purchase)).chain(self.after.iter().cloned()).collect()
    }
}

/// By the resource that runs out first. Like pods leave the same gap on every node, and no two large ones share a node.
fn nodes_filled<'d>(template: &NodeInfo, demands: impl Iterator<Item = &'d Demand> + Clone) -> f64 {
    let share = |demand: &Demand| demand.pods as f64 / demand.domains as f64;
    let alone = demands.clone().map(|demand| {
        let per_node = demand.requests.iter().map(|(resource, amount)| template.free(&resource) / amount).min();
        share(demand) / per_node.unwrap_or(1).max(1) as f64
    });
    let together = template.allocatable.iter().map(|(resource, _)| {
        let total: f64 = demands.clone().map(|demand| share(demand) * demand.requests.get(&resource) as f64).sum();
        total / template.free(&resource).max(1) as f64
    });
    let large = template.allocatable.iter().map(|(resource, _)| {
        let is_large = |demand: &&Demand| demand.requests.get(&resource) > template.free(&resource) / 2;
        demands.clone().filter(is_large).map(share).sum::<f64>()
    });
    alone.chain(together).chain(large).fold(0.0, f64::max)
}
