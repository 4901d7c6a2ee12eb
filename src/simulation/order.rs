//! The orders in which waiting pods may reach the scheduler.

use std::{cmp::Reverse, sync::Arc};

use itertools::iproduct;
use jiff::Timestamp;

use super::prices::price_of;
use crate::{
    cluster::{EquivalenceClass, requests_of},
    k8s::Pod,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    arrival: Arrival,
    /// Whether the pods that controllers make in the simulation come before those that were waiting.
    pub is_recreated_first: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Arrival {
    #[default]
    OldestFirst,
    NewestFirst,
    /// Like pods together and the smallest first, which leaves the least room for large ones.
    BySignature,
    Interleaved,
}

/// Like pods that wait together, oldest first.
pub type Line = (EquivalenceClass, Vec<Arc<Pod>>);

impl Order {
    /// The first is the likeliest, and serves for forecasts.
    pub fn all() -> impl Iterator<Item = Self> {
        let arrivals = [Arrival::OldestFirst, Arrival::NewestFirst, Arrival::BySignature, Arrival::Interleaved];
        iproduct!([false, true], arrivals).map(|(is_recreated_first, arrival)| Self { arrival, is_recreated_first })
    }

    /// Where the real choice is left to chance, half of the orders take the last option and not the first.
    pub fn takes_last(self) -> bool {
        matches!(self.arrival, Arrival::NewestFirst | Arrival::Interleaved)
    }

    /// Whether a pod with a free choice takes the emptiest node, which a larger pod may have needed.
    pub fn takes_emptiest(self) -> bool {
        self.arrival == Arrival::BySignature
    }

    /// Priority comes first in every order, as in the scheduler's queue. A new node gets its DaemonSets' pods before
    /// it opens, but one that waits already has no head start.
    pub fn merge(self, lines: Vec<Line>, made_as: impl Fn(&Pod) -> usize) -> Vec<(EquivalenceClass, Arc<Pod>)> {
        let mut merged = Vec::new();
        for (class, pods) in lines {
            let size = pods.first().map_or(0, |pod| price_of(&requests_of(&pod.spec)));
            for (place, pod) in pods.into_iter().enumerate() {
                let created = pod.metadata.creation_timestamp.unwrap_or(Timestamp::MAX).as_second();
                let age = (created, made_as(&pod) as i64);
                let arrival = match self.arrival {
                    Arrival::OldestFirst => age,
                    Arrival::NewestFirst => (-age.0, -age.1),
                    Arrival::BySignature => (size, 0),
                    Arrival::Interleaved => (place as i64, -size),
                };
                let is_behind = pod.is_hypothetical() != self.is_recreated_first;
                let is_new_daemon = pod.is_daemon() && pod.is_hypothetical();
                merged.push(((Reverse(pod.spec.priority()), is_behind, !is_new_daemon, arrival), class, pod));
            }
        }
        merged.sort_by_key(|(turn, ..)| *turn);
        if self.takes_last() {
            // Creation times are whole seconds, so many pods tie.
            merged.chunk_by_mut(|a, b| a.0 == b.0).for_each(<[_]>::reverse);
        }
        merged.into_iter().map(|(_, class, pod)| (class, pod)).collect()
    }
}
