//! How many steps one search may take. With all of them it ends within about half a second.
//!
//! Each kind of waiting pod has a search of its own, in which all the others compete. So that the total does not grow
//! with the square of their number, many kinds share the steps of a few.

use crate::{cluster::Cluster, scheduler::Steps};

const STEPS_FOR_NODES: usize = 3_000_000;
const STEPS_FOR_THE_REST: usize = 2_000_000;
/// Adding nodes is the remedy that nearly always exists, so it is the last to go short.
const KINDS_WITH_ALL_FOR_NODES: usize = 32;
const KINDS_WITH_ALL_FOR_THE_REST: usize = 8;
const LEAST_SHARE: usize = 30;

pub struct Allowance {
    kinds: usize,
}

impl Allowance {
    pub fn of(cluster: &Cluster) -> Self {
        Self { kinds: cluster.waiting.kinds() }
    }

    /// For finding enough nodes, and as many again for proving them.
    pub fn for_nodes(&self) -> Steps {
        self.share(STEPS_FOR_NODES, KINDS_WITH_ALL_FOR_NODES)
    }

    pub fn for_the_rest(&self) -> Steps {
        self.share(STEPS_FOR_THE_REST, KINDS_WITH_ALL_FOR_THE_REST)
    }

    fn share(&self, steps: usize, kinds_with_all: usize) -> Steps {
        Steps::new(steps * kinds_with_all / self.kinds.clamp(kinds_with_all, kinds_with_all * LEAST_SHARE))
    }
}
