//! The pods that have a node, by their top owner.

use std::{cell::RefCell, rc::Rc, sync::Arc};

use foldhash::HashMap;

use crate::{
    cluster::{Cluster, Owner, PodInfo},
    k8s::{Kind, Str},
};

/// By name.
pub type Pods = Rc<Vec<Arc<PodInfo>>>;
pub type ByOwner = HashMap<Owner, Pods>;

/// A namespace is read when it is first asked about.
#[derive(Default)]
pub struct PlacedPods(RefCell<HashMap<Str, Rc<ByOwner>>>);

impl PlacedPods {
    pub fn within(&self, cluster: &Cluster, namespace: &Str) -> Rc<ByOwner> {
        Rc::clone(self.0.borrow_mut().entry(namespace.clone()).or_insert_with(|| Rc::new(read(cluster, namespace))))
    }

    pub fn of(&self, cluster: &Cluster, owner: &Owner) -> Pods {
        self.within(cluster, &owner.key.namespace).get(owner).cloned().unwrap_or_default()
    }
}

fn read(cluster: &Cluster, namespace: &Str) -> ByOwner {
    let mut by_owner = HashMap::<Owner, Vec<Arc<PodInfo>>>::default();
    for (shared, pods) in cluster.placed.replicas_in(namespace) {
        // A static pod is its own workload, though its node owns it.
        match cluster.top_owner(shared).filter(|owner| owner.kind != "Node") {
            Some(owner) => by_owner.entry(owner).or_default().extend_from_slice(pods),
            None => {
                by_owner.extend(pods.iter().map(|pod| (Owner::of_kind(Kind::Pod, pod.key()), vec![Arc::clone(pod)])))
            }
        }
    }
    by_owner.values_mut().for_each(|pods| pods.sort_by(|a, b| a.name.cmp(&b.name)));
    by_owner.into_iter().map(|(owner, pods)| (owner, Rc::new(pods))).collect()
}
