//! The table of kinds that podfit reads. Watches, lists, files and snapshots all go by it.

use serde::{Deserialize, Deserializer, Serialize};

use super::*;

macro_rules! kinds {
    ($($kind:ident($type:ty) $(as $name:literal)?: $group:literal $versions:tt $plural:literal $scope:ident,)*) => {
        /// A group and a kind. A variant has the kind's name in the API, unless another group has that name too.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $($kind,)*
        }

        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "kind")]
        pub enum Object {
            $($(#[serde(rename = $name)])? $kind(Box<$type>),)*
        }

        impl Kind {
            pub const ALL: &[Kind] = &[$(Kind::$kind,)*];

            pub fn api(self) -> KindApi {
                match self {
                    $(Kind::$kind => KindApi {
                        name: [$($name,)? stringify!($kind)][0],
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
    Service(Service): "" ["v1"] "services" Namespace,
    ServiceAccount(Bare): "" ["v1"] "serviceaccounts" Namespace,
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
    DeviceTaintRule(DeviceTaintRule): "resource.k8s.io" ["v1", "v1beta2", "v1alpha3"] "devicetaintrules" Cluster,
    NodePool(NodePool): "karpenter.sh" ["v1"] "nodepools" Cluster,
    NodeClaim(Conditioned): "karpenter.sh" ["v1"] "nodeclaims" Cluster,
    MutatingWebhookConfiguration(WebhookConfiguration): "admissionregistration.k8s.io" ["v1"] "mutatingwebhookconfigurations" Cluster,
    ValidatingWebhookConfiguration(WebhookConfiguration): "admissionregistration.k8s.io" ["v1"] "validatingwebhookconfigurations" Cluster,
    Workload(QueuedWorkload): "kueue.x-k8s.io" ["v1beta2", "v1beta1"] "workloads" Namespace,
    LocalQueue(LocalQueue): "kueue.x-k8s.io" ["v1beta2", "v1beta1"] "localqueues" Namespace,
    ClusterQueue(ClusterQueue): "kueue.x-k8s.io" ["v1beta2", "v1beta1"] "clusterqueues" Cluster,
    Cohort(ClusterQueue): "kueue.x-k8s.io" ["v1beta2", "v1beta1", "v1alpha1"] "cohorts" Cluster,
    ResourceFlavor(ResourceFlavor): "kueue.x-k8s.io" ["v1beta2", "v1beta1"] "resourceflavors" Cluster,
    AdmissionCheck(AdmissionCheck): "kueue.x-k8s.io" ["v1beta2", "v1beta1"] "admissionchecks" Cluster,
    WorkloadPriorityClass(Bare): "kueue.x-k8s.io" ["v1beta2", "v1beta1"] "workloadpriorityclasses" Cluster,
    PodGroup(PodGroup): "scheduling.k8s.io" ["v1beta1", "v1alpha3", "v1alpha2"] "podgroups" Namespace,
    GangWorkload(GangWorkload) as "Workload": "scheduling.k8s.io" ["v1alpha1"] "workloads" Namespace,
    CoschedulingPodGroup(PodGroup) as "PodGroup": "scheduling.x-k8s.io" ["v1alpha1"] "podgroups" Namespace,
    VolcanoPodGroup(PodGroup) as "PodGroup": "scheduling.volcano.sh" ["v1beta1"] "podgroups" Namespace,
    VolcanoQueue(VolcanoQueue) as "Queue": "scheduling.volcano.sh" ["v1beta1"] "queues" Cluster,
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
        let is_it = |api: KindApi| api.name == name && (api_version.is_empty() || api.group == group);
        let kind = Self::ALL.iter().copied().find(|kind| is_it(kind.api()))?;
        // The beta forms of the device APIs differ from v1; every other kind has kept its shape.
        (group != "resource.k8s.io" || kind.api().versions.contains(&version)).then_some(kind)
    }

    pub fn makes_pods(self) -> bool {
        matches!(self.api().group, "apps" | "batch")
    }
}

impl Object {
    /// What stands in for an object that cannot be decoded. Only a pod on a node has one: its room is not free.
    pub fn unreadable(kind: Kind, json: &str) -> Option<Self> {
        let value: serde_json::Value = serde_json::from_str(json).ok().filter(|_| kind == Kind::Pod)?;
        let text = |path| value.pointer(path).and_then(|field| field.as_str()).map(Str::new).unwrap_or_default();
        let (name, namespace, uid) = (text("/metadata/name"), text("/metadata/namespace"), text("/metadata/uid"));
        let pod = Pod {
            metadata: Meta { name, namespace, uid, ..Meta::default() },
            spec: PodSpec {
                node_name: text("/spec/nodeName"),
                containers: vec![Container::default()],
                ..PodSpec::default()
            },
            status: PodStatus { phase: text("/status/phase"), podfit_unreadable: true, ..PodStatus::default() },
        };
        (!pod.spec.node_name.is_empty()).then(|| Self::Pod(Box::new(pod)))
    }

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

    /// The spec of a pod, or of a workload's template.
    pub fn pod_spec_mut(&mut self) -> Option<&mut PodSpec> {
        if let Self::Pod(pod) = self {
            return Some(&mut pod.spec);
        }
        let spec = &mut self.as_workload_mut()?.spec;
        let template = match &mut spec.job_template {
            Some(job) => &mut job.spec.template,
            None => &mut spec.template,
        };
        Some(&mut template.as_mut()?.spec)
    }

    pub fn as_workload_mut(&mut self) -> Option<&mut Workload> {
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
            Self::Pod(pod) => !pod.is_finished() || pod.failure().is_some(),
            Self::Workload(queued) => !queued.is("Finished"),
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
            Self::Pod(pod) => {
                pod.spec.forget_arguments();
                pod.status.forget_logs();
            }
            Self::Node(node) => node.tidy(),
            // A cluster has many, and of their metadata only the names are read, and which are hooks.
            Self::Service(_) | Self::ServiceAccount(_) => {
                let Key { namespace, name } = self.meta().key();
                let mut annotations = self.meta().annotations.clone();
                annotations.retain(|key, _| [annotation::HELM_HOOK, annotation::ARGO_HOOK].contains(&key.as_str()));
                *self.meta_mut() = Meta { name, namespace, annotations, ..Meta::default() };
            }
            Self::MutatingWebhookConfiguration(webhooks) | Self::ValidatingWebhookConfiguration(webhooks) => {
                webhooks.tidy();
            }
            Self::Workload(queued) => queued.tidy(),
            Self::LimitRange(range) => range.tidy(),
            _ => self.as_workload_mut().into_iter().for_each(Workload::tidy),
        }
        self.meta_mut().forget_managers();
    }
}
