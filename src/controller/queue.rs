//! The workloads that are due a reconcile, in the form that kube-runtime's `applier` takes.

use std::borrow::Cow;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use kube::{
    Resource,
    api::ObjectMeta,
    core::NamespaceResourceScope,
    runtime::{
        reflector::{ObjectRef, Store, store::Writer},
        watcher::Event,
    },
};

use crate::cluster::Owner;

/// Stands for a workload of any kind, also one that podfit may not read.
#[derive(Clone, Debug)]
pub struct Workload {
    pub owner: Owner,
    metadata: ObjectMeta,
}

pub struct Queue {
    known: Writer<Workload>,
    /// The applier drains it at once into a set, which has each workload at most once.
    sender: UnboundedSender<ObjectRef<Workload>>,
}

/// The applier's end of the queue.
pub struct Requests {
    pub known: Store<Workload>,
    pub receiver: UnboundedReceiver<ObjectRef<Workload>>,
}

impl Queue {
    pub fn new() -> (Self, Requests) {
        let (mut known, (sender, receiver)) = (Writer::default(), unbounded());
        known.apply_watcher_event(&Event::InitDone);
        let requests = Requests { known: known.as_reader(), receiver };
        (Self { known, sender }, requests)
    }

    pub fn push(&mut self, owner: &Owner) {
        let workload = Workload::of(owner);
        let request = ObjectRef::from_obj(&workload);
        self.known.apply_watcher_event(&Event::Apply(workload));
        // Fails only while the controller stops.
        self.sender.unbounded_send(request).ok();
    }

    pub fn forget(&mut self, owner: &Owner) {
        self.known.apply_watcher_event(&Event::Delete(Workload::of(owner)));
    }
}

impl Workload {
    fn of(owner: &Owner) -> Self {
        let metadata = ObjectMeta {
            name: Some(format!("{}/{}/{}", owner.api_version, owner.kind, owner.key.name)),
            namespace: Some(owner.key.namespace.to_string()),
            ..ObjectMeta::default()
        };
        Self { owner: owner.clone(), metadata }
    }
}

impl Resource for Workload {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "Workload".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "podfit.dev".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "internal".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "workloads".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
