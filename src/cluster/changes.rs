//! How objects enter and leave the model, and whose diagnoses that may alter.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Cluster, PodInfo, SharedPodInfo, store::AnyStore};
use crate::k8s::{Event, Key, Kind, Object, Pod};

/// An event can overtake the object that it is about, which comes through another watch.
const EVENT_HEAD_START: SignedDuration = SignedDuration::from_secs(20);
/// A container that the kubelet kills stays ready until it has stopped.
const TIME_TO_STOP: SignedDuration = SignedDuration::from_mins(2);

/// Whose diagnoses a change may have altered.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    /// A pod that waits or waited, and was itself changed or reported on.
    pub pod: Option<Key>,
    /// What it means for all others.
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    #[default]
    Nobody,
    /// Pods and workloads, which come and go all day and mostly move numbers.
    Churn,
    /// Nodes, storage, devices and policy, which change seldom and often alter a cause.
    Structure,
}

impl Change {
    fn of(kind: Kind, changed: bool) -> Self {
        let is_churn = kind.makes_pods()
            || matches!(
                kind.api().name,
                "Service" | "ServiceAccount" | "Workload" | "PodGroup" | "LocalQueue" | "ClusterQueue" | "Queue"
            )
            || matches!(kind, Kind::ConfigMap | Kind::ResourceQuota | Kind::PodDisruptionBudget | Kind::Event);
        let reach = if is_churn { Reach::Churn } else { Reach::Structure };
        Self { pod: None, reach: if changed { reach } else { Reach::Nobody } }
    }
}

impl Cluster {
    pub fn apply(&mut self, object: Object) -> Change {
        let (kind, key) = (object.kind(), object.meta().key());
        if !object.is_read() {
            return self.remove(kind, &key);
        }
        let is_mended = self.coverage.forget_damaged(kind, &key);
        let changed = match object {
            Object::Pod(pod) => return self.put_pod(key, *pod),
            Object::Event(event) if event.involved_object.kind == "Pod" => {
                // The scheduler's event says nothing that its condition on the pod does not.
                let is_news = |pod: &Arc<Pod>| !event.is_from_scheduler() || pod.refusal().is_none();
                let pod = Some(event.subject()).filter(|subject| self.waiting.get(subject).is_some_and(is_news));
                let reach = if self.is_about_unsettled_pod(&event) { Reach::Churn } else { Reach::Nobody };
                self.events.put(*event);
                return Change { pod, reach };
            }
            Object::Event(event) => {
                self.events.put(*event);
                true
            }
            Object::Node(node) => self.nodes.put(*node),
            Object::Namespace(object) => self.namespaces.put(key, object),
            Object::ConfigMap(object) => self.autoscaler_statuses.put(key, object),
            Object::ResourceQuota(object) => self.quotas.put(key, object),
            Object::HorizontalPodAutoscaler(object) => self.pod_autoscalers.put(key, object),
            Object::LimitRange(object) => self.limit_ranges.put(key, object),
            Object::PersistentVolumeClaim(object) => self.volume_claims.put(key, object),
            Object::PersistentVolume(object) => self.volumes.put(key, object),
            Object::Deployment(object)
            | Object::ReplicaSet(object)
            | Object::StatefulSet(object)
            | Object::DaemonSet(object)
            | Object::Job(object)
            | Object::CronJob(object) => self.workloads.entry(kind).or_default().put(kind, key, object),
            Object::RuntimeClass(object) => self.runtime_classes.put(key, object),
            Object::PriorityClass(object) => self.priority_classes.put(key, object),
            Object::PodDisruptionBudget(object) => self.budgets.put(key, object),
            Object::StorageClass(object) => self.storage_classes.put(key, object),
            Object::CSINode(object) => self.csi_nodes.put(key, object),
            Object::CSIDriver(object) => self.csi_drivers.put(key, object),
            Object::CSIStorageCapacity(object) => self.storage_capacities.put(key, object),
            Object::VolumeAttachment(object) => self.attachments.put(key, object),
            Object::DeviceClass(object) => self.device_classes.put(key, object),
            Object::ResourceClaim(object) => self.resource_claims.put(key, object),
            Object::ResourceClaimTemplate(object) => self.resource_claim_templates.put(key, object),
            Object::ResourceSlice(object) => self.resource_slices.put(key, object),
            Object::DeviceTaintRule(object) => self.device_taint_rules.put(key, object),
            Object::NodePool(object) => self.node_pools.put(key, object),
            Object::NodeClaim(object) => self.node_claims.put(key, object),
            Object::Workload(object) => self.kueue.workloads.put(key, object),
            Object::Service(object) => self.services.put(key, object),
            Object::ServiceAccount(object) => self.service_accounts.put(key, object),
            Object::MutatingWebhookConfiguration(object) => self.mutating_webhooks.put(key, object),
            Object::ValidatingWebhookConfiguration(object) => self.validating_webhooks.put(key, object),
            Object::LocalQueue(object) => self.kueue.local_queues.put(key, object),
            Object::ClusterQueue(object) => self.kueue.cluster_queues.put(key, object),
            Object::Cohort(object) => self.kueue.cohorts.put(key, object),
            Object::ResourceFlavor(object) => self.kueue.flavors.put(key, object),
            Object::AdmissionCheck(object) => self.kueue.checks.put(key, object),
            Object::WorkloadPriorityClass(object) => self.kueue.priority_classes.put(key, object),
            Object::PodGroup(object) => self.gangs.native.put(key, object),
            Object::GangWorkload(object) => self.gangs.native_workloads.put(key, object),
            Object::CoschedulingPodGroup(object) => self.gangs.coscheduling.put(key, object),
            Object::VolcanoPodGroup(object) => self.gangs.volcano.put(key, object),
            Object::VolcanoQueue(object) => self.gangs.volcano_queues.put(key, object),
        };
        Change::of(kind, changed || is_mended)
    }

    /// Notes an object that could not be decoded. Its kind is unread in its namespace until it is applied or removed.
    /// A pod is the exception: one on a node has [`Object::unreadable`] to hold its room, and another takes none.
    pub fn apply_damaged(&mut self, kind: Kind, key: &Key) -> Change {
        let change = self.remove(kind, key);
        if kind == Kind::Pod {
            return change;
        }
        self.coverage.note_damaged(kind, key.clone());
        Change::of(kind, true)
    }

    pub fn remove(&mut self, kind: Kind, key: &Key) -> Change {
        let was_damaged = self.coverage.forget_damaged(kind, key);
        match self.store(kind) {
            Some(store) => Change::of(kind, store.remove(key) || was_damaged),
            None if kind == Kind::Node => Change::of(kind, self.nodes.remove(&key.name) || was_damaged),
            None => self.remove_pod(key),
        }
    }

    /// The objects of a kind that a new listing did not mention.
    pub fn unlisted(&mut self, kind: Kind, is_listed: impl Fn(&Key) -> bool) -> Vec<Key> {
        let unlisted = |key: &Key| !is_listed(key);
        let mut keys: Vec<Key> = match self.store(kind) {
            Some(store) => store.keys().into_iter().filter(unlisted).collect(),
            None if kind == Kind::Node => {
                self.nodes.iter().map(|node| node.object.metadata.key()).filter(unlisted).collect()
            }
            None => {
                let whole = self.waiting.keys().chain(self.failed.iter().map(|(key, _)| key)).cloned();
                whole.chain(self.placed.iter().map(|pod| pod.key())).filter(unlisted).collect()
            }
        };
        keys.extend(self.coverage.damaged(kind).filter(|key| unlisted(key)).cloned());
        keys
    }

    /// Lets go of the status of pods that have recovered, and of events about pods that are well.
    pub fn tidy(&mut self, now: Timestamp) {
        self.now = now;
        let recovered = self.placed.unsettled().filter(|pod| pod.detail.is_some() && pod.has_recovered(now));
        let recovered: Vec<_> = recovered.map(|pod| PodInfo { detail: None, ..PodInfo::clone(pod) }).collect();
        for pod in recovered {
            self.place(Arc::new(pod));
        }
        let head_start = |event: &Event| if event.is_about_restart() { TIME_TO_STOP } else { EVENT_HEAD_START };
        let is_spent = |event: &&Event| {
            event.involved_object.kind == "Pod"
                && !self.waiting.contains_key(&event.subject())
                && !self.is_about_unsettled_pod(event)
                && event.time().is_none_or(|time| now.duration_since(time) > head_start(event))
        };
        let spent: Vec<Key> = self.events.iter().filter(is_spent).map(|event| event.metadata.key()).collect();
        for key in &spent {
            self.events.remove(key);
        }
    }

    /// Puts a pod on its node, in place of any pod of its name.
    pub fn place(&mut self, pod: Arc<PodInfo>) -> Change {
        let change = self.remove_pod(&pod.key());
        self.placed.insert(&pod);
        self.nodes.add_pod(pod);
        Change { reach: Reach::Churn, ..change }
    }

    fn is_about_unsettled_pod(&self, event: &Event) -> bool {
        (event.is_about_startup() || event.is_about_restart())
            && self.placed.get(&event.subject()).is_some_and(|pod| pod.detail.is_some())
    }

    fn put_pod(&mut self, key: Key, pod: Pod) -> Change {
        if let Some(failure) = pod.failure() {
            let change = self.remove_live_pod(&key);
            let is_news = self.failed.put(key, &pod, failure, self.version);
            return if is_news { Change { reach: Reach::Churn, ..change } } else { change };
        }
        if !pod.spec.node_name.is_empty() {
            let placed = PodInfo::new(&pod, self.placed.intern(SharedPodInfo::of(&pod, self.version)));
            let is_known = self.placed.get(&key).is_some_and(|known| **known == placed);
            return if is_known { Change::default() } else { self.place(Arc::new(placed)) };
        }
        if self.waiting.get(&key).is_some_and(|known| **known == pod) {
            return Change::default();
        }
        let mut change = self.remove_pod(&key);
        // The scheduler never places a pod that is being deleted, so nobody waits for it.
        if !pod.metadata.is_terminating() {
            if self.waiting.insert(key.clone(), Arc::new(pod)) {
                change.reach = Reach::Churn;
            }
            change.pod = Some(key);
        }
        change
    }

    fn remove_pod(&mut self, key: &Key) -> Change {
        if self.failed.remove(key) { Change { pod: None, reach: Reach::Churn } } else { self.remove_live_pod(key) }
    }

    fn remove_live_pod(&mut self, key: &Key) -> Change {
        let placed = self.placed.remove(key).inspect(|pod| self.nodes.remove_pod(pod));
        let was_nominated = self.waiting.remove(key);
        let took_room = was_nominated == Some(true) || placed.is_some();
        Change { pod: was_nominated.map(|_| key.clone()), reach: if took_room { Reach::Churn } else { Reach::Nobody } }
    }

    /// Pods and nodes have indexes of their own.
    fn store(&mut self, kind: Kind) -> Option<&mut dyn AnyStore> {
        Some(match kind {
            Kind::Node | Kind::Pod => return None,
            Kind::Namespace => &mut self.namespaces,
            Kind::Event => &mut self.events,
            Kind::ConfigMap => &mut self.autoscaler_statuses,
            Kind::ResourceQuota => &mut self.quotas,
            Kind::HorizontalPodAutoscaler => &mut self.pod_autoscalers,
            Kind::LimitRange => &mut self.limit_ranges,
            Kind::PersistentVolumeClaim => &mut self.volume_claims,
            Kind::PersistentVolume => &mut self.volumes,
            Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet | Kind::Job | Kind::CronJob => {
                self.workloads.entry(kind).or_default()
            }
            Kind::RuntimeClass => &mut self.runtime_classes,
            Kind::PriorityClass => &mut self.priority_classes,
            Kind::PodDisruptionBudget => &mut self.budgets,
            Kind::StorageClass => &mut self.storage_classes,
            Kind::CSINode => &mut self.csi_nodes,
            Kind::CSIDriver => &mut self.csi_drivers,
            Kind::CSIStorageCapacity => &mut self.storage_capacities,
            Kind::VolumeAttachment => &mut self.attachments,
            Kind::DeviceClass => &mut self.device_classes,
            Kind::ResourceClaim => &mut self.resource_claims,
            Kind::ResourceClaimTemplate => &mut self.resource_claim_templates,
            Kind::ResourceSlice => &mut self.resource_slices,
            Kind::DeviceTaintRule => &mut self.device_taint_rules,
            Kind::NodePool => &mut self.node_pools,
            Kind::NodeClaim => &mut self.node_claims,
            Kind::Workload => &mut self.kueue.workloads,
            Kind::Service => &mut self.services,
            Kind::ServiceAccount => &mut self.service_accounts,
            Kind::MutatingWebhookConfiguration => &mut self.mutating_webhooks,
            Kind::ValidatingWebhookConfiguration => &mut self.validating_webhooks,
            Kind::LocalQueue => &mut self.kueue.local_queues,
            Kind::ClusterQueue => &mut self.kueue.cluster_queues,
            Kind::Cohort => &mut self.kueue.cohorts,
            Kind::ResourceFlavor => &mut self.kueue.flavors,
            Kind::AdmissionCheck => &mut self.kueue.checks,
            Kind::WorkloadPriorityClass => &mut self.kueue.priority_classes,
            Kind::PodGroup => &mut self.gangs.native,
            Kind::GangWorkload => &mut self.gangs.native_workloads,
            Kind::CoschedulingPodGroup => &mut self.gangs.coscheduling,
            Kind::VolcanoPodGroup => &mut self.gangs.volcano,
            Kind::VolcanoQueue => &mut self.gangs.volcano_queues,
        })
    }
}
