//! The cheapest nodes to add so that some pods are placed in every course.
//!
//! It buys for whoever is left in a trial until nobody is left whom a new node would take. It then gives back what is
//! not needed, tries trading nodes for cheaper ones, and spreads them over zones. Every choice is judged by the trial,
//! and not by packing the pods.

use std::{collections::BTreeMap, ops::ControlFlow, sync::Arc};

use itertools::Itertools;

use super::{Effort, Ending, Trial, room::Unsure};
use crate::{
    cluster::{NodeInfo, Resources, requests_of},
    k8s::{HOSTNAME_LABEL, Pod},
    limits::{COURSES_FOR_A_CHOICE, MAX_NEW_NODES, NODES_TO_TRADE, PODS_TO_BUY_FOR},
    scheduler::{Filters, Steps},
    simulation::{Fork, Impossible, Machine, Operation, claims_of, price_of},
};

/// A purchase may look useful and place nothing. After this many in a row, that machine is given up.
const MAX_FRUITLESS_PURCHASES: usize = 3;
/// Buying twice this many at once, and giving most of them back, takes no more trials than buying them by steps.
const FEW_NODES: usize = 4;
const STEPS_FOR_A_TEMPLATE: usize = 100;

#[derive(Clone, Copy)]
pub struct Provisioning<'a> {
    pub trial: Trial<'a>,
    pub machines: &'a [Machine],
    /// What is done before the nodes are added, and after.
    pub before: &'a [Operation],
    pub after: &'a [Operation],
    /// For finding enough nodes, and for then finding fewer or cheaper ones.
    pub steps: &'a Steps,
    pub steps_to_save: &'a Steps,
}

/// How many of each machine.
type Purchase = Vec<usize>;

/// What the buying has shown of one machine.
#[derive(Clone, Default)]
struct Record {
    /// It would take some wanted pod.
    is_useful: bool,
    times_bought: usize,
    fruitless: usize,
}

/// Like pods that lack a node, or may.
struct Lacking<'a> {
    pod: &'a Arc<Pod>,
    pods: usize,
    is_wanted: bool,
    unsure: Option<&'a Unsure>,
}

/// Those of them that a new node of one machine would take.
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

/// What a trial of one purchase shows.
#[derive(Default)]
struct Shortfall {
    /// The most wanted pods that any course leaves.
    left: usize,
    next: Option<Offer>,
    /// The course that `next` is for, and how many pods it placed. `None` if it left no pod, and only might.
    progress: Option<(usize, usize)>,
}

impl Provisioning<'_> {
    /// Empty if no new node helps. If the steps run out, the best so far, which a proof may yet refuse.
    pub fn cheapest(&self) -> Vec<Operation> {
        let (mut records, mut purchase) = (vec![Record::default(); self.machines.len()], vec![0; self.machines.len()]);
        // Most choices are wrong in one of the first courses, so only the last choice is put through all of them.
        let effort = Effort { courses: self.trial.effort.courses.min(COURSES_FOR_A_CHOICE), ..self.trial.effort };
        let choosing = Self { trial: Trial { effort, ..self.trial }, ..*self };
        if let Some(left) = choosing.buy(&mut purchase, &mut records) {
            Self { steps: self.steps_to_save, ..choosing }.save(&mut purchase, &records, left);
            let chosen = purchase.clone();
            if let Some(left) = self.buy(&mut purchase, &mut records).filter(|_| purchase != chosen) {
                Self { steps: self.steps_to_save, ..*self }.give_back(&mut purchase, left);
            }
        }
        self.additions(&purchase).collect()
    }

    /// Looks for fewer nodes, cheaper ones and better spread ones that leave no more than `left` pods.
    fn save(&self, purchase: &mut Purchase, records: &[Record], left: usize) {
        self.give_back(purchase, left);
        while let Some(better) = self.trade(purchase, records, left) {
            *purchase = better;
            self.give_back(purchase, left);
        }
        let spread = self.spread_over_zones(purchase, records);
        if spread != *purchase && self.suffices(&spread, left) {
            *purchase = spread;
            self.give_back(purchase, left);
        }
    }

    /// Adds to the purchase. Returns the most pods that any course then leaves, unless the search was cut short.
    fn buy(&self, purchase: &mut Purchase, records: &mut [Record]) -> Option<usize> {
        let mut last: Option<(usize, Option<(usize, usize)>)> = None;
        loop {
            let Ok(Shortfall { left, next, progress }) = self.shortfall(purchase, records) else {
                if self.steps.are_spent() && purchase.iter().all(|count| *count == 0) {
                    self.estimate(purchase, records);
                }
                return None;
            };
            let room = MAX_NEW_NODES.saturating_sub(purchase.iter().sum());
            let Some(offer) = next else { return Some(left) };
            if room == 0 {
                return None;
            }
            if let Some((machine, before)) = last.replace((offer.machine, progress)) {
                let is_fruitless = progress.is_some() && progress == before;
                records[machine].fruitless = if is_fruitless { records[machine].fruitless + 1 } else { 0 };
            }
            let count = how_many(&offer, purchase[offer.machine], &mut records[offer.machine]);
            purchase[offer.machine] += count.min(room);
        }
    }

    /// Stops at the first course in which a new node would help.
    fn shortfall(&self, purchase: &Purchase, records: &mut [Record]) -> Result<Shortfall, Impossible> {
        let mut shortfall = Shortfall::default();
        self.trial.run(&self.operations(purchase), self.steps, |ending| {
            shortfall.left = shortfall.left.max(self.left_in(&ending));
            let for_waiting =
                |fork: &Fork| Some((self.best_offer(fork, self.waiting_in(fork), records)?, placed_in(fork)));
            if let Some((offer, placed)) = ending.fork.and_side_forks().find_map(for_waiting) {
                (shortfall.next, shortfall.progress) = (Some(offer), Some((ending.course, placed)));
                return ControlFlow::Break(());
            }
            let unsure = ending.unsure.iter();
            let unsure = unsure.map(|it| Lacking { pod: &it.pod, pods: it.pods, is_wanted: true, unsure: Some(it) });
            shortfall.next = self.best_offer(&ending.fork, unsure.collect(), records);
            if shortfall.next.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(shortfall)
    }

    /// With no trial to go by, the sizes alone still give a number.
    fn estimate(&self, purchase: &mut Purchase, records: &mut [Record]) {
        let Some(start) = self.trial.scenarios.first().map(|scenario| &scenario.start) else { return };
        if let Some(offer) = self.best_offer(start, self.waiting_in(start), records) {
            purchase[offer.machine] = offer.for_all;
        }
    }

    /// The machine that places the most of the wanted pods for its price.
    fn best_offer(&self, fork: &Fork, mut lacking: Vec<Lacking<'_>>, records: &mut [Record]) -> Option<Offer> {
        let least_priority = lacking.iter().filter(|it| it.is_wanted).map(|it| it.pod.spec.priority()).min()?;
        lacking.retain(|it| it.pod.spec.priority() >= least_priority);
        lacking.sort_by_key(|it| !it.is_wanted);
        let templates = self.machines.iter().map(Machine::template).collect_vec();
        self.steps.spend(STEPS_FOR_A_TEMPLATE * templates.len());

        let mut demands: Vec<Vec<Demand>> = templates.iter().map(|_| Vec::new()).collect();
        for each in lacking.iter().take(PODS_TO_BUY_FOR) {
            let domains = if each.unsure.is_some() { 1 } else { domains_to_spread_over(fork, each.pod) };
            for machine in self.machines_for(fork, each, &templates, records) {
                let requests = requests_of(&each.pod.spec);
                demands[machine].push(Demand { requests, pods: each.pods, is_wanted: each.is_wanted, domains });
            }
        }

        let mut offers = Vec::new();
        for (machine, demands) in demands.iter().enumerate().filter(|(_, all)| all.iter().any(|it| it.is_wanted)) {
            records[machine].is_useful = true;
            let wanted = demands.iter().filter(|demand| demand.is_wanted);
            let value: f64 = wanted.clone().map(|it| (price_of(&it.requests) as f64 + 1.0) * it.pods as f64).sum();
            let for_wanted = nodes_filled(&templates[machine], wanted);
            let for_all = nodes_filled(&templates[machine], demands.iter());
            let price = for_wanted.ceil() * self.machines[machine].price() as f64;
            let offer = Offer { machine, for_wanted: (for_wanted as usize).max(1), for_all: (for_all as usize).max(1) };
            offers.push((offer, price / value));
        }
        offers.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map(|(offer, _)| offer)
    }

    /// A larger node is bought only for a pod that no plain copy could take.
    fn machines_for(
        &self,
        fork: &Fork,
        lacking: &Lacking<'_>,
        templates: &[NodeInfo],
        records: &[Record],
    ) -> Vec<usize> {
        let filters = Filters::pre_filter(&fork.cluster, lacking.pod);
        self.steps.spend(filters.cost_to_prepare() + templates.len() * filters.cost() * 4);
        let takes =
            |node: &NodeInfo| lacking.unsure.map_or_else(|| filters.fits(node), |it| it.would_take(&filters, node));
        let mut fitting = templates.iter().positions(takes).collect_vec();
        fitting.retain(|machine| records[*machine].fruitless < MAX_FRUITLESS_PURCHASES);
        if fitting.iter().any(|machine| !self.is_larger(*machine)) {
            fitting.retain(|machine| !self.is_larger(*machine));
        }
        fitting
    }

    /// One entry for each set of waiting pods that the filters cannot tell apart.
    fn waiting_in<'f>(&self, fork: &'f Fork) -> Vec<Lacking<'f>> {
        let (waiting, mut groups) = (&fork.cluster.waiting, BTreeMap::new());
        self.steps.spend(4 * waiting.len());
        for (class, _) in waiting.groups() {
            for pod in waiting.alike(class).filter(|pod| fork.is_tried(pod) && !pod.is_daemon()) {
                let is_wanted = (self.trial.is_wanted)(fork, pod);
                let first = Lacking { pod, pods: 0, is_wanted, unsure: None };
                groups.entry((class, claims_of(pod), is_wanted)).or_insert(first).pods += 1;
            }
        }
        groups.into_values().collect()
    }

    /// The wanted pods that wait or may, and those behind them: for a drain to go on, or for their turn to be made.
    fn left_in(&self, ending: &Ending) -> usize {
        let mut left = ending.unsure_pods(|_| true) + ending.fork.blocked_evictions().len();
        for fork in ending.fork.and_side_forks() {
            self.steps.spend(4 * fork.cluster.waiting.len());
            let is_wanted = |pod: &Pod| (self.trial.is_wanted)(fork, pod);
            left += fork.cluster.waiting.values().filter(|pod| is_wanted(pod)).count();
            for progress in fork.moved_workloads().filter_map(|owner| fork.progress(owner)) {
                if progress.next.as_deref().is_some_and(is_wanted) {
                    left += progress.wanted.saturating_sub(progress.updated);
                }
            }
        }
        left
    }

    fn suffices(&self, purchase: &Purchase, left: usize) -> bool {
        let mut is_enough = true;
        let outcome = self.trial.run(&self.operations(purchase), self.steps, |ending| {
            is_enough = self.left_in(&ending) <= left;
            if is_enough { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        is_enough && outcome.is_ok()
    }

    /// The costliest machines first, each down to the fewest that do.
    fn give_back(&self, purchase: &mut Purchase, left: usize) {
        let bought = (0..purchase.len()).filter(|machine| purchase[*machine] > 0);
        for machine in bought.sorted_by_key(|machine| -self.machines[*machine].price()) {
            let (mut stride, mut has_failed) = ((purchase[machine] / 50).max(1), false);
            while stride > 0 && purchase[machine] > 0 && !self.steps.are_spent() {
                stride = stride.min(purchase[machine]);
                let mut fewer = purchase.clone();
                fewer[machine] -= stride;
                let is_enough = self.suffices(&fewer, left);
                if is_enough {
                    *purchase = fewer;
                }
                has_failed |= !is_enough;
                stride = match (has_failed, is_enough) {
                    (false, _) => 2 * stride,
                    (true, true) => stride.div_ceil(2),
                    (true, false) => stride / 2,
                };
            }
        }
    }

    /// A purchase that has some other machine in place of up to three nodes or all of one kind, and costs less.
    fn trade(&self, purchase: &Purchase, records: &[Record], left: usize) -> Option<Purchase> {
        let nodes = purchase.iter().enumerate().flat_map(|(machine, count)| std::iter::repeat_n(machine, *count));
        let nodes = Some(nodes.collect_vec()).filter(|nodes| nodes.len() <= NODES_TO_TRADE)?;
        let few = (1..=3).flat_map(|count| nodes.iter().copied().combinations(count));
        let whole_kinds = nodes.chunk_by(|a, b| a == b).map(<[_]>::to_vec);

        let mut trades = Vec::new();
        for returned in few.chain(whole_kinds).chain([nodes.clone()]).unique() {
            let returns_larger = returned.iter().any(|machine| self.is_larger(*machine));
            for machine in records.iter().positions(|record| record.is_useful) {
                if returns_larger || !self.is_larger(machine) {
                    trades.extend(self.traded(purchase, &returned, machine));
                }
            }
        }
        trades.into_iter().unique().take_while(|_| !self.steps.are_spent()).find(|traded| self.suffices(traded, left))
    }

    /// With as many of `machine` as cost less than the `returned` nodes. At one price, fewer nodes are better.
    fn traded(&self, purchase: &Purchase, returned: &[usize], machine: usize) -> Option<Purchase> {
        let refund: i64 = returned.iter().map(|each| self.machines[*each].price()).fold(0, i64::saturating_add);
        let price = self.machines[machine].price();
        let count = if refund / price < returned.len() as i64 { refund / price } else { (refund - 1) / price };
        let mut traded = purchase.clone();
        returned.iter().for_each(|each| traded[*each] -= 1);
        traded[machine] += (count as usize).min(2 * NODES_TO_TRADE);
        traded.iter().zip(purchase).any(|(new, old)| new > old).then_some(traded)
    }

    /// The same nodes, with those of each machine type shared evenly among the zones in which they are of use.
    fn spread_over_zones(&self, purchase: &Purchase, records: &[Record]) -> Purchase {
        let useful = (0..purchase.len()).filter(|machine| records[*machine].is_useful && !self.is_larger(*machine));
        let by_type = useful.into_group_map_by(|machine| self.machines[*machine].like.machine_type);
        let mut spread = purchase.clone();
        for mut machines in by_type.into_values() {
            machines.sort_by_key(|machine| std::cmp::Reverse(purchase[*machine]));
            let zones = machines.into_iter().unique_by(|machine| self.machines[*machine].like.zone()).collect_vec();
            let total: usize = zones.iter().map(|machine| purchase[*machine]).sum();
            for (turn, machine) in zones.iter().enumerate() {
                spread[*machine] = total / zones.len() + usize::from(turn < total % zones.len());
            }
        }
        spread
    }

    fn is_larger(&self, machine: usize) -> bool {
        !self.machines[machine].sizes.is_empty()
    }

    /// Those of one machine type stand together, so that they are told together.
    fn additions(&self, purchase: &Purchase) -> impl Iterator<Item = Operation> {
        let bought = self.machines.iter().zip(purchase).filter(|(_, count)| **count > 0);
        let first_of_type =
            |machine: &Machine| self.machines.iter().position(|it| it.like.node_type == machine.like.node_type);
        bought.sorted_by_key(|(machine, _)| first_of_type(machine)).map(|(machine, count)| machine.added(*count))
    }

    fn operations(&self, purchase: &Purchase) -> Vec<Operation> {
        self.before.iter().cloned().chain(self.additions(purchase)).chain(self.after.iter().cloned()).collect()
    }
}

/// How many nodes to buy next, of a machine of which there are `bought`.
fn how_many(offer: &Offer, bought: usize, record: &mut Record) -> usize {
    // Other pods may well leave enough of the first few nodes, so the count grows towards theirs by steps.
    let step = offer.for_wanted.max(3 * bought);
    if offer.for_all > 2 * step.max(FEW_NODES) {
        return step;
    }
    // Where a node takes fewer pods than its size promises, doubling finds the count in few trials.
    record.times_bought += 1;
    offer.for_all << record.times_bought.saturating_sub(2).min(12)
}

fn placed_in(fork: &Fork) -> usize {
    fork.history.placed.values().sum()
}

fn domains_to_spread_over(fork: &Fork, pod: &Pod) -> usize {
    let rules = pod.spec.topology_spread_constraints.iter();
    let rules = rules.filter(|rule| rule.is_required() && rule.topology_key != HOSTNAME_LABEL);
    rules.map(|rule| fork.cluster.nodes.domains(&rule.topology_key).values.len()).fold(1, usize::max)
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
