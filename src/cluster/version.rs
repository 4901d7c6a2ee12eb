//! The server's version, and every scheduling rule that depends on it.
//!
//! A rule whose fields the API server drops while its gate is off is not here: a stored field reveals it.

use std::{fmt, str::FromStr};

const EMULATING: &str = " emulating 1.";

/// A release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    /// Of the binary. Rules that have no feature gate go by it.
    minor: u32,
    patch: u32,
    /// The release whose feature gates it has: its own, unless it emulates an older one.
    gates: u32,
}

impl Version {
    /// The newest release whose rules podfit has.
    pub const NEWEST_KNOWN: Self = Self::new(37, 0);
    pub const OLDEST_SUPPORTED: Self = Self::new(29, 0);
    /// A placed pod that these releases count alike is counted alike by all.
    pub const COUNTING_PODS_DIFFERENTLY: [Self; 3] = [Self::OLDEST_SUPPORTED, Self::new(36, 0), Self::new(37, 0)];

    const fn new(minor: u32, patch: u32) -> Self {
        Self { minor, patch, gates: minor }
    }

    /// With the `emulationMinor` of `/version`.
    pub fn emulating(self, minor: &str) -> Self {
        Self { gates: minor.trim_end_matches('+').parse().map_or(self.gates, |minor| self.minor.min(minor)), ..self }
    }

    /// Such as `1.34`.
    pub fn release(self) -> String {
        format!("1.{}", self.minor)
    }

    pub fn is_newer_than_known(self) -> bool {
        self.minor > Self::NEWEST_KNOWN.minor
    }

    /// The minor release whose Pod Security checks apply in a namespace that may be `pinned` to one.
    pub fn pod_security_release(self, pinned: Option<u32>) -> u32 {
        pinned.unwrap_or(self.gates).min(self.gates)
    }

    pub fn relaxes_security_in_user_namespaces(self) -> bool {
        self.gates >= 35
    }

    pub fn counts_resizes(self) -> bool {
        self.gates >= 33
    }

    pub fn counts_pod_level_resizes(self) -> bool {
        self.gates >= 36
    }

    /// Before that, the larger size was taken container by container.
    pub fn compares_resizes_by_pod_totals(self) -> bool {
        self.minor >= 37
    }

    pub fn has_pod_level_resources(self) -> bool {
        self.gates >= 34
    }

    pub fn merges_affinity_label_keys(self) -> bool {
        self.gates >= 31
    }

    pub fn counts_ports_of_sidecars(self) -> bool {
        self.minor >= 34
    }

    pub fn counts_volume_attachments(self) -> bool {
        self.minor >= 32
    }

    pub fn migrates_portworx(self) -> bool {
        self.gates >= 31
    }

    /// Before that, a node's CSINode had to list the plugin as migrated.
    pub fn migrates_portworx_on_every_node(self) -> bool {
        self.minor >= 36
    }

    /// The host names in a bound local volume were taken for node names, until a patch of each release mended that.
    pub fn narrows_by_local_volumes(self) -> bool {
        matches!((self.minor, self.patch), (..=28, _) | (29, ..=10) | (30, ..=6) | (31, ..=2))
    }

    /// The incoming pod's `namespaceSelector` is also tried against no labels at all.
    pub fn tries_namespace_selector_on_no_labels(self) -> bool {
        self.minor >= 34
    }

    /// Before that the field is stored but not read.
    pub fn matches_volume_attributes_classes(self) -> bool {
        self.minor >= 31
    }

    /// `nominatedNodeName` is also set while a pod is being bound, so it no longer proves a preemption.
    pub fn nominates_while_binding(self) -> bool {
        self.gates >= 35
    }

    pub fn checks_declared_features(self) -> bool {
        self.gates >= 36
    }

    /// Before that an incomplete pool gave its devices, and an invalid one aborted the attempt.
    pub fn passes_over_broken_pools(self) -> bool {
        self.minor >= 35
    }

    pub fn has_device_backed_resources(self) -> bool {
        self.gates >= 36
    }

    pub fn has_device_taint_rules(self) -> bool {
        self.gates >= 37
    }

    /// A bug: after the first device of a `firstAvailable` alternative that wants `All`, the scheduler goes on by the
    /// count and selectors of the first alternative.
    pub fn loses_track_of_alternative_for_all(self) -> bool {
        self.minor <= 35
    }

    /// A bug: a request for `All` leaves out a shared device that is too full, where it should fail.
    pub fn skips_full_devices_for_all(self) -> bool {
        self.minor <= 36
    }
}

/// For input that names no version: the newest release whose real scheduler the tests have run against.
impl Default for Version {
    fn default() -> Self {
        Self::new(34, 3)
    }
}

/// Reads `1.34`, `v1.34.3`, vendors' forms such as `v1.31.4-eks-2d5f260`, and what [`fmt::Display`] writes.
impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (binary, emulated) = text.split_once(EMULATING).unwrap_or((text, ""));
        let mut numbers = binary.trim_start_matches('v').split(['.', '-', '+']).map(|part| part.parse::<u32>().ok());
        match (numbers.next().flatten(), numbers.next().flatten()) {
            (Some(1), Some(minor)) => Ok(Self::new(minor, numbers.next().flatten().unwrap_or(0)).emulating(emulated)),
            _ => Err(format!("{text:?} is not a Kubernetes version such as 1.34.3")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}.{}", self.minor, self.patch)?;
        if self.gates == self.minor { Ok(()) } else { write!(f, "{EMULATING}{}", self.gates) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_ended_the_narrowing_by_local_volumes() {
        let narrows = |version: &str| version.parse::<Version>().unwrap().narrows_by_local_volumes();
        assert_eq!(["1.29.10", "1.30.6", "1.31.2"].map(narrows), [true; 3]);
        assert_eq!(["1.29.11", "1.30.7", "1.31.3", "1.32.0"].map(narrows), [false; 4]);
    }

    #[test]
    fn gates_follow_the_emulated_release_and_other_rules_the_binary() {
        let version = "v1.36.2-gke.1".parse::<Version>().unwrap().emulating("35");
        assert!(!version.checks_declared_features() && version.nominates_while_binding());
        assert!(version.migrates_portworx_on_every_node() && !version.loses_track_of_alternative_for_all());
        assert_eq!(version.to_string().parse(), Ok(version));
        assert_eq!(Version::default().emulating(""), Version::default());
    }
}
