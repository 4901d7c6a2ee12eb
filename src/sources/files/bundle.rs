//! Unpacked support bundles, which hold much that is no Kubernetes object beside the lists that are.

use std::{ffi::OsStr, path::Path};

use crate::k8s::Kind;

/// What bundles call some kinds, beside their plurals.
const SHORT_NAMES: [(&str, Kind); 3] =
    [("pvcs", Kind::PersistentVolumeClaim), ("pvs", Kind::PersistentVolume), ("resourcequota", Kind::ResourceQuota)];

/// A layout, by the program that writes it.
#[derive(Clone, Copy, PartialEq)]
pub enum Bundle {
    /// troubleshoot.sh.
    Troubleshoot,
    /// OpenShift's must-gather, and `oc adm inspect`.
    MustGather,
    /// support-bundle-kit, of Rancher's Harvester and Longhorn.
    Rancher,
    /// `cilium sysdump`.
    Sysdump,
    Sonobuoy,
}

impl Bundle {
    /// The layout that alone has such a file. Its path is from the parent of the folder that was named. Any repository
    /// may have a folder named `namespaces`, so that is no mark.
    pub fn marked_by(file: &Path) -> Option<Self> {
        if is_below(file, &["cluster-resources"]) {
            Some(Self::Troubleshoot)
        } else if is_below(file, &["cluster-scoped-resources"]) {
            Some(Self::MustGather)
        } else if is_below(file, &["yamls", "cluster"]) || is_below(file, &["yamls", "namespaced"]) {
            Some(Self::Rancher)
        } else if is_below(file, &["resources", "cluster"]) && stem(file).starts_with("core_v1_") {
            Some(Self::Sonobuoy)
        } else if stem(file).starts_with("k8s-nodes-2") || stem(file).starts_with("k8s-pods-2") {
            Some(Self::Sysdump)
        } else {
            None
        }
    }

    /// Whether its program saves only the namespaces of the product that is to be supported.
    pub fn leaves_out_namespaces(self) -> bool {
        matches!(self, Self::MustGather | Self::Rancher)
    }

    /// Whether the file is where the cluster's objects are. One elsewhere, such as a static pod's manifest from a
    /// node's disk, is not of the API.
    pub fn has_objects_in(self, file: &Path) -> bool {
        let is_in = |folders: &[&str]| folders.iter().any(|folder| is_below(file, &[folder]));
        match self {
            Self::Troubleshoot => is_in(&["cluster-resources"]),
            Self::MustGather => is_in(&["cluster-scoped-resources", "namespaces"]),
            Self::Rancher => is_in(&["yamls"]),
            Self::Sonobuoy => is_in(&["resources"]),
            Self::Sysdump => !folders(file).any(|folder| folder.starts_with("cilium-bugtool-")),
        }
    }
}

/// The kind that a file's path promises: `pods/shop.json`, `core/pods.yaml`, `k8s-pods-DATE.yaml`, `core_v1_pods.json`.
pub fn kind_by_name(file: &Path) -> Option<Kind> {
    // Only a group's folder has a dot. Longhorn, for one, has `nodes` too.
    let group = folders(file).rev().take(2).find(|folder| folder.contains('.') && *folder != "." && *folder != "..");
    let is_foreign =
        group.is_some_and(|group| group.ends_with(".io") || group.ends_with(".com") || group.ends_with(".sh"));
    let named = |name: &str| {
        let name = name.replace('-', "");
        let short = SHORT_NAMES.iter().find(|(short, _)| *short == name).map(|(_, kind)| *kind);
        let is_in_group = |kind: &Kind| !is_foreign || Some(kind.api().group) == group;
        Kind::ALL.iter().copied().filter(is_in_group).find(|kind| kind.api().plural == name).or(short)
    };
    let own = stem(file).trim_start_matches("k8s-").trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
    folders(file).next_back().and_then(named).or_else(|| named(own.rsplit('_').next()?))
}

fn stem(file: &Path) -> &str {
    file.file_stem().and_then(OsStr::to_str).unwrap_or_default()
}

fn folders(file: &Path) -> impl DoubleEndedIterator<Item = &str> {
    file.parent().into_iter().flat_map(Path::iter).filter_map(OsStr::to_str)
}

/// Whether these folders lead to the file, one within the other.
fn is_below(file: &Path, names: &[&str]) -> bool {
    folders(file).collect::<Vec<_>>().windows(names.len()).any(|found| found == names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_the_kind() {
        for (path, kind) in [
            ("cluster-resources/pods/jobs.json", Some(Kind::Pod)),
            ("cluster-resources/pod-disruption-budgets/shop.json", Some(Kind::PodDisruptionBudget)),
            ("cluster-resources/pvs.json", Some(Kind::PersistentVolume)),
            ("cluster-resources/pods-errors.json", None),
            ("cluster-resources/custom-resources/nodes.longhorn.io.json", None),
            ("namespaces/jobs/core/pods.yaml", Some(Kind::Pod)),
            ("cluster-scoped-resources/core/nodes/ip-10.ec2.internal.yaml", Some(Kind::Node)),
            ("yamls/namespaced/a/longhorn.io/v1beta2/nodes.yaml", None),
            ("yamls/cluster/storage.k8s.io/v1/csinodes.yaml", Some(Kind::CSINode)),
            ("dump.d/k8s-pods-20260309-080000.yaml", Some(Kind::Pod)),
            ("resources/ns/shop/apps_v1_replicasets.json", Some(Kind::ReplicaSet)),
        ] {
            assert_eq!(kind_by_name(Path::new(path)), kind, "{path}");
        }
    }
}
