//! The server's version, and every scheduling rule that depends on it.

use std::{fmt, str::FromStr};

/// A release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    minor: u32,
    patch: u32,
}

impl Version {
    /// The newest release whose rules the differential test has proved.
    pub const NEWEST_KNOWN: Self = Self::new(34, 3);
    pub const OLDEST_SUPPORTED: Self = Self::new(29, 0);

    const fn new(minor: u32, patch: u32) -> Self {
        Self { minor, patch }
    }

    pub fn is_newer_than_known(self) -> bool {
        self.minor > Self::NEWEST_KNOWN.minor
    }

    pub fn counts_resizes(self) -> bool {
        self.minor >= 33
    }

    pub fn has_pod_level_resources(self) -> bool {
        self.minor >= 34
    }

    pub fn merges_affinity_label_keys(self) -> bool {
        self.minor >= 31
    }

    pub fn counts_ports_of_incoming_sidecars(self) -> bool {
        self.minor >= 34
    }

    pub fn counts_ports_of_placed_sidecars(self) -> bool {
        self.minor >= 34
    }

    pub fn counts_volume_attachments(self) -> bool {
        self.minor >= 32
    }

    pub fn migrates_portworx(self) -> bool {
        self.minor >= 31
    }

    /// The host names in a bound local volume were taken for node names.
    pub fn narrows_by_local_volumes(self) -> bool {
        self.minor <= 31
    }

    /// The incoming pod's `namespaceSelector` is also tried against no labels at all.
    pub fn tries_namespace_selector_on_no_labels(self) -> bool {
        self.minor >= 34
    }

    /// Before that the field is stored but not read.
    pub fn matches_volume_attributes_classes(self) -> bool {
        self.minor >= 31
    }

    /// After the first device of a `firstAvailable` alternative that wants `All`, the scheduler goes on by the count
    /// and selectors of the first alternative.
    pub fn loses_track_of_alternative_for_all(self) -> bool {
        !self.is_newer_than_known()
    }

    pub fn has_device_backed_resources(self) -> bool {
        self.minor >= 36
    }
}

impl Default for Version {
    fn default() -> Self {
        Self::NEWEST_KNOWN
    }
}

/// Reads `1.34`, `v1.34.3` and vendors' forms such as `v1.31.4-eks-2d5f260`.
impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.trim_start_matches('v').split(['.', '-', '+']).map(|part| part.parse::<u32>().ok());
        match (numbers.next().flatten(), numbers.next().flatten()) {
            (Some(1), Some(minor)) => Ok(Self::new(minor, numbers.next().flatten().unwrap_or(0))),
            _ => Err(format!("{text:?} is not a Kubernetes version such as 1.34.3")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}.{}", self.minor, self.patch)
    }
}
