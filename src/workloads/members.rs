//! The one pass over the cluster that files each pod and object that is amiss under its workload.

use std::collections::BTreeMap;

use foldhash::HashSet;
use jiff::Timestamp;

use crate::{
    cluster::{Cluster, FailedPod, GangRef, GangSystem, Owner, PodInfo, SharedPodInfo, WorkloadId},
    k8s::{
        Key, Kind, Labels, Meta, OwnerReference, Pod, PodFailure, PodGroup, QUEUE_NAME_LABEL, QueuedWorkload, Str,
        Workload,
    },
};

pub struct Members<'a> {
    /// The workload's top owner. For like pods, that of the oldest.
    pub subject: Owner,
    /// The highest object above the pods whose UID is known.
    pub owner: OwnerReference,
    oldest: (Option<Timestamp>, Str),
    /// The pods that have no node.
    pub waiting: Vec<&'a Pod>,
    /// The pods that have a node, and do not run or are terminating.
    pub unsettled: Vec<&'a PodInfo>,
    pub rejected: Vec<(&'a Key, &'a FailedPod)>,
    /// The controllers whose status does not show all the pods that they want.
    pub short: Vec<(Kind, &'a Workload)>,
    /// Kueue's Workloads that are not admitted.
    pub queued: Vec<&'a QueuedWorkload>,
    /// The suspended Jobs that name a queue and have no such Workload.
    pub unqueued: Vec<&'a Workload>,
    /// Volcano's PodGroups that are not enqueued.
    pub pod_groups: Vec<&'a PodGroup>,
}

struct Filing<'a> {
    cluster: &'a Cluster,
    members: BTreeMap<WorkloadId, Members<'a>>,
}

pub fn by_workload(cluster: &Cluster) -> BTreeMap<WorkloadId, Members<'_>> {
    let mut filing = Filing { cluster, members: BTreeMap::new() };
    filing.file_pods();
    filing.file_controllers();
    filing.file_queued();
    filing.members
}

impl<'a> Filing<'a> {
    fn file_pods(&mut self) {
        let cluster = self.cluster;
        for pod in cluster.waiting.values().filter(|pod| !cluster.waits_on_purpose(pod)) {
            let group = GangRef::of(pod).filter(|gang| gang.system == GangSystem::Volcano);
            let group =
                group.and_then(|gang| cluster.gangs.volcano.get(&Key::new(&pod.metadata.namespace, &gang.name)));
            let members = self.of_waiting(pod);
            members.waiting.push(pod);
            if let Some(group) = group.filter(|group| awaits_enqueueing(group)) {
                push_once(&mut members.pod_groups, group);
            }
        }
        let is_watched = |shared: &SharedPodInfo| !shared.is_ignored && !shared.spec.is_placeholder();
        for pod in cluster.placed.unsettled().filter(|pod| is_watched(&pod.shared)) {
            let detail = pod.detail.as_deref();
            if pod.is_starting() || may_hold_successors(cluster, pod) {
                let (uid, since) = detail.map(|detail| (detail.uid.clone(), detail.since)).unwrap_or_default();
                self.of_placed(&pod.shared, pod_reference(&pod.name, &uid), since).unsettled.push(pod);
            }
        }
        for (key, pod) in
            cluster.failed.iter().filter(|(_, pod)| pod.failure == PodFailure::Rejected && is_watched(&pod.shared))
        {
            self.of_placed(&pod.shared, pod_reference(&key.name, &pod.uid), pod.created).rejected.push((key, pod));
        }
    }

    fn file_controllers(&mut self) {
        for (kind, store) in &self.cluster.workloads {
            for workload in store.unsettled().filter(|workload| may_be_short(self.cluster, *kind, workload)) {
                self.of_owner(&workload.metadata.namespace, &reference(*kind, &workload.metadata))
                    .short
                    .push((*kind, workload));
            }
        }
    }

    fn file_queued(&mut self) {
        let (cluster, mut managed) = (self.cluster, HashSet::default());
        for queued in cluster.kueue.workloads.iter() {
            let (meta, namespace) = (&queued.metadata, &queued.metadata.namespace);
            managed.extend(meta.owner_references.iter().map(|owner| &owner.uid));
            for owner in meta.owner_references.iter().filter(|_| !queued.is_admitted() && !meta.is_terminating()) {
                let members = match cluster.waiting.get(&Key::new(namespace, &owner.name)) {
                    _ if owner.kind != "Pod" => self.of_owner(namespace, owner),
                    Some(pod) if !cluster.waits_on_purpose(pod) => self.of_waiting(pod),
                    _ => continue,
                };
                push_once(&mut members.queued, queued);
            }
        }
        let jobs = cluster.workloads.get(&Kind::Job).into_iter().flat_map(|jobs| jobs.unsettled());
        for job in jobs.filter(|job| job.spec.suspend && !job.has_ended()) {
            let meta = &job.metadata;
            let is_managed = |uid| managed.contains(uid);
            let has_workload = is_managed(&meta.uid) || meta.controller().is_some_and(|owner| is_managed(&owner.uid));
            if meta.labels.contains_key(QUEUE_NAME_LABEL) && !has_workload && !meta.is_terminating() {
                self.of_owner(&meta.namespace, &reference(Kind::Job, meta)).unqueued.push(job);
            }
        }
        // Volcano's own Jobs, and operators' too, make no pods until their group is enqueued.
        let with_pods = self.members.values().flat_map(|members| &members.pod_groups);
        let with_pods: HashSet<Key> = with_pods.map(|group| group.metadata.key()).collect();
        for group in cluster.gangs.volcano.iter().filter(|group| awaits_enqueueing(group)) {
            let owner = group.metadata.controller().filter(|owner| Kind::of(&owner.api_version, &owner.kind).is_none());
            if let Some(owner) = owner.filter(|_| !with_pods.contains(&group.metadata.key())) {
                self.of_owner(&group.metadata.namespace, owner).pod_groups.push(group);
            }
        }
    }

    fn of_waiting(&mut self, pod: &Pod) -> &mut Members<'a> {
        let meta = &pod.metadata;
        let first = meta.controller().cloned().unwrap_or_else(|| reference(Kind::Pod, meta));
        let age = (meta.creation_timestamp, meta.name.clone());
        self.entry(self.cluster.workload_id(pod), &meta.namespace, &first, age)
    }

    fn of_placed(&mut self, shared: &SharedPodInfo, pod: OwnerReference, since: Option<Timestamp>) -> &mut Members<'a> {
        let (id, age) = (self.cluster.workload_id_of_placed(shared), (since, pod.name.clone()));
        self.entry(id, &shared.namespace, shared.owner.as_ref().unwrap_or(&pod), age)
    }

    fn of_owner(&mut self, namespace: &Str, first: &OwnerReference) -> &mut Members<'a> {
        let top = self.cluster.highest_reference(namespace, first);
        self.entry(WorkloadId::Owned(Owner::of_reference(namespace, top)), namespace, first, Default::default())
    }

    fn entry(
        &mut self,
        id: WorkloadId,
        namespace: &Str,
        first: &OwnerReference,
        age: (Option<Timestamp>, Str),
    ) -> &mut Members<'a> {
        let owned = if let WorkloadId::Owned(owner) = &id { Some(owner.clone()) } else { None };
        let (is_alike, owner) = (owned.is_none(), || self.cluster.highest_reference(namespace, first).clone());
        let members = self.members.entry(id).or_insert_with(|| {
            let subject = owned.unwrap_or_else(|| Owner::of_reference(namespace, &owner()));
            Members { oldest: age.clone(), ..Members::new(subject, owner()) }
        });
        if is_alike && age < members.oldest {
            (members.subject, members.owner, members.oldest) = (Owner::of_reference(namespace, &owner()), owner(), age);
        }
        members
    }
}

impl<'a> Members<'a> {
    fn new(subject: Owner, owner: OwnerReference) -> Self {
        Self {
            subject,
            owner,
            oldest: Default::default(),
            waiting: Vec::new(),
            unsettled: Vec::new(),
            rejected: Vec::new(),
            short: Vec::new(),
            queued: Vec::new(),
            unqueued: Vec::new(),
            pod_groups: Vec::new(),
        }
    }

    pub fn of_object(subject: &Owner, meta: &Meta) -> Self {
        let (api_version, kind) = (subject.api_version.clone(), subject.kind.clone());
        Self::new(subject.clone(), OwnerReference { api_version, kind, ..pod_reference(&meta.name, &meta.uid) })
    }

    /// The pods that have a node and have not started.
    pub fn starting(&self) -> impl Iterator<Item = &'a PodInfo> {
        self.unsettled.iter().copied().filter(|pod| pod.is_starting())
    }

    /// Those of the workload, its template, and its pods that are amiss.
    pub fn labels(&self, cluster: &'a Cluster) -> impl Iterator<Item = &'a Labels> {
        let workload = cluster.workload(&self.subject);
        let own = workload
            .map(|it| &it.metadata)
            .into_iter()
            .chain(workload.and_then(Workload::template).map(|it| &it.metadata));
        let whole = own.chain(self.waiting.iter().map(|pod| &pod.metadata)).map(|meta| &meta.labels);
        whole.chain(self.unsettled.iter().map(|pod| &pod.shared.labels))
    }

    /// The workload, its pods that are amiss, and what lies between them.
    pub fn objects(&self, cluster: &Cluster) -> impl Iterator<Item = Owner> {
        let waiting =
            self.waiting.iter().map(|pod| (pod.metadata.key(), &pod.metadata.labels, pod.metadata.controller()));
        let placed = self.unsettled.iter().map(|pod| (pod.key(), &*pod.shared));
        let placed = placed.chain(self.rejected.iter().map(|(key, pod)| ((*key).clone(), &*pod.shared)));
        let pods = waiting.chain(placed.map(|(key, shared)| (key, &shared.labels, shared.owner.as_ref())));
        let chains = pods.flat_map(|(key, labels, first)| {
            cluster.owners(&key.namespace, labels, first).into_iter().chain([Owner::of_kind(Kind::Pod, key)])
        });
        let controllers = self.short.iter().map(|(kind, workload)| Owner::of_kind(*kind, workload.metadata.key()));
        let queued = self.queued.iter().flat_map(|queued| &queued.metadata.owner_references);
        let queued = queued.map(|owner| Owner::of_reference(&self.subject.key.namespace, owner));
        [self.subject.clone()].into_iter().chain(controllers).chain(queued).chain(chains)
    }
}

/// A Deployment speaks only for ReplicaSets that were not read.
fn may_be_short(cluster: &Cluster, kind: Kind, workload: &Workload) -> bool {
    let meta = &workload.metadata;
    match kind {
        _ if meta.uid.is_empty() => false,
        Kind::Deployment => {
            workload.replica_failure().is_some() && cluster.coverage.lack(Kind::ReplicaSet, &meta.namespace).is_some()
        }
        Kind::DaemonSet if cluster.events.newest(kind, meta, |event| event.reason == "FailedCreate").is_some() => true,
        _ => workload.lacks_pods(kind),
    }
}

/// Of a placed pod that has started: whether its controller may be waiting for it.
fn may_hold_successors(cluster: &Cluster, pod: &PodInfo) -> bool {
    match pod.shared.owner.as_ref().map(|owner| owner.kind.as_str()) {
        Some("StatefulSet") => pod.deletion_timestamp.is_some() || !pod.is_ready,
        Some("ReplicaSet") if pod.deletion_timestamp.is_some() => {
            cluster.top_owner(&pod.shared).and_then(|top| cluster.workload(&top)).is_some_and(Workload::recreates)
        }
        _ => false,
    }
}

fn awaits_enqueueing(group: &PodGroup) -> bool {
    matches!(&*group.status.phase, "" | "Pending") && !group.metadata.is_terminating()
}

fn reference(kind: Kind, meta: &Meta) -> OwnerReference {
    let Owner { api_version, kind, .. } = Owner::of_kind(kind, meta.key());
    OwnerReference { api_version, kind, name: meta.name.clone(), uid: meta.uid.clone(), controller: false }
}

fn pod_reference(name: &Str, uid: &Str) -> OwnerReference {
    reference(Kind::Pod, &Meta { name: name.clone(), uid: uid.clone(), ..Meta::default() })
}

/// The pods of one object come one after another.
fn push_once<'a, T>(list: &mut Vec<&'a T>, item: &'a T) {
    if list.last().is_none_or(|last| !std::ptr::eq(*last, item)) {
        list.push(item);
    }
}
