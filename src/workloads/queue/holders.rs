//! The jobs that hold one resource of a queue.

use std::{cell::OnceCell, cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;

use crate::{
    api::{Action, Outlook},
    cluster::{Owner, Resource},
    findings::{Advice, Code},
    k8s::Str,
    text::{Formatter, Text, amount, amount_of, counted, listed, noun, text, when},
    workloads::{Recorder, commands::kubectl},
};

pub const QUOTA_HOLDERS: Code =
    Code { name: "QuotaHolders", meaning: "The jobs that hold the queue's quota, the largest first" };

const NAMED: usize = 5;
/// The kinds that run until somebody stops them.
const SERVERS: [&str; 9] = [
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "LeaderWorkerSet",
    "Rollout",
    "RayCluster",
    "RayService",
    "InferenceService",
    "Notebook",
];

#[derive(Debug, Default)]
pub struct Holders {
    by_job: BTreeMap<Owner, Holder>,
    /// Sorted once, since every job that waits in the queue asks.
    largest: OnceCell<Vec<Holder>>,
    pub total: i64,
    /// The part of servers, which never finish.
    lasting: i64,
    /// The part of the queue's own objects whose pods or job are gone, and those objects.
    abandoned: i64,
    leftovers: Vec<Owner>,
}

#[derive(Clone, Debug)]
pub struct Holder {
    pub job: Owner,
    pub queue: Str,
    pub amount: i64,
    /// `job` is a Workload or a PodGroup that nothing stands behind any more.
    pub is_abandoned: bool,
}

impl Holders {
    pub fn add(&mut self, holder: &Holder) {
        self.total = self.total.saturating_add(holder.amount);
        if holder.is_abandoned {
            self.abandoned = self.abandoned.saturating_add(holder.amount);
            self.leftovers.push(holder.job.clone());
        } else if SERVERS.contains(&holder.job.kind.as_str()) {
            self.lasting = self.lasting.saturating_add(holder.amount);
        }
        // Each pod of a Deployment is queued by itself.
        let known = self.by_job.entry(holder.job.clone()).or_insert_with(|| Holder { amount: 0, ..holder.clone() });
        known.amount = known.amount.saturating_add(holder.amount);
        self.largest.take();
    }

    /// Adds who holds what a job in `queue` lacks, and whether waiting gives it back.
    pub fn explain(&self, f: &Formatter<'_>, resource: &Resource, queue: &str, lacking: i64, out: &mut Recorder<'_>) {
        let finishing = self.total - self.lasting - self.abandoned;
        let waiting_helps = finishing >= lacking || finishing == self.total;
        let (named, lacking) = (self.named(f, resource, queue), amount_of(resource, lacking));
        let reason = match &named {
            _ if self.abandoned > 0 => {
                text!(f, "Of that, {} is held for pods that no longer exist.", amount_of(resource, self.abandoned))
            }
            _ if !waiting_helps => "Those that hold the rest never finish.".into(),
            Some(named) => text!(f, "It is held by {}.", named),
            None => Text::default(),
        };
        let is_named = self.abandoned == 0 && waiting_helps;
        let listing = named.filter(|_| !is_named).map(|named| text!(f, "The {} is held by {}.", noun(resource), named));
        let wait = Advice::new(Action::Wait, text!(f, "Wait for running jobs to give back {}.", lacking));
        out.also(reason)
            .outlook(if waiting_helps { Outlook::Unknown } else { Outlook::NeedsChange })
            .finding(QUOTA_HOLDERS, listing)
            .remedy(self.deleting_leftovers(f))
            .remedy(waiting_helps.then_some(wait));
    }

    fn deleting_leftovers(&self, f: &Formatter<'_>) -> Option<Advice> {
        let first = self.leftovers.first()?;
        let (namespace, names) = (&first.key.namespace, listed(self.leftovers.iter().map(|each| f.owner(each))));
        let is_near = |each: &Owner| each.key.namespace == *namespace && f.may_see_into(namespace);
        let verb = if first.kind == "PodGroup" {
            "delete podgroup.scheduling.volcano.sh"
        } else {
            "delete workload.kueue.x-k8s.io"
        };
        let command = kubectl(namespace, verb, &self.leftovers.iter().map(|each| &*each.key.name).collect_vec(), &[]);
        let advice = Advice::new(Action::DeleteStuck, text!(f, "Delete {}, which hold quota and have no pods.", names));
        Some(advice.command(command.filter(|_| self.leftovers.len() <= NAMED && self.leftovers.iter().all(is_near))))
    }

    /// `Job a (4) and Job b (2, in ClusterQueue other)`, for a reader in `queue`. `None` if none is known.
    fn named(&self, f: &Formatter<'_>, resource: &Resource, queue: &str) -> Option<Text> {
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
    use crate::{
        k8s::{Key, Kind},
        text::Audience,
    };

    #[test]
    fn many_small_pods_of_one_deployment_add_up() {
        let jobs = ["a", "b", "c", "d", "e"].map(|name| (Kind::Job, name, 2));
        let mut holders = Holders::default();
        for (kind, name, amount) in jobs.into_iter().chain([(Kind::Deployment, "web", 1); 30]) {
            let job = Owner::of_kind(kind, Key::new(&"ml".into(), &name.into()));
            holders.add(&Holder { job, queue: "q".into(), amount, is_abandoned: false });
        }
        let named = holders.named(&Formatter::new("ml", Audience::Operator), &Resource::named("a.io/gpu"), "q");
        assert_eq!(
            named.as_deref(),
            Some("Deployment web (30), Job a (2), Job b (2), Job c (2), Job d (2) and 1 other")
        );
    }
}
