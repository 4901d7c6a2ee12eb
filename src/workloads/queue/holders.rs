//! The jobs that hold one resource of a queue.

use std::{cell::OnceCell, cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;

use crate::{
    cluster::{Owner, Resource},
    findings::Code,
    k8s::{Kind, Str},
    text::{Formatter, Text, amount, counted, listed, text, when},
};

pub const QUOTA_HOLDERS: Code =
    Code { name: "QuotaHolders", meaning: "The jobs that hold the queue's quota, the largest first" };

const NAMED: usize = 5;

#[derive(Debug, Default)]
pub struct Holders {
    by_job: BTreeMap<Owner, Holder>,
    /// Sorted once, since every job that waits in the queue asks.
    largest: OnceCell<Vec<Holder>>,
    pub total: i64,
    /// The part that servers hold, which never finish.
    pub lasting: i64,
}

#[derive(Clone, Debug)]
pub struct Holder {
    pub job: Owner,
    pub queue: Str,
    pub amount: i64,
}

impl Holders {
    pub fn add(&mut self, holder: &Holder) {
        let is_server =
            matches!(holder.job.known_kind(), Some(Kind::Deployment | Kind::StatefulSet | Kind::ReplicaSet))
                || holder.job.kind == "LeaderWorkerSet";
        self.total = self.total.saturating_add(holder.amount);
        self.lasting = self.lasting.saturating_add(if is_server { holder.amount } else { 0 });
        // Each pod of a Deployment is queued by itself.
        let known = self.by_job.entry(holder.job.clone()).or_insert_with(|| Holder { amount: 0, ..holder.clone() });
        known.amount = known.amount.saturating_add(holder.amount);
        self.largest.take();
    }

    /// `Job a (4) and Job b (2, in ClusterQueue other)`, for a reader in `queue`. `None` if none is known.
    pub fn named(&self, f: &Formatter<'_>, resource: &Resource, queue: &str) -> Option<Text> {
        let largest = self.largest.get_or_init(|| {
            self.by_job.values().sorted_by_key(|holder| Reverse(holder.amount)).take(NAMED).cloned().collect()
        });
        let named = largest.iter().map(|holder| {
            let elsewhere = when(holder.queue != queue, text!(f, ", in {}", f.group("ClusterQueue", &holder.queue)));
            text!(f, "{} ({}{})", f.owner(&holder.job), amount(resource, holder.amount), elsewhere)
        });
        let count = self.by_job.len();
        let rest = (count > NAMED).then(|| counted(count - NAMED, "other"));
        (count > 0).then(|| listed(named.chain(rest)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{k8s::Key, text::Audience};

    #[test]
    fn many_small_pods_of_one_deployment_add_up() {
        let jobs = ["a", "b", "c", "d", "e"].map(|name| (Kind::Job, name, 2));
        let mut holders = Holders::default();
        for (kind, name, amount) in jobs.into_iter().chain([(Kind::Deployment, "web", 1); 30]) {
            let job = Owner::of_kind(kind, Key::new(&"ml".into(), &name.into()));
            holders.add(&Holder { job, queue: "q".into(), amount });
        }
        let named = holders.named(&Formatter::new("ml", Audience::Operator), &Resource::named("a.io/gpu"), "q");
        assert_eq!(
            named.as_deref(),
            Some("Deployment web (30), Job a (2), Job b (2), Job c (2), Job d (2) and 1 other")
        );
    }
}
