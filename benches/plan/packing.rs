//! Whether pods fit a set of empty nodes, by a model that shares no code with podfit's.

/// Millicores and mebibytes.
pub type Size = [i64; 2];

const ORDERS: u64 = 400;

#[derive(Clone, Copy)]
pub struct Pod {
    pub workload: usize,
    pub requests: Size,
    pub pool: Option<usize>,
    pub repels_siblings: bool,
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pool: usize,
    allocatable: Size,
    free: Size,
    /// One bit for each workload with a pod here.
    workloads: u32,
}

impl Node {
    pub fn empty(pool: usize, allocatable: Size) -> Self {
        Self { pool, allocatable, free: allocatable, workloads: 0 }
    }

    fn with(&self, pod: &Pod) -> Option<Self> {
        let free = [0, 1].map(|resource| self.free[resource] - pod.requests[resource]);
        let is_repelled = pod.repels_siblings && self.workloads & (1 << pod.workload) != 0;
        let fits = free.iter().all(|left| *left >= 0) && pod.pool.is_none_or(|pool| pool == self.pool) && !is_repelled;
        fits.then_some(Self { free, workloads: self.workloads | 1 << pod.workload, ..*self })
    }

    /// The default profile's LeastAllocated and BalancedAllocation.
    fn score(&self) -> i64 {
        let [cpu, memory] = [0, 1].map(|resource| 100 * self.free[resource] / self.allocatable[resource]);
        i64::midpoint(cpu, memory) + 100 - (cpu - memory).abs() / 2
    }
}

/// Whether any assignment at all places every pod.
pub fn can_be_packed(pods: &[Pod], nodes: &mut [Node]) -> bool {
    let Some((pod, rest)) = pods.split_first() else { return true };
    (0..nodes.len()).any(|position| {
        let Some(filled) = nodes[position].with(pod).filter(|_| !nodes[..position].contains(&nodes[position])) else {
            return false;
        };
        let before = std::mem::replace(&mut nodes[position], filled);
        let packs = can_be_packed(rest, nodes);
        nodes[position] = before;
        packs
    })
}

/// Whether every pod is placed in each of many random orders, with the nodes joining one at a time. In half of them the
/// best-scored node is taken, and in the others any that fits, as a profile of another kind might.
pub fn is_scheduled_in_any_order(pods: &[Pod], nodes: &[Node]) -> bool {
    (0..ORDERS).all(|seed| {
        let (mut random, mut waiting, mut nodes) = (fastrand::Rng::with_seed(seed), pods.to_vec(), nodes.to_vec());
        random.shuffle(&mut nodes);
        // Some nodes may be there before the scheduler tries any pod.
        for joined in random.usize(..=nodes.len())..=nodes.len() {
            random.shuffle(&mut waiting);
            waiting.retain(|pod| {
                let open = nodes[..joined].iter().enumerate();
                let choices = open.filter_map(|(position, node)| Some((position, node.with(pod)?)));
                let chosen =
                    choices.max_by_key(|(_, node)| (if seed % 2 == 0 { node.score() } else { 0 }, random.u32(..)));
                chosen.map(|(position, node)| nodes[position] = node).is_none()
            });
        }
        waiting.is_empty()
    })
}
