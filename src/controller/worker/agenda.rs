//! The workloads that are due some work, now or later. Namespaces take turns.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    ops::Bound::{Excluded, Unbounded},
};

use tokio::time::Instant;

use crate::{cluster::WorkloadId, k8s::Str};

/// Holds each workload once, at the earliest time that was asked for.
#[derive(Default)]
pub struct Agenda {
    times: BTreeMap<WorkloadId, Instant>,
    later: BTreeSet<(Instant, WorkloadId)>,
    due: BTreeMap<Str, VecDeque<WorkloadId>>,
    last_namespace: Str,
}

impl Agenda {
    pub fn add(&mut self, time: Instant, id: WorkloadId) {
        let is_sooner = |known: &Instant| time < *known && self.later.remove(&(*known, id.clone()));
        if self.times.get(&id).is_none_or(is_sooner) {
            self.times.insert(id.clone(), time);
            self.later.insert((time, id));
        }
    }

    pub fn next_at(&self) -> Option<Instant> {
        if self.due.is_empty() { self.later.first().map(|(time, _)| *time) } else { Some(Instant::now()) }
    }

    pub fn take_due(&mut self) -> Option<WorkloadId> {
        let now = Instant::now();
        while self.later.first().is_some_and(|(time, _)| *time <= now) {
            let (_, id) = self.later.pop_first()?;
            self.due.entry(id.namespace().clone()).or_default().push_back(id);
        }
        let after_last = self.due.range::<Str, _>((Excluded(&self.last_namespace), Unbounded));
        self.last_namespace = after_last.chain(&self.due).next()?.0.clone();
        let line = self.due.get_mut(&self.last_namespace)?;
        let id = line.pop_front()?;
        if line.is_empty() {
            self.due.remove(&self.last_namespace);
        }
        self.times.remove(&id);
        Some(id)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        cluster::Owner,
        k8s::{Key, Kind},
    };

    #[test]
    fn namespaces_take_turns_and_the_earliest_time_holds() {
        let job = |namespace: &str, name: &str| {
            WorkloadId::Owned(Owner::of_kind(Kind::Job, Key::new(&namespace.into(), &name.into())))
        };
        let (mut agenda, now) = (Agenda::default(), Instant::now());
        let later = now + Duration::from_hours(1);
        for (time, namespace, name) in
            [(now, "a", "1"), (now, "a", "2"), (later, "a", "1"), (later, "b", "1"), (now, "b", "1"), (later, "c", "1")]
        {
            agenda.add(time, job(namespace, name));
        }
        let served: Vec<_> = std::iter::from_fn(|| agenda.take_due()).collect();
        assert_eq!(served, [job("a", "1"), job("b", "1"), job("a", "2")]);
        assert_eq!(agenda.next_at(), Some(later));
    }
}
