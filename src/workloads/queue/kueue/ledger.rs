//! The quota of every flavor and resource in each tree of cohorts, and what is free of it. Amounts are in the
//! scheduler's units.

use std::{cmp::Reverse, collections::BTreeMap};

use foldhash::HashMap;
use itertools::Itertools;

use super::{is_abandoned, job_of};
use crate::{
    cluster::{Cluster, Owner, Resource},
    k8s::{ClusterQueue, Kind, QueuedWorkload, Str},
    workloads::queue::holders::{Holder, Holders},
};

/// Parents can form a circle.
const MAX_DEPTH: usize = 32;

/// A flavor, and one of its resources.
pub type Item = (Str, Resource);

/// A ClusterQueue and a cohort may have the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name {
    Queue(Str),
    Cohort(Str),
}

#[derive(Default)]
pub struct Ledger {
    nodes: HashMap<Name, TreeNode>,
    /// At or below each queue and cohort.
    holders: HashMap<(Name, Item), Holders>,
}

#[derive(Default)]
struct TreeNode {
    parent: Option<Name>,
    accounts: BTreeMap<Item, Account>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Account {
    pub nominal: i64,
    pub borrowing_limit: Option<i64>,
    pub lending_limit: Option<i64>,
    /// Its own quota, and what those below it lend.
    pub total: i64,
    /// A queue's usage. For a cohort, what those below it use beyond what they keep.
    pub used: i64,
}

/// How much a queue can get, and which queue or cohort sets that.
#[derive(Clone, Debug)]
pub struct Room {
    pub amount: i64,
    pub limit: Name,
    /// Whether it is that one's `borrowingLimit`, rather than the quota of the whole tree.
    pub is_borrowing_limit: bool,
}

impl Account {
    /// What it does not lend.
    fn kept(&self) -> i64 {
        self.lending_limit.map_or(0, |limit| self.total.saturating_sub(limit).max(0))
    }
}

impl Ledger {
    pub fn of(cluster: &Cluster) -> Self {
        let kueue = &cluster.kueue;
        let mut ledger = Self::default();
        kueue.cluster_queues.iter().for_each(|queue| ledger.add(Name::Queue(queue.metadata.name.clone()), queue));
        kueue.cohorts.iter().for_each(|cohort| ledger.add(Name::Cohort(cohort.metadata.name.clone()), cohort));
        kueue.workloads.iter().for_each(|workload| ledger.charge(cluster, workload));
        kueue.cluster_queues.iter().for_each(|queue| ledger.charge_reserved(queue));
        ledger.sum_up();
        ledger
    }

    /// The queue's own count also has the Workloads of namespaces that were not read.
    fn charge_reserved(&mut self, queue: &ClusterQueue) {
        let name = Name::Queue(queue.metadata.name.clone());
        for flavor in &queue.status.flavors_reservation {
            for usage in &flavor.resources {
                let resource = Resource::named(&usage.name);
                let reserved = resource.amount(usage.total);
                let account = self.account_mut(name.clone(), (flavor.name.clone(), resource));
                account.used = account.used.max(reserved);
            }
        }
    }

    fn add(&mut self, name: Name, object: &ClusterQueue) {
        let cohort = &object.spec.cohort_name;
        self.nodes.entry(name.clone()).or_default().parent = (!cohort.is_empty()).then(|| Name::Cohort(cohort.clone()));
        for flavor in object.spec.resource_groups.iter().flat_map(|group| &group.flavors) {
            for quota in &flavor.resources {
                let resource = Resource::named(&quota.name);
                let nominal = resource.amount(quota.nominal_quota);
                let [borrowing_limit, lending_limit] =
                    [quota.borrowing_limit, quota.lending_limit].map(|limit| limit.map(|it| resource.amount(it)));
                *self.account_mut(name.clone(), (flavor.name.clone(), resource)) =
                    Account { nominal, borrowing_limit, lending_limit, total: nominal, used: 0 };
            }
        }
    }

    fn charge(&mut self, cluster: &Cluster, workload: &QueuedWorkload) {
        let Some(admission) = &workload.status.admission else { return };
        let queue = Name::Queue(admission.cluster_queue.clone());
        let mut amounts = BTreeMap::<Item, i64>::new();
        for assigned in &admission.pod_set_assignments {
            let stated = workload.spec.pod_sets.iter().find(|set| set.name == assigned.name).map(|set| set.count);
            let count = assigned.count.or(stated).unwrap_or(1);
            let unfinished = count.saturating_sub(workload.reclaimable(&assigned.name));
            for (name, flavor) in assigned.flavors.iter() {
                let resource = Resource::named(name);
                let whole = resource.amount_in(&assigned.resource_usage).unwrap_or(0);
                let amount = amounts.entry((flavor.clone(), resource)).or_default();
                *amount = amount.saturating_add(share(whole, unfinished, count));
            }
        }
        let is_abandoned = is_abandoned(cluster, workload);
        let job = if is_abandoned {
            Owner::of_kind(Kind::Workload, workload.metadata.key())
        } else {
            job_of(cluster, workload)
        };
        let path = self.path(&queue).unique().cloned().collect_vec();
        for (item, amount) in amounts.into_iter().filter(|(_, amount)| *amount > 0) {
            let account = self.account_mut(queue.clone(), item.clone());
            account.used = account.used.saturating_add(amount);
            let holder = Holder { job: job.clone(), queue: admission.cluster_queue.clone(), amount, is_abandoned };
            path.iter().for_each(|name| self.holders.entry((name.clone(), item.clone())).or_default().add(&holder));
        }
    }

    /// Adds each node to its parent, the deepest first.
    fn sum_up(&mut self) {
        let deepest_first =
            self.nodes.keys().cloned().sorted_by_cached_key(|name| (Reverse(self.path(name).count()), name.clone()));
        for name in deepest_first {
            let Some(TreeNode { parent: Some(parent), accounts }) = self.nodes.get(&name) else { continue };
            let parent = parent.clone();
            for (item, child) in accounts.clone() {
                let account = self.account_mut(parent.clone(), item);
                account.total = account.total.saturating_add(child.total - child.kept());
                account.used = account.used.saturating_add(child.used.saturating_sub(child.kept()).max(0));
            }
        }
    }

    fn account_mut(&mut self, name: Name, item: Item) -> &mut Account {
        self.nodes.entry(name).or_default().accounts.entry(item).or_default()
    }

    pub fn account(&self, name: &Name, item: &Item) -> Account {
        self.nodes.get(name).and_then(|node| node.accounts.get(item)).copied().unwrap_or_default()
    }

    /// From a node up to its root.
    fn path<'a>(&'a self, name: &'a Name) -> impl Iterator<Item = &'a Name> {
        std::iter::successors(Some(name), |name| self.nodes.get(*name)?.parent.as_ref()).take(MAX_DEPTH)
    }

    pub fn has_circle_above(&self, queue: &Name) -> bool {
        self.path(queue).count() == MAX_DEPTH
    }

    /// What the queue can get now.
    pub fn free(&self, queue: &Name, item: &Item) -> Room {
        self.room(queue, item, |account| account.used)
    }

    /// What the queue could get if nothing ran.
    pub fn most(&self, queue: &Name, item: &Item) -> Room {
        self.room(queue, item, |_| 0)
    }

    fn room(&self, queue: &Name, item: &Item, used: fn(&Account) -> i64) -> Room {
        let mut above: Option<Room> = None;
        for name in self.path(queue).collect_vec().into_iter().rev() {
            let account = self.account(name, item);
            let unused = account.total.saturating_sub(used(&account));
            let own = |amount, is_borrowing_limit| Room { amount, limit: name.clone(), is_borrowing_limit };
            above = Some(match above {
                None => own(unused, false),
                Some(parent) => {
                    let amount = account.kept().saturating_sub(used(&account)).max(0).saturating_add(parent.amount);
                    match account.borrowing_limit.map(|limit| unused.saturating_add(limit)) {
                        Some(capped) if capped <= amount => own(capped, true),
                        _ => Room { amount, ..parent },
                    }
                }
            });
        }
        let room = above.unwrap_or(Room { amount: 0, limit: queue.clone(), is_borrowing_limit: false });
        Room { amount: room.amount.max(0), ..room }
    }

    /// The other queue or cohort under `cohort` that keeps most from it by a `lendingLimit`, and how much. `used` says
    /// what it needs for itself.
    pub fn withheld(&self, cohort: &Name, from: &Name, item: &Item, used: fn(&Account) -> i64) -> Option<(&Name, i64)> {
        let is_other = |name: &&Name| !self.path(from).contains(name) && self.path(name).contains(cohort);
        let accounts = self.nodes.keys().filter(is_other).map(|name| (name, self.account(name, item)));
        let idle = accounts.map(|(name, account)| (name, account.kept().saturating_sub(used(&account))));
        idle.filter(|(_, amount)| *amount > 0).max_by_key(|(name, amount)| (*amount, *name))
    }

    pub fn holders(&self, within: &Name, item: &Item) -> Option<&Holders> {
        self.holders.get(&(within.clone(), item.clone()))
    }
}

/// What `part` of `all` pods take of their total.
pub fn share(total: i64, part: u32, all: u32) -> i64 {
    i64::try_from(i128::from(total) * i128::from(part) / i128::from(all.max(1))).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{
        k8s::{Kind, Object},
        testing::seeded,
    };

    /// Its quota, its borrowing and lending limits, and its usage.
    type Queue = (i64, Option<i64>, Option<i64>, i64);

    fn cohort_of(queues: &[Queue]) -> Ledger {
        let mut cluster = Cluster::default();
        for (number, (nominal, borrowing, lending, used)) in queues.iter().enumerate() {
            let quota = json!({"name": "a.io/gpu", "nominalQuota": nominal, "borrowingLimit": borrowing, "lendingLimit": lending});
            let queue = json!({
                "metadata": {"name": number.to_string()},
                "spec": {"cohortName": "all", "resourceGroups": [{"flavors": [{"name": "f", "resources": [quota]}]}]},
                "status": {"flavorsReservation": [{"name": "f", "resources": [{"name": "a.io/gpu", "total": used}]}]},
            });
            cluster.apply(Object::decode(Kind::ClusterQueue, queue).unwrap());
        }
        Ledger::of(&cluster)
    }

    fn room_of_first(queues: &[Queue]) -> (i64, i64) {
        let (ledger, queue, item) =
            (cohort_of(queues), Name::Queue("0".into()), ("f".into(), Resource::named("a.io/gpu")));
        (ledger.free(&queue, &item).amount, ledger.most(&queue, &item).amount)
    }

    #[test]
    fn borrowing_and_lending_limits_bound_the_room() {
        assert_eq!(room_of_first(&[(4, Some(2), None, 1), (12, None, None, 0)]), (5, 6));
        assert_eq!(room_of_first(&[(4, None, None, 1), (12, None, Some(3), 0)]), (6, 7));
        assert_eq!(room_of_first(&[(8, None, None, 0), (4, None, None, 10)]), (2, 12));
        assert_eq!(room_of_first(&[(8, None, Some(0), 0), (4, None, None, 4)]), (8, 12));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn taking_what_is_free_leaves_nothing_and_never_passes_the_most(
            mut queues in prop::collection::vec((0..20_i64, prop::option::of(0..9_i64), prop::option::of(0..9_i64), Just(0)), 1..5),
            taken in 0..20_i64,
        ) {
            let (idle, most) = room_of_first(&queues);
            prop_assert_eq!(idle, most);
            prop_assert!(queues[0].0 <= most && most <= queues.iter().map(|queue| queue.0).sum());
            queues[0].3 = taken.min(most);
            prop_assert_eq!(room_of_first(&queues), (most - taken.min(most), most));
        }
    }
}
