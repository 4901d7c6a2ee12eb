//! The compact model of a cluster. Watches, lists and files all feed it through [`Cluster::apply`].
//!
//! Whatever order objects arrive in, the same objects give the same model. A clone shares all its data with the
//! original until either changes, so it takes the same short time at any size.

mod admission;
mod agents;
mod attachments;
mod changes;
mod chunks;
mod coverage;
mod domains;
mod events;
mod failed;
mod gangs;
mod limit_ranges;
mod node_info;
mod node_summary;
mod nodes;
mod outages;
mod owners;
pub mod platforms;
mod pod_index;
mod pod_info;
mod pod_security;
mod pools;
mod profiles;
mod quota;
mod refusal;
mod requests;
mod resources;
mod status_detail;
mod store;
#[cfg(test)]
mod tests;
mod version;
mod waiting;
mod webhooks;
mod workloads;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

pub use self::{
    agents::{Agent, AgentState, NodePlugin},
    changes::{Change, Reach},
    coverage::{Access, Coverage, Field},
    domains::Domains,
    failed::FailedPod,
    gangs::{Gang, GangRef, GangSystem, Minimum},
    node_info::{NodeInfo, NodeType, Origin},
    nodes::Nodes,
    outages::{Outage, OutageKind, Outages},
    owners::{Owner, WorkloadId},
    pod_index::PodIndex,
    pod_info::{HostPort, PodInfo, SharedPodInfo},
    pools::POOL_LABELS,
    profiles::{Plugin, Profile, Profiles, ScoringStrategy},
    quota::quota_usage,
    refusal::{Bound, BrokenBound, DownWebhook, QuotaExcess, Refusal},
    requests::{Part, parts_of, requests_of, requests_with_devices},
    resources::{CPU, MEMORY, PODS, Resource, Resources},
    status_detail::StatusDetail,
    version::Version,
    waiting::EquivalenceClass,
};
use self::{
    attachments::AttachmentStore, events::Events, failed::FailedPods, gangs::Gangs, store::Store, waiting::WaitingPods,
    workloads::WorkloadStore,
};
use crate::k8s::*;

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    pub version: Version,
    /// The moment that the model describes. A device's binding times out by it.
    pub now: Timestamp,
    pub profiles: Arc<Profiles>,
    pub coverage: Coverage,
    pub nodes: Nodes,
    pub placed: PodIndex,
    pub waiting: WaitingPods,
    pub failed: FailedPods,
    pub events: Events,
    pub namespaces: Store<Bare>,
    pub workloads: BTreeMap<Kind, WorkloadStore>,
    pub pod_autoscalers: Store<HorizontalPodAutoscaler>,
    pub limit_ranges: Store<LimitRange>,
    pub quotas: Store<ResourceQuota>,
    pub runtime_classes: Store<RuntimeClass>,
    pub priority_classes: Store<PriorityClass>,
    pub budgets: Store<PodDisruptionBudget>,
    pub volume_claims: Store<PersistentVolumeClaim>,
    pub volumes: Store<PersistentVolume>,
    pub storage_classes: Store<StorageClass>,
    pub csi_nodes: Store<CsiNode>,
    pub csi_drivers: Store<CsiDriver>,
    pub storage_capacities: Store<StorageCapacity>,
    pub attachments: AttachmentStore,
    pub device_classes: Store<DeviceClass>,
    pub resource_claims: Store<ResourceClaim>,
    pub resource_claim_templates: Store<ResourceClaimTemplate>,
    pub resource_slices: Store<ResourceSlice>,
    pub device_taint_rules: Store<DeviceTaintRule>,
    pub autoscaler_statuses: Store<StatusMap>,
    pub node_pools: Store<NodePool>,
    pub node_claims: Store<Conditioned>,
    pub services: Store<Service>,
    pub service_accounts: Store<Bare>,
    pub mutating_webhooks: Store<WebhookConfiguration>,
    pub validating_webhooks: Store<WebhookConfiguration>,
    pub kueue: Kueue,
    pub gangs: Gangs,
}

#[derive(Clone, Debug, Default)]
pub struct Kueue {
    pub workloads: Store<QueuedWorkload>,
    pub local_queues: Store<LocalQueue>,
    pub cluster_queues: Store<ClusterQueue>,
    pub cohorts: Store<ClusterQueue>,
    pub flavors: Store<ResourceFlavor>,
    pub checks: Store<AdmissionCheck>,
    pub priority_classes: Store<Bare>,
}

impl Cluster {
    pub fn workloads_of_kind(&self, kind: Kind) -> impl Iterator<Item = &Workload> {
        self.workloads.get(&kind).into_iter().flat_map(|store| store.iter())
    }
}
