//! The one pass over the cluster that files each pod and object that is amiss under its workload.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use foldhash::HashSet;
use jiff::Timestamp;

use super::controller_reports::{is_recent_failure, refusal};
use crate::{
    cluster::{Cluster, FailedPod, GangRef, GangSystem, NodeInfo, Owner, PodInfo, SharedPodInfo, WorkloadId},
    k8s::{
        Key, Kind, Labels, Meta, OwnerReference, Pod, PodFailure, PodGroup, QUEUE_NAME_LABEL, QueuedWorkload, Str,
        TaintPurpose, Workload,
    },
};

pub struct Members<'a> {
    /// The workload's top owner. For like pods, that of the oldest.
    pub subject: Owner,
    /// The highest object above the pods whose UID is known.
    pub owner: OwnerReference,
    /// Of like pods: the top owner of each that is amiss.
    pub owners: BTreeSet<Owner>,
    oldest: (Option<Timestamp>, Str),
    /// The pods that have no node.
    pub waiting: Vec<&'a Pod>,
    /// How many more have none, and wait on purpose.
    pub on_purpose: usize,
    /// The pods that have a node and have not started, or that their controller may be waiting for.
    pub unsettled: Vec<&'a PodInfo>,
    /// The pods that have started, and are not ready, have just been restarted or are on a node that is down.
    pub unwell: Vec<&'a PodInfo>,
    pub failed: Vec<(&'a Key, &'a FailedPod)>,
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
    now: Timestamp,
    members: BTreeMap<WorkloadId, Members<'a>>,
}

pub fn by_workload(cluster: &Cluster, now: Timestamp) -> BTreeMap<WorkloadId, Members<'_>> {
    let mut filing = Filing { cluster, now, members: BTreeMap::new() };
    filing.file_waiting();
    filing.file_placed();
    filing.file_controllers();
    filing.file_queued();
    filing.file_pod_groups();
    filing.file_failed();
    filing.count_waiting_on_purpose();
    with_one_entry_for_each_subject(filing.members)
}

/// An operator's pods may be unlike, as a driver and its workers are.
fn with_one_entry_for_each_subject(all: BTreeMap<WorkloadId, Members<'_>>) -> BTreeMap<WorkloadId, Members<'_>> {
    let mut by_subject = BTreeMap::<Owner, (WorkloadId, Members<'_>)>::new();
    for (id, members) in all {
        match by_subject.entry(members.subject.clone()) {
            Entry::Vacant(first) => _ = first.insert((id, members)),
            Entry::Occupied(first) => first.into_mut().1.absorb(members),
        }
    }
    by_subject.into_values().collect()
}

impl<'a> Filing<'a> {
    fn file_waiting(&mut self) {
        let cluster = self.cluster;
        for pod in cluster.waiting.values().filter(|pod| !cluster.waits_on_purpose(pod)) {
            let members = self.of_waiting(pod);
            members.waiting.push(pod);
            if let Some(group) = volcano_group(cluster, pod)
                && awaits_enqueueing(group)
            {
                push_once(&mut members.pod_groups, group);
            }
        }
    }

    fn count_waiting_on_purpose(&mut self) {
        for pod in self.cluster.waiting.values().filter(|pod| self.cluster.waits_on_purpose(pod)) {
            self.members.entry(self.cluster.workload_id(pod)).and_modify(|members| members.on_purpose += 1);
        }
    }

    fn file_placed(&mut self) {
        let (cluster, now) = (self.cluster, self.now);
        // A pod's own status may still say that it is ready.
        let stranded = cluster.nodes.iter().filter(|node| node.is_down()).flat_map(|node| node.pods.iter());
        let stranded = stranded.filter(|pod| pod.detail.is_none() && pod.deletion_timestamp.is_none());
        for pod in cluster.placed.unsettled().chain(stranded).filter(|pod| is_needed(cluster, pod)) {
            let is_unsettled = pod.is_starting() || may_hold_successors(cluster, pod);
            let has_started = !pod.is_starting() && pod.deletion_timestamp.is_none();
            let is_unwell =
                has_started && (!pod.is_well(now) || cluster.nodes.named(&pod.node).is_some_and(NodeInfo::is_down));
            if is_unsettled || is_unwell {
                let uid = pod.detail.as_ref().map(|detail| detail.uid.clone()).unwrap_or_default();
                let since = pod.started.or(pod.detail.as_ref().and_then(|detail| detail.since));
                let members = self.of_placed(&pod.shared, pod_reference(&pod.name, &uid), since);
                if is_unsettled {
                    members.unsettled.push(pod);
                }
                if is_unwell {
                    members.unwell.push(pod);
                }
            }
        }
    }

    /// Failed pods lie about for days, so most only add to a workload that is amiss for another reason.
    fn file_failed(&mut self) {
        let cluster = self.cluster;
        for (key, pod) in cluster.failed.iter().filter(|(_, pod)| is_watched(&pod.shared)) {
            let owner = pod.shared.owner.as_ref().map(|owner| Owner::of_reference(&key.namespace, owner));
            let is_news = match pod.failure {
                PodFailure::Rejected => true,
                PodFailure::Exited => {
                    owner.and_then(|job| cluster.workload(&job)).is_some_and(|job| is_recent_failure(job, self.now))
                }
                PodFailure::Evicted => {
                    owner.is_some() && self.members.contains_key(&cluster.workload_id_of_placed(&pod.shared))
                }
            };
            if is_news {
                self.of_placed(&pod.shared, pod_reference(&key.name, &pod.uid), pod.created).failed.push((key, pod));
            }
        }
    }

    fn file_controllers(&mut self) {
        let cluster = self.cluster;
        for (kind, store) in &cluster.workloads {
            // A manifest that was never applied lacks nothing.
            for workload in store.unsettled().filter(|workload| !workload.metadata.uid.is_empty()) {
                let is_short = may_be_short(cluster, *kind, workload);
                if is_short || workload.lacks_ready_pods(*kind) || refusal(cluster, *kind, workload).is_some() {
                    let members = self.of_owner(&workload.metadata.namespace, &reference(*kind, &workload.metadata));
                    if is_short {
                        members.short.push((*kind, workload));
                    }
                }
            }
        }
    }

    fn file_queued(&mut self) {
        let cluster = self.cluster;
        let mut managed = HashSet::default();
        for queued in cluster.kueue.workloads.iter() {
            let (meta, namespace) = (&queued.metadata, &queued.metadata.namespace);
            managed.extend(meta.owner_references.iter().map(|owner| &owner.uid));
            if queued.is_admitted() || meta.is_terminating() {
                continue;
            }
            for owner in &meta.owner_references {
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
    }

    /// Volcano's own Jobs, and operators' too, make no pods until their group is enqueued.
    fn file_pod_groups(&mut self) {
        let cluster = self.cluster;
        let with_pods = self.members.values().flat_map(|members| &members.pod_groups);
        let with_pods: HashSet<Key> = with_pods.map(|group| group.metadata.key()).collect();
        for group in cluster.gangs.volcano.iter().filter(|group| awaits_enqueueing(group)) {
            if let Some(owner) = group.metadata.controller()
                && Kind::of(&owner.api_version, &owner.kind).is_none()
                && !with_pods.contains(&group.metadata.key())
            {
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
        let first = shared.owner.as_ref().filter(|owner| owner.kind != "Node").unwrap_or(&pod);
        let age = (since, pod.name.clone());
        self.entry(self.cluster.workload_id_of_placed(shared), &shared.namespace, first, age)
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
        let highest = || self.cluster.highest_reference(namespace, first).clone();
        if let WorkloadId::Owned(subject) = id.clone() {
            return self.members.entry(id).or_insert_with(|| Members::new(subject, highest()));
        }
        let owner = highest();
        let subject = Owner::of_reference(namespace, &owner);
        let new = || Members { oldest: age.clone(), ..Members::new(subject.clone(), owner.clone()) };
        let members = self.members.entry(id).or_insert_with(new);
        members.owners.insert(subject.clone());
        if age < members.oldest {
            (members.subject, members.owner, members.oldest) = (subject, owner, age);
        }
        members
    }
}

impl<'a> Members<'a> {
    fn new(subject: Owner, owner: OwnerReference) -> Self {
        Self {
            subject,
            owner,
            owners: BTreeSet::new(),
            oldest: Default::default(),
            on_purpose: 0,
            waiting: Vec::new(),
            unsettled: Vec::new(),
            unwell: Vec::new(),
            failed: Vec::new(),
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

    fn absorb(&mut self, other: Self) {
        self.owners.extend(other.owners);
        self.waiting.extend(other.waiting);
        self.on_purpose += other.on_purpose;
        self.unsettled.extend(other.unsettled);
        self.unwell.extend(other.unwell);
        self.failed.extend(other.failed);
        self.short.extend(other.short);
        self.unqueued.extend(other.unqueued);
        other.queued.into_iter().for_each(|queued| push_once(&mut self.queued, queued));
        other.pod_groups.into_iter().for_each(|group| push_once(&mut self.pod_groups, group));
    }

    pub fn failed(&self, failure: PodFailure) -> impl Iterator<Item = (&'a Key, &'a FailedPod)> {
        self.failed.iter().copied().filter(move |(_, pod)| pod.failure == failure)
    }

    /// The pods that have a node and have not started.
    pub fn starting(&self) -> impl Iterator<Item = &'a PodInfo> {
        self.unsettled.iter().copied().filter(|pod| pod.is_starting())
    }

    pub fn unwell_or_starting(&self) -> impl Iterator<Item = &'a PodInfo> {
        self.unwell.iter().copied().chain(self.starting())
    }

    /// Those of the workload, its template, and its pods that are amiss.
    pub fn labels(&self, cluster: &'a Cluster) -> impl Iterator<Item = &'a Labels> {
        let workload = cluster.workload(&self.subject);
        let template = workload.and_then(Workload::template).map(|it| &it.metadata);
        let own = workload.map(|it| &it.metadata).into_iter().chain(template);
        let whole = own.chain(self.waiting.iter().map(|pod| &pod.metadata)).map(|meta| &meta.labels);
        whole.chain(self.unsettled.iter().chain(&self.unwell).map(|pod| &pod.shared.labels))
    }

    /// The workload, its pods that are amiss, and what lies between them.
    pub fn objects(&self, cluster: &Cluster) -> impl Iterator<Item = Owner> {
        let waiting =
            self.waiting.iter().map(|pod| (pod.metadata.key(), &pod.metadata.labels, pod.metadata.controller()));
        let placed = self.unsettled.iter().chain(&self.unwell).map(|pod| (pod.key(), &*pod.shared));
        let placed = placed.chain(self.failed.iter().map(|(key, pod)| ((*key).clone(), &*pod.shared)));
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

fn is_watched(pod: &SharedPodInfo) -> bool {
    !pod.is_ignored && !pod.spec.is_placeholder()
}

/// Nobody misses a pod that is marked so, or is part of a node that is down or on its way out.
pub fn is_needed(cluster: &Cluster, pod: &PodInfo) -> bool {
    let goes_with = |node: &NodeInfo| {
        let is_static = pod.shared.owner.as_ref().is_none_or(|owner| owner.kind != "DaemonSet");
        let is_tainted = node.taints.iter().any(|(_, purpose)| *purpose == TaintPurpose::Removal);
        node.is_down() && (is_static || is_tainted || node.object.metadata.is_terminating())
    };
    is_watched(&pod.shared) && !(pod.shared.is_daemon && cluster.nodes.named(&pod.node).is_some_and(goes_with))
}

/// A Deployment speaks only for ReplicaSets that were not read.
fn may_be_short(cluster: &Cluster, kind: Kind, workload: &Workload) -> bool {
    let meta = &workload.metadata;
    match kind {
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
        Some("DaemonSet") => pod.deletion_timestamp.is_some(),
        Some("ReplicaSet") if pod.deletion_timestamp.is_some() => {
            cluster.top_owner(&pod.shared).and_then(|top| cluster.workload(&top)).is_some_and(Workload::recreates)
        }
        _ => false,
    }
}

pub fn volcano_group<'a>(cluster: &'a Cluster, pod: &Pod) -> Option<&'a PodGroup> {
    let gang = GangRef::of(pod).filter(|gang| gang.system == GangSystem::Volcano)?;
    cluster.gangs.volcano.get(&Key::new(&pod.metadata.namespace, &gang.name))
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
