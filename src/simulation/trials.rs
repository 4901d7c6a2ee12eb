//! One starting point in every order.

use super::{Failure, Fork, Operation, order::Order};
use crate::{cluster::Cluster, scheduler::Steps};

#[derive(Clone)]
pub struct Trials(Vec<Fork>);

impl Trials {
    /// The waiting pods that no node may take are found here, and not in every run.
    pub fn new(base: &Cluster, steps: &Steps) -> Self {
        let mut fork = Fork::new(base);
        fork.queue.lines(base, steps);
        Self::from(fork)
    }

    /// Makes a change in each order.
    pub fn change(&mut self, change: impl Fn(&mut Fork)) {
        self.0.iter_mut().for_each(change);
    }

    /// Adds other starting points, from which the same must hold.
    pub fn extend(&mut self, others: Self) {
        self.0.extend(others.0);
    }

    /// The fork in the likeliest order.
    pub fn first(&self) -> &Fork {
        &self.0[0]
    }

    /// The outcome in each order, computed as it is asked for. Orders that cannot differ from the first of their
    /// starting point are left out.
    pub fn run<'a>(
        &'a self,
        operations: &'a [Operation],
        steps: &'a Steps,
    ) -> impl Iterator<Item = Result<Fork, Failure>> + 'a {
        let (mut is_contested, mut has_recreated) = (false, false);
        self.0.iter().filter_map(move |start| {
            let is_first = start.order == Order::default();
            if is_first {
                (is_contested, has_recreated) = (false, false);
            }
            let may_differ = is_first || has_recreated || (is_contested && !start.order.is_recreated_first);
            may_differ.then(|| {
                let mut fork = start.clone();
                let outcome = fork.run(operations, steps);
                is_contested |= fork.history.is_contested;
                has_recreated |= fork.depends_on_new_pods(operations.len());
                outcome.map(|()| fork)
            })
        })
    }
}

impl From<Fork> for Trials {
    fn from(fork: Fork) -> Self {
        Self(Order::all().map(|order| fork.clone().in_order(order)).collect())
    }
}
