//! Metadata and conditions, common to every kind.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de};

use super::{Labels, Str, time};

const MAX_NAME_BYTES: usize = 253;

pub const INSTANCE_LABEL: &str = "app.kubernetes.io/instance";

/// The annotations that podfit reads. No other is ever held.
pub mod annotation {
    pub const ACCEPT: &str = "podfit.dev/accept";
    /// A container's name follows.
    pub const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
    pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
    pub const ARGO_TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
    pub const AUTOSCALER_UPDATED: &str = "cluster-autoscaler.kubernetes.io/last-updated";
    pub const BETA_STORAGE_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
    pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
    pub const CLUSTER_API_OWNER: &str = "cluster.x-k8s.io/owner-name";
    pub const DEFAULT_STORAGE_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
    pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
    pub const EXTENDED_RESOURCE_CLAIM: &str = "resource.kubernetes.io/extended-resource-claim";
    pub const HELM_HOOK: &str = "helm.sh/hook";
    pub const HELM_RELEASE: &str = "meta.helm.sh/release-name";
    pub const IGNORE: &str = "podfit.dev/ignore";
    pub const KAI_GROUP: &str = "pod-group-name";
    pub const KUEUE_GROUP: &str = "kueue.x-k8s.io/pod-group-name";
    pub const KUEUE_GROUP_SIZE: &str = "kueue.x-k8s.io/pod-group-total-count";
    pub const KUEUE_WORKLOAD: &str = "kueue.x-k8s.io/workload";
    pub const MIGRATED_PLUGINS: &str = "storage.alpha.kubernetes.io/migrated-plugins";
    pub const MIRROR_POD: &str = "kubernetes.io/config.mirror";
    pub const OCI_NODE_POOL: &str = "oci.oraclecloud.com/node-pool-id";
    pub const OPENSHIFT_MACHINE: &str = "machine.openshift.io/machine";
    pub const PODFIT_STATE: &str = "podfit.dev/state";
    pub const PROVISIONING_REQUEST: &str = "autoscaling.x-k8s.io/consume-provisioning-request";
    pub const REVISION: &str = "deployment.kubernetes.io/revision";
    pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
    pub const SCALE_UP_DELAY: &str = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay";
    pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
    pub const VOLCANO_GROUP: &str = "scheduling.k8s.io/group-name";
    pub const VPA_UPDATES: &str = "vpaUpdates";
    pub const YUNIKORN_GROUP: &str = "yunikorn.apache.org/task-group-name";

    pub(super) const ALL: &[&str] = &[
        ACCEPT,
        ARGO_HOOK,
        ARGO_TRACKING_ID,
        AUTOSCALER_UPDATED,
        BETA_STORAGE_CLASS,
        BIND_COMPLETED,
        CLUSTER_API_OWNER,
        DEFAULT_STORAGE_CLASS,
        DO_NOT_DISRUPT,
        EXTENDED_RESOURCE_CLAIM,
        HELM_HOOK,
        HELM_RELEASE,
        IGNORE,
        KAI_GROUP,
        KUEUE_GROUP,
        KUEUE_GROUP_SIZE,
        KUEUE_WORKLOAD,
        MIGRATED_PLUGINS,
        MIRROR_POD,
        OCI_NODE_POOL,
        OPENSHIFT_MACHINE,
        PODFIT_STATE,
        PROVISIONING_REQUEST,
        REVISION,
        SAFE_TO_EVICT,
        SCALE_UP_DELAY,
        SELECTED_NODE,
        VOLCANO_GROUP,
        VPA_UPDATES,
        YUNIKORN_GROUP,
    ];
}

lean! {
    pub struct Meta {
        pub name: Str,
        pub generate_name: Str,
        pub namespace: Str,
        pub uid: Str,
        pub generation: i64,
        pub labels: Labels,
        #[serde(deserialize_with = "known_annotations")]
        pub annotations: Labels,
        pub owner_references: Vec<OwnerReference>,
        /// Once the object is decoded, only Argo CD's entry.
        pub managed_fields: Vec<ManagedFields>,
        #[serde(deserialize_with = "time::past")]
        pub creation_timestamp: Option<Timestamp>,
        #[serde(deserialize_with = "time::deadline")]
        pub deletion_timestamp: Option<Timestamp>,
    }

    pub struct ManagedFields {
        pub manager: Str,
        // These are held only while the object is decoded.
        pub subresource: Str,
        pub time: Str,
    }

    pub struct OwnerReference {
        #[serde(deserialize_with = "bounded_name")]
        pub api_version: Str,
        #[serde(deserialize_with = "bounded_name")]
        pub kind: Str,
        #[serde(deserialize_with = "bounded_name")]
        pub name: Str,
        #[serde(deserialize_with = "bounded_name")]
        pub uid: Str,
        pub controller: bool,
    }

    pub struct Condition {
        pub r#type: Str,
        pub status: Str,
        pub reason: Str,
        pub message: Str,
        #[serde(deserialize_with = "time::past")]
        pub last_transition_time: Option<Timestamp>,
        /// Of a Deployment's `Progressing`: when its rollout last moved.
        #[serde(deserialize_with = "time::past")]
        pub last_update_time: Option<Timestamp>,
    }

    /// The status of a kind of which podfit reads only the conditions.
    pub struct Conditions {
        pub conditions: Vec<Condition>,
    }

    pub struct Named {
        pub name: Str,
    }

    /// A field of which only the presence matters.
    pub struct Present {}

    /// A kind of which podfit reads only the metadata.
    pub struct Bare {
        pub metadata: Meta,
    }
}

/// Identifies an object within its kind. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Str,
    pub name: Str,
}

impl Key {
    pub fn new(namespace: &Str, name: &Str) -> Self {
        Self { namespace: namespace.clone(), name: name.clone() }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.namespace, self.name)
    }
}

impl Meta {
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    pub fn is_controlled_by(&self, owner: &Meta) -> bool {
        self.controller().is_some_and(|controller| controller.uid == owner.uid)
    }

    pub fn is_annotated(&self, key: &str, value: &str) -> bool {
        self.annotations.get(key).is_some_and(|own| own == value)
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// When its status was last written. kubectl leaves that out of what it prints.
    pub(super) fn status_written(&self) -> Option<Timestamp> {
        let of_status = self.managed_fields.iter().filter(|entry| entry.subresource == "status");
        of_status.filter_map(|entry| entry.time.parse().ok()).max()
    }

    pub(super) fn forget_managers(&mut self) {
        let is_argo = |manager: &str| matches!(manager, "argocd-controller" | "argocd-application-controller");
        let argo = self.managed_fields.iter().find(|entry| is_argo(&entry.manager));
        let kept = argo.map(|entry| ManagedFields { manager: entry.manager.clone(), ..ManagedFields::default() });
        self.managed_fields = Vec::from_iter(kept);
    }

    /// The Argo CD application that manages the object. The name is empty if only the field manager tells of one.
    pub fn argo_application(&self) -> Option<Str> {
        let tracked = self.annotations.get(annotation::ARGO_TRACKING_ID).and_then(|id| id.split(':').next());
        // Before 3.0 its only mark is a label that any chart may set, so the field manager must bear it out.
        let is_applied = !self.managed_fields.is_empty();
        let by_label = is_applied.then(|| self.labels.get(INSTANCE_LABEL).cloned().unwrap_or_default());
        tracked.map(Str::new).or_else(|| self.labels.get("argocd.argoproj.io/instance").cloned()).or(by_label)
    }
}

impl Condition {
    pub fn find<'a>(conditions: &'a [Self], r#type: &str) -> Option<&'a Self> {
        conditions.iter().find(|condition| condition.r#type == r#type)
    }

    pub fn is_true(&self) -> bool {
        self.status == "True"
    }
}

/// For a name whose length the API server does not check. No object has a longer one, and a diagnosis repeats it.
pub(super) fn bounded_name<'de, D: Deserializer<'de>>(from: D) -> Result<Str, D::Error> {
    let name = Str::deserialize(from)?;
    Ok(if name.len() > MAX_NAME_BYTES { name[..name.floor_char_boundary(MAX_NAME_BYTES)].into() } else { name })
}

fn known_annotations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    struct Known;

    impl<'de> de::Visitor<'de> for Known {
        type Value = Labels;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a mapping of annotations")
        }

        fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Labels, A::Error> {
            let mut kept = Labels::new();
            while let Some(key) = entries.next_key::<Str>()? {
                if annotation::ALL.contains(&key.as_str()) || key.starts_with(annotation::APP_ARMOR) {
                    kept.insert(key, entries.next_value()?);
                } else {
                    entries.next_value::<de::IgnoredAny>()?;
                }
            }
            Ok(kept)
        }
    }

    deserializer.deserialize_map(Known)
}
