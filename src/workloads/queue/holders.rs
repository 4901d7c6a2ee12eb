//! The jobs that hold one resource of a queue.

use crate::{
    cluster::{Owner, Resource},
    k8s::{Kind, Str},
    text::{Formatter, Text, amount, counted, listed, text, when},
};

const NAMED: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Holders {
    /// The largest first.
    largest: Vec<Holder>,
    count: usize,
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
        match self.largest.iter_mut().find(|known| known.job == holder.job) {
            Some(known) => known.amount = known.amount.saturating_add(holder.amount),
            None => {
                self.largest.push(holder.clone());
                self.count += 1;
            }
        }
        self.largest.sort_by_key(|each| std::cmp::Reverse(each.amount));
        self.largest.truncate(NAMED);
    }

    /// `Job a (4) and Job b (2, in ClusterQueue other)`, for a reader in `queue`. `None` if none is known.
    pub fn named(&self, f: &Formatter<'_>, resource: &Resource, queue: &str) -> Option<Text> {
        let named = self.largest.iter().map(|holder| {
            let elsewhere = when(holder.queue != queue, text!(f, ", in {}", f.group("ClusterQueue", &holder.queue)));
            text!(f, "{} ({}{})", f.owner(&holder.job), amount(resource, holder.amount), elsewhere)
        });
        let rest = (self.count > NAMED).then(|| counted(self.count - NAMED, "other"));
        (self.count > 0).then(|| listed(named.chain(rest)))
    }
}
