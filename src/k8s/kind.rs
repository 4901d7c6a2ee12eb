//! The table of kinds that podfit reads. Watches, lists, files and snapshots all go by it.

use serde::{Deserialize, Deserializer, Serialize};

use super::*;

macro_rules! kinds {
    ($($kind:ident($type:ty): $group:literal $versions:tt $plural:literal $scope:ident,)*) => {
        /// Each variant has its name in the API.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $($kind,)*
        }

        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "kind")]
        pub enum Object {
            $($kind(Box<$type>),)*
        }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind,)*];

            pub fn api(self) -> KindApi {
                match self {
                    $(Kind::$kind => KindApi {
                        name: stringify!($kind),
                        group: $group,
                        versions: &$versions,
                        plural: $plural,
                        scope: Scope::$scope,
                    },)*
                }
            }
        }

        impl Object {
            pub fn decode<'de, D: Deserializer<'de>>(kind: Kind, from: D) -> Result<Self, D::Error> {
                let mut object = match kind {
                    $(Kind::$kind => Object::$kind(Deserialize::deserialize(from)?),)*
                };
                object.tidy();
                Ok(object)
            }

            pub fn kind(&self) -> Kind {
                match self {
                    $(Object::$kind(_) => Kind::$kind,)*
                }
            }

            pub fn meta(&self) -> &Meta {
                match self {
                    $(Object::$kind(object) => &object.metadata,)*
                }
            }

            pub fn meta_mut(&mut self) -> &mut Meta {
                match self {
                    $(Object::$kind(object) => &mut object.metadata,)*
                }
            }
        }
    };
}

kinds! {
    Node(Node): "" ["v1"] "nodes" Cluster,
    Pod(Pod): "" ["v1"] "pods" Namespace,
    Namespace(Bare): "" ["v1"] "namespaces" Cluster,
    Event(Event): "" ["v1"] "events" Namespace,
    ConfigMap(StatusMap): "" ["v1"] "configmaps" Namespace,
    LimitRange(LimitRange): "" ["v1"] "limitranges" Namespace,
    ResourceQuota(ResourceQuota): "" ["v1"] "resourcequotas" Namespace,
    PersistentVolumeClaim(PersistentVolumeClaim): "" ["v1"] "persistentvolumeclaims" Namespace,
    PersistentVolume(PersistentVolume): "" ["v1"] "persistentvolumes" Cluster,
    Deployment(Workload): "apps" ["v1"] "deployments" Namespace,
    ReplicaSet(Workload): "apps" ["v1"] "replicasets" Namespace,
    StatefulSet(Workload): "apps" ["v1"] "statefulsets" Namespace,
    DaemonSet(Workload): "apps" ["v1"] "daemonsets" Namespace,
    Job(Workload): "batch" ["v1"] "jobs" Namespace,
    CronJob(Workload): "batch" ["v1"] "cronjobs" Namespace,
    HorizontalPodAutoscaler(HorizontalPodAutoscaler): "autoscaling" ["v2"] "horizontalpodautoscalers" Namespace,
    RuntimeClass(RuntimeClass): "node.k8s.io" ["v1"] "runtimeclasses" Cluster,
    PriorityClass(PriorityClass): "scheduling.k8s.io" ["v1"] "priorityclasses" Cluster,
    PodDisruptionBudget(PodDisruptionBudget): "policy" ["v1"] "poddisruptionbudgets" Namespace,
    StorageClass(StorageClass): "storage.k8s.io" ["v1"] "storageclasses" Cluster,
    CSINode(CsiNode): "storage.k8s.io" ["v1"] "csinodes" Cluster,
    CSIDriver(CsiDriver): "storage.k8s.io" ["v1"] "csidrivers" Cluster,
    CSIStorageCapacity(StorageCapacity): "storage.k8s.io" ["v1"] "csistoragecapacities" Namespace,
    VolumeAttachment(VolumeAttachment): "storage.k8s.io" ["v1"] "volumeattachments" Cluster,
    DeviceClass(DeviceClass): "resource.k8s.io" ["v1"] "deviceclasses" Cluster,
    ResourceClaim(ResourceClaim): "resource.k8s.io" ["v1"] "resourceclaims" Namespace,
    ResourceClaimTemplate(ResourceClaimTemplate): "resource.k8s.io" ["v1"] "resourceclaimtemplates" Namespace,
    ResourceSlice(ResourceSlice): "resource.k8s.io" ["v1"] "resourceslices" Cluster,
    NodePool(NodePool): "karpenter.sh" ["v1"] "nodepools" Cluster,
    NodeClaim(Conditioned): "karpenter.sh" ["v1"] "nodeclaims" Cluster,
    Workload(Conditioned): "kueue.x-k8s.io" ["v1beta2", "v1beta1"] "workloads" Namespace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespace,
}

/// Where the API serves a kind.
#[derive(Clone, Copy, Debug)]
pub struct KindApi {
    pub name: &'static str,
    pub group: &'static str,
    /// The versions that podfit can read, best first.
    pub versions: &'static [&'static str],
    pub plural: &'static str,
    pub scope: Scope,
}

impl KindApi {
    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() { version.to_owned() } else { format!("{}/{version}", self.group) }
    }

    pub fn preferred_api_version(&self) -> String {
        self.api_version(self.versions.first().unwrap_or(&"v1"))
    }
}

impl Kind {
    /// The kind that an object or a reference names. Other groups reuse these names: Volcano has a `Job`.
    pub fn of(api_version: &str, name: &str) -> Option<Self> {
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let group = if group == "events.k8s.io" { "" } else { group };
        let kind = Self::ALL.iter().copied().find(|kind| kind.api().name == name)?;
        // The beta forms of the device APIs differ from v1; every other kind has kept its shape.
        let readable = group != "resource.k8s.io" || kind.api().versions.contains(&version);
        (api_version.is_empty() || (kind.api().group == group && readable)).then_some(kind)
    }

    pub fn makes_pods(self) -> bool {
        matches!(self.api().group, "apps" | "batch")
    }
}

impl Object {
    pub fn as_workload(&self) -> Option<&Workload> {
        match self {
            Self::Deployment(workload)
            | Self::ReplicaSet(workload)
            | Self::StatefulSet(workload)
            | Self::DaemonSet(workload)
            | Self::Job(workload)
            | Self::CronJob(workload) => Some(workload),
            _ => None,
        }
    }

    /// Whether any analysis looks at the object. Those that none does are never held.
    pub fn is_read(&self) -> bool {
        match self {
            Self::Pod(pod) => !pod.is_finished(),
            Self::Event(event) => event.is_read(),
            Self::ConfigMap(map) => map.is_autoscaler_status(),
            _ => true,
        }
    }

    fn tidy(&mut self) {
        if self.kind().api().scope == Scope::Cluster {
            self.meta_mut().namespace = Str::default();
        }
        match self {
            Self::Pod(pod) => pod.spec.forget_arguments(),
            Self::Node(node) => node.tidy(),
            Self::LimitRange(range) => range.tidy(),
            Self::Deployment(workload)
            | Self::ReplicaSet(workload)
            | Self::StatefulSet(workload)
            | Self::DaemonSet(workload)
            | Self::Job(workload)
            | Self::CronJob(workload) => workload.tidy(),
            _ => {}
        }
    }
}
