//! Whether other pods can leave one pod with no node, in any order and on any nodes that fit them.
//!
//! The pod is left out only if each of its nodes is too full for it, so the order does not matter: the question is
//! whether its rivals suffice to fill them all. That is bin covering. A bound answers "no" for most large cases, and a
//! whole search answers the small ones.

use std::collections::BTreeMap;

use foldhash::HashSet;

use crate::{limits, scheduler::Steps};

/// The shares of the bound are sums of fractions.
const ROUNDING: f64 = 1e-9;

/// All amounts are lists with one entry for each resource.
#[derive(Clone, Debug)]
pub struct Contest {
    pub requests: Vec<i64>,
    pub rivals: Vec<Rival>,
    /// The pod fits on each.
    pub hosts: Vec<Host>,
}

/// Like pods.
#[derive(Clone, Debug)]
pub struct Rival {
    /// The most that one takes, and the least that it needs. They differ where several shapes are counted as one.
    pub requests: Vec<i64>,
    pub least: Vec<i64>,
    pub pods: usize,
    /// One of them keeps the pod off its node, by a host port or by anti-affinity.
    pub excludes: bool,
    /// They keep each other off a node.
    pub is_one_per_node: bool,
}

/// Like nodes.
#[derive(Clone, Debug)]
pub struct Host {
    pub free: Vec<i64>,
    pub nodes: usize,
    /// For each rival, whether it may go here.
    pub takes: Vec<bool>,
}

/// How many of each rival.
type Counts = Vec<usize>;

impl Rival {
    pub fn new(requests: Vec<i64>, pods: usize, excludes: bool) -> Self {
        Self { least: requests.clone(), requests, pods, excludes, is_one_per_node: false }
    }
}

impl Contest {
    /// Counts equal rivals as one. If many are left, so it does those of about one size: the merged rival fits wherever
    /// any of them does and takes as much as any, which can only add ways to lose. The first rival stays as it is.
    pub fn with_few_shapes(self) -> Self {
        let takes = |rival: usize| Vec::from_iter(self.hosts.iter().map(|host| host.takes[rival]));
        let mut equals = BTreeMap::<_, Vec<usize>>::new();
        for (index, rival) in self.rivals.iter().enumerate().skip(1) {
            let own = rival.is_one_per_node.then_some(index);
            equals.entry((rival.excludes, &rival.requests, takes(index), own)).or_default().push(index);
        }
        let mut groups = Vec::from_iter(equals.into_values());
        if groups.len() > limits::SHAPES_IN_A_WHOLE_SEARCH {
            groups = self.by_size(groups);
        }
        groups.insert(0, vec![0]);

        let host = |host: &Host| {
            let takes = groups.iter().map(|group| group.iter().any(|rival| host.takes[*rival])).collect();
            Host { takes, ..host.clone() }
        };
        let rivals = groups.iter().map(|group| self.merged(group)).collect();
        Self { requests: self.requests.clone(), rivals, hosts: self.hosts.iter().map(host).collect() }
    }

    fn by_size(&self, groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
        let size = |rival: usize| self.hosts.iter().map(|host| self.share(rival, host)).sum::<f64>();
        let sort = |rival: usize| (self.rivals[rival].excludes, self.fills_a_node_alone(rival));
        let mut sized = Vec::from_iter(groups.into_iter().map(|group| (sort(group[0]), size(group[0]), group)));
        sized.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let each = sized.len().div_ceil(limits::SHAPES_AFTER_MERGING);
        let chunks = sized.chunk_by(|a, b| a.0 == b.0).flat_map(|alike| alike.chunks(each));
        chunks.map(|chunk| chunk.iter().flat_map(|(.., group)| group).copied().collect()).collect()
    }

    fn merged(&self, group: &[usize]) -> Rival {
        let mut merged = self.rivals[group[0]].clone();
        for other in group[1..].iter().map(|rival| &self.rivals[*rival]) {
            merged.requests.iter_mut().zip(&other.requests).for_each(|(most, own)| *most = (*most).max(*own));
            merged.least.iter_mut().zip(&other.least).for_each(|(least, own)| *least = (*least).min(*own));
            (merged.pods, merged.is_one_per_node) = (merged.pods + other.pods, false);
        }
        merged
    }

    /// `true` also where the search for a way was cut short.
    pub fn may_be_lost(&self, steps: &Steps) -> bool {
        let (pods, nodes) =
            (self.rivals.iter().map(|it| it.pods).sum::<usize>(), self.hosts.iter().map(|it| it.nodes).sum());
        if pods < nodes || self.is_ruled_out_by_bound(steps) || self.lacks_large_rivals(steps) {
            return false;
        }
        if nodes > limits::NODES_IN_A_WHOLE_SEARCH {
            return true;
        }
        let own_steps = Steps::new(limits::WHOLE_SEARCH_STEPS);
        let mut search = Search::new(self, &own_steps);
        let is_lost = search.fills_nodes_from(0, &self.all_rivals());
        steps.spend((limits::WHOLE_SEARCH_STEPS - own_steps.left()) / 4);
        is_lost || own_steps.are_spent()
    }

    /// Gives each node a worth, and each rival the most worth that it can take from a node. If all rivals together have
    /// less than the nodes, one node stays open. That holds for any worths, so a few are tried.
    fn is_ruled_out_by_bound(&self, steps: &Steps) -> bool {
        let all = Vec::from_iter(0..self.hosts.len());
        let several = Vec::from_iter(all.iter().copied().filter(|host| self.hosts[*host].nodes > 1));
        let each_alone = several.iter().filter(|_| several.len() > 1).map(|host| vec![*host]);
        let subsets = [all.clone(), several.clone()].into_iter().chain(each_alone);
        for hosts in subsets.filter(|hosts| !hosts.is_empty()) {
            let by_resource = (0..self.requests.len()).filter(|resource| self.requests[*resource] > 0).map(Some);
            for resource in [None].into_iter().chain(by_resource) {
                steps.spend(1 + hosts.len() * self.rivals.len() / 8);
                let worth = |host: &Host| resource.map_or(1.0, |resource| self.gap(host, resource));
                let weights = self.weights(&hosts, &worth);
                let needed: f64 = hosts
                    .iter()
                    .map(|host| &self.hosts[*host])
                    .map(|host| host.nodes as f64 * self.lightest_fill(host, &weights, steps).unwrap_or(worth(host)))
                    .sum();
                if total(&weights, &self.all_rivals()) < needed * (1.0 - ROUNDING) {
                    return true;
                }
            }
        }
        false
    }

    /// Whether there are more nodes that the small rivals cannot fill by themselves than there are large rivals. The
    /// bound misses that where the small ones run out of another resource first.
    fn lacks_large_rivals(&self, steps: &Steps) -> bool {
        let weights = Vec::from_iter((0..self.rivals.len()).map(|rival| f64::from(self.fills_a_node_alone(rival))));
        let needed = |host: &Host| host.nodes as f64 * self.lightest_fill(host, &weights, steps).unwrap_or(0.0);
        total(&weights, &self.all_rivals()) < self.hosts.iter().map(needed).sum()
    }

    /// Only hosts of several like nodes count. A lone node is often nearly full, and would make every rival a large one.
    fn fills_a_node_alone(&self, rival: usize) -> bool {
        self.hosts.iter().any(|host| host.nodes > 1 && self.share(rival, host) >= 1.0)
    }

    /// For each rival: the most that one of its pods takes of any of these hosts' worth.
    fn weights(&self, hosts: &[usize], worth: &dyn Fn(&Host) -> f64) -> Vec<f64> {
        let weight = |rival: usize| {
            let taken = hosts.iter().map(|host| &self.hosts[*host]).map(|host| worth(host) * self.share(rival, host));
            taken.fold(0.0, f64::max)
        };
        (0..self.rivals.len()).map(weight).collect()
    }

    /// How far one pod of the rival brings a node towards being too full.
    fn share(&self, index: usize, host: &Host) -> f64 {
        let rival = &self.rivals[index];
        if !host.takes[index] {
            return 0.0;
        }
        let requested = (0..self.requests.len()).filter(|resource| self.requests[*resource] > 0);
        let shares = requested.map(|resource| rival.requests[resource] as f64 / self.gap(host, resource));
        if rival.excludes { 1.0 } else { shares.fold(0.0, f64::max).min(1.0) }
    }

    /// How much of the resource others must take before the pod no longer fits.
    fn gap(&self, host: &Host, resource: usize) -> f64 {
        host.free[resource].saturating_sub(self.requests[resource]).max(0) as f64 + 1.0
    }

    /// Pods come whole, so it mostly takes more than a node's worth to fill it. `None` if that is too costly to tell.
    fn lightest_fill(&self, host: &Host, weights: &[f64], steps: &Steps) -> Option<f64> {
        if host.nodes == 1 {
            return None;
        }
        let own_steps = Steps::new(limits::FILL_STEPS);
        let fills = self.fills(host, &self.all_rivals(), &own_steps);
        steps.spend((limits::FILL_STEPS - own_steps.left()) / 4);
        let lightest = fills.iter().map(|fill| total(weights, fill)).fold(f64::INFINITY, f64::min);
        (!own_steps.are_spent()).then_some(lightest)
    }

    /// The ways to make one node too full with some of the rivals that are `left`.
    fn fills(&self, host: &Host, left: &Counts, steps: &Steps) -> Vec<Counts> {
        let mut fills = Vec::new();
        // What is left of the node if its rivals take the least that they may, and the most.
        let mut partial = vec![(0, host.free.clone(), host.free.clone(), vec![0; left.len()])];
        while let Some((first, most_free, least_free, taken)) =
            partial.pop().filter(|_| steps.spend(1 + left.len() / 8))
        {
            for (index, rival) in self.rivals.iter().enumerate().skip(first) {
                let most = if rival.is_one_per_node { left[index].min(1) } else { left[index] };
                if !host.takes[index] || taken[index] >= most || !fits(&rival.least, &most_free) {
                    continue;
                }
                let (least_free, mut taken) = (less(&least_free, &rival.requests), taken.clone());
                taken[index] += 1;
                if rival.excludes || !fits(&self.requests, &least_free) {
                    fills.push(taken);
                } else {
                    partial.push((index, less(&most_free, &rival.least), least_free, taken));
                }
            }
        }
        fills
    }

    fn all_rivals(&self) -> Counts {
        self.rivals.iter().map(|rival| rival.pods).collect()
    }

    /// Each node's host.
    fn nodes(&self) -> impl Iterator<Item = &Host> {
        self.hosts.iter().flat_map(|host| std::iter::repeat_n(host, host.nodes))
    }
}

/// Fills one node after another, in every way.
struct Search<'a> {
    contest: &'a Contest,
    /// The hardest to fill first, which ends a hopeless search soonest.
    nodes: Vec<&'a Host>,
    weights: Vec<f64>,
    seen: HashSet<(usize, Counts)>,
    steps: &'a Steps,
}

impl<'a> Search<'a> {
    fn new(contest: &'a Contest, steps: &'a Steps) -> Self {
        let pressure = |host: &Host| {
            let shares =
                contest.rivals.iter().enumerate().map(|(at, rival)| rival.pods as f64 * contest.share(at, host));
            shares.sum::<f64>()
        };
        let mut nodes = Vec::from_iter(contest.nodes());
        nodes.sort_by(|a, b| pressure(a).total_cmp(&pressure(b)));
        let weights = contest.weights(&Vec::from_iter(0..contest.hosts.len()), &|_| 1.0);
        Self { contest, nodes, weights, seen: HashSet::default(), steps }
    }

    fn fills_nodes_from(&mut self, first: usize, left: &Counts) -> bool {
        let Some(host) = self.nodes.get(first) else { return true };
        let are_too_few = total(&self.weights, left) < (self.nodes.len() - first) as f64 * (1.0 - ROUNDING);
        if are_too_few || !self.seen.insert((first, left.clone())) {
            return false;
        }
        let mut fills = self.contest.fills(host, left, self.steps);
        fills.sort_by(|a, b| total(&self.weights, a).total_cmp(&total(&self.weights, b)));
        fills.iter().any(|fill| {
            let rest = left.iter().zip(fill).map(|(left, taken)| left - taken).collect();
            self.steps.spend(1) && self.fills_nodes_from(first + 1, &rest)
        })
    }
}

fn fits(requests: &[i64], free: &[i64]) -> bool {
    requests.iter().zip(free).all(|(request, free)| *request == 0 || request <= free)
}

fn less(free: &[i64], requests: &[i64]) -> Vec<i64> {
    free.iter().zip(requests).map(|(free, request)| free.saturating_sub(*request)).collect()
}

fn total(weights: &[f64], counts: &Counts) -> f64 {
    weights.iter().zip(counts).map(|(weight, count)| weight * *count as f64).sum()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn drawn(dice: &mut Rng) -> Contest {
        let amounts = |dice: &mut Rng, least: i64, most: i64| vec![dice.i64(least..=most), dice.i64(least..=most)];
        let rivals = Vec::from_iter((0..dice.usize(1..=3)).map(|_| {
            let rival = Rival::new(amounts(dice, 0, 6), dice.usize(1..=3), dice.u8(..10) == 0);
            Rival { is_one_per_node: dice.u8(..6) == 0, ..rival }
        }));
        let hosts = (0..dice.usize(1..=2)).map(|_| Host {
            free: amounts(dice, 4, 10),
            nodes: dice.usize(1..=2),
            takes: rivals.iter().map(|_| dice.u8(..5) > 0).collect(),
        });
        Contest { hosts: hosts.collect(), requests: amounts(dice, 1, 4), rivals }
    }

    /// Tries every pod on every node, and on none.
    fn is_lost_somehow(contest: &Contest, pods: &[usize], placed: &mut Vec<Vec<usize>>) -> bool {
        let free = |node: usize, placed: &[Vec<usize>]| {
            let taken = |at: usize| placed[node].iter().map(|rival| contest.rivals[*rival].requests[at]).sum::<i64>();
            [0, 1].map(|at| contest.nodes().nth(node).unwrap().free[at] - taken(at))
        };
        let Some((next, rest)) = pods.split_first() else {
            let is_excluded = |node: usize| placed[node].iter().any(|rival| contest.rivals[*rival].excludes);
            return (0..placed.len()).all(|node| is_excluded(node) || !fits(&contest.requests, &free(node, placed)));
        };
        let rival = &contest.rivals[*next];
        is_lost_somehow(contest, rest, placed)
            || contest.nodes().enumerate().any(|(node, host)| {
                let is_repelled = rival.is_one_per_node && placed[node].contains(next);
                if !host.takes[*next] || is_repelled || !fits(&rival.requests, &free(node, placed)) {
                    return false;
                }
                placed[node].push(*next);
                let is_lost = is_lost_somehow(contest, rest, placed);
                placed[node].pop();
                is_lost
            })
    }

    #[test]
    fn the_answer_is_that_of_trying_every_placement() {
        let (mut dice, mut lost) = (Rng::with_seed(7), 0);
        for _ in 0..400 {
            let contest = drawn(&mut dice);
            let pods = Vec::from_iter(contest.rivals.iter().enumerate().flat_map(|(at, rival)| vec![at; rival.pods]));
            let expected = is_lost_somehow(&contest, &pods, &mut vec![Vec::new(); contest.nodes().count()]);
            assert_eq!(contest.clone().with_few_shapes().may_be_lost(&Steps::new(usize::MAX)), expected, "{contest:?}");
            lost += usize::from(expected);
        }
        assert!((100..300).contains(&lost), "{lost} of 400 are lost, so one answer is hardly tested");
    }

    #[test]
    fn merging_shapes_never_hides_a_way_to_lose() {
        let (mut dice, mut proved) = (Rng::with_seed(11), 0);
        for _ in 0..50 {
            let rivals = Vec::from_iter((0..60).map(|_| Rival::new(vec![dice.i64(20..=70)], 1, false)));
            let (free, request) = (100, dice.i64(10..=60));
            let host = Host { free: vec![free], nodes: dice.usize(20..=62), takes: vec![true; 60] };
            // The largest rivals, one or two to a node, are one way to fill the nodes.
            let mut sizes = Vec::from_iter(rivals.iter().map(|rival| rival.requests[0]));
            sizes.sort_unstable();
            let is_filled = |sizes: &mut Vec<i64>| {
                let Some(first) = sizes.pop() else { return false };
                let second = sizes.iter().position(|size| (free - request + 1..=free).contains(&(first + size)));
                first > free - request || second.map(|at| sizes.remove(at)).is_some()
            };
            let is_lost = (0..host.nodes).all(|_| is_filled(&mut sizes));
            let merged = Contest { requests: vec![request], rivals, hosts: vec![host] }.with_few_shapes();
            let may_be_lost = merged.may_be_lost(&Steps::new(usize::MAX));
            assert!(may_be_lost || !is_lost, "{merged:?}");
            proved += usize::from(!may_be_lost);
        }
        assert!(proved > 10, "only {proved} of 50 are proved");
    }

    #[test]
    fn many_like_pods_need_no_more_nodes_than_they_fill() {
        let contest = |nodes| Contest {
            requests: vec![1500],
            rivals: vec![Rival::new(vec![1500], 999, false)],
            hosts: vec![Host { free: vec![3000], nodes, takes: vec![true] }],
        };
        let may_be_lost = [499, 500].map(|nodes| contest(nodes).may_be_lost(&Steps::new(usize::MAX)));
        assert_eq!(may_be_lost, [true, false]);
    }

    #[test]
    fn pods_that_only_ever_fit_beside_it_cost_no_node() {
        let like_it = (0..50).map(|size| Rival::new(vec![9000 + size, 1], 2, false));
        let beside_it = (0..50).map(|size| Rival::new(vec![2000 + size, 45], 2, false));
        let rivals = Vec::from_iter(like_it.chain(beside_it));
        let may_be_lost = [100, 101].map(|nodes| {
            let hosts = vec![Host { free: vec![15_800, 64], nodes, takes: vec![true; 100] }];
            let contest = Contest { requests: vec![9000, 1], rivals: rivals.clone(), hosts };
            contest.with_few_shapes().may_be_lost(&Steps::new(usize::MAX))
        });
        assert_eq!(may_be_lost, [true, false]);
    }
}
