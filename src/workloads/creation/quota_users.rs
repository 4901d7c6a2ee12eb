//! Who uses an entry of a quota, and who would.

use std::{
    cell::{OnceCell, RefCell},
    cmp::Reverse,
    collections::BTreeMap,
    rc::Rc,
    sync::Arc,
};

use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    cluster::{Owner, quota_usage},
    k8s::{Key, Kind, PodSpec, Quantity, ResourceQuota, Str},
    workloads::Context,
};

/// By quota and entry. All workloads of a namespace ask the same.
#[derive(Default)]
pub struct QuotaUsers {
    users: RefCell<HashMap<QuotaEntry, Rc<[User]>>>,
    pub(super) demands: OnceCell<HashMap<QuotaEntry, Demand>>,
}

/// What the pods that are refused would add.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    pub amount: Quantity,
    pub workloads: usize,
}

type QuotaEntry = (Key, Str);

pub struct User {
    pub owner: Owner,
    pub amount: Quantity,
    /// The part that ends by itself: that of Jobs, and of pods that are terminating.
    pub passing: Quantity,
}

impl QuotaUsers {
    /// The largest first.
    pub fn of(&self, cx: &Context<'_>, quota: &ResourceQuota, entry: &Str) -> Rc<[User]> {
        let mut known = self.users.borrow_mut();
        Rc::clone(known.entry((quota.metadata.key(), entry.clone())).or_insert_with(|| users(cx, quota, entry)))
    }
}

fn users(cx: &Context<'_>, quota: &ResourceQuota, entry: &str) -> Rc<[User]> {
    let mut users = BTreeMap::<Owner, (Quantity, Quantity)>::new();
    let mut count = |owner: &Owner, spec: &PodSpec, pods: usize, terminating: usize| {
        let Some(each) = quota_usage(spec, entry).filter(|amount| amount.millis() > 0 && quota.covers(spec)) else {
            return;
        };
        let ends = matches!(owner.known_kind(), Some(Kind::Job | Kind::CronJob));
        let (amount, passing) = users.entry(owner.clone()).or_default();
        *amount = amount.plus(each.times(pods));
        *passing = passing.plus(each.times(if ends { pods } else { terminating }));
    };
    for (owner, pods) in cx.shared().placed.within(cx.cluster, cx.namespace).iter() {
        for replicas in pods.chunk_by(|a, b| Arc::ptr_eq(&a.shared, &b.shared)) {
            let terminating = replicas.iter().filter(|pod| pod.deletion_timestamp.is_some()).count();
            count(owner, &replicas[0].shared.spec, replicas.len(), terminating);
        }
    }
    for pod in cx.cluster.waiting.within(cx.namespace) {
        count(&cx.cluster.workload_of(pod), &pod.spec, 1, 0);
    }
    let users = users.into_iter().map(|(owner, (amount, passing))| User { owner, amount, passing });
    users.sorted_by_key(|user| Reverse(user.amount)).collect()
}
