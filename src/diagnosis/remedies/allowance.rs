//! How many steps one search may take. With all of them it ends within about half a second.
//!
//! Each kind of waiting pod has a search of its own, in which all the others compete. So that the total does not grow
//! with the square of their number, many kinds share the steps of a few.

use crate::{cluster::Cluster, scheduler::Steps};

const STEPS_FOR_NODES: usize = 3_000_000;
const STEPS_FOR_THE_REST: usize = 2_000_000;
const KINDS_WITH_ALL_STEPS: usize = 8;
/// Past this many, a share would not even pay for listing the others.
const MOST_KINDS_TO_COMPETE: usize = 200;

pub struct Allowance {
    kinds: usize,
}

impl Allowance {
    pub fn of(cluster: &Cluster) -> Self {
        Self { kinds: cluster.waiting.kinds() }
    }

    /// Otherwise the workload is simulated alone, which proves nothing.
    pub fn lets_others_compete(&self) -> bool {
        self.kinds <= MOST_KINDS_TO_COMPETE
    }

    pub fn is_shared(&self) -> bool {
        self.kinds > KINDS_WITH_ALL_STEPS
    }

    /// For finding enough nodes, and as many again for proving them: it is the remedy that nearly always exists.
    pub fn for_nodes(&self) -> Steps {
        self.share(STEPS_FOR_NODES, KINDS_WITH_ALL_STEPS)
    }

    /// For finding fewer nodes, and as many again for all other remedies.
    pub fn for_the_rest(&self) -> Steps {
        self.share(STEPS_FOR_THE_REST, KINDS_WITH_ALL_STEPS / 2)
    }

    fn share(&self, steps: usize, kinds_with_all: usize) -> Steps {
        Steps::new(steps * kinds_with_all / self.kinds.clamp(kinds_with_all, MOST_KINDS_TO_COMPETE))
    }
}
