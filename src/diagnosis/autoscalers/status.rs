//! cluster-autoscaler's status ConfigMap: free text up to 1.29, YAML since.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    cluster::Cluster,
    k8s::{StatusMap, Str, annotation},
};

const LEGACY_PREFIX: &str = "Cluster-autoscaler status at";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    pub updated: Option<Timestamp>,
    pub is_initializing: bool,
    pub is_cluster_unhealthy: bool,
    pub groups: Vec<Group>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub name: Str,
    pub registered: i64,
    pub target: i64,
    pub max: i64,
    /// InProgress, Backoff, Unhealthy or NoActivity.
    pub scale_up: Str,
    pub error: Str,
}

impl Group {
    pub fn is_growing(&self) -> bool {
        self.scale_up == "InProgress"
    }

    pub fn is_failing(&self) -> bool {
        matches!(self.scale_up.as_str(), "Backoff" | "Unhealthy")
    }

    pub fn is_at_maximum(&self) -> bool {
        self.target >= self.max
    }

    pub fn may_grow(&self) -> bool {
        !self.is_failing() && !self.is_at_maximum()
    }
}

impl Status {
    pub fn newest(cluster: &Cluster) -> Option<Self> {
        cluster.autoscaler_statuses.iter().filter_map(Self::read).max_by_key(|status| status.updated)
    }

    /// `None` if the text is in neither format.
    fn read(map: &StatusMap) -> Option<Self> {
        let text = map.data.status.as_str();
        let mut status = text.strip_prefix(LEGACY_PREFIX).map_or_else(|| from_yaml(text), from_legacy)?;
        let annotated = map.metadata.annotations.get(annotation::AUTOSCALER_UPDATED).and_then(|time| go_time(time));
        status.updated = annotated.or(status.updated);
        Some(status)
    }
}

/// Go's default format: `2026-03-09 08:15:42.10733 +0000 UTC`.
fn go_time(text: &str) -> Option<Timestamp> {
    let mut parts = text.split_whitespace();
    format!("{}T{}{}", parts.next()?, parts.next()?, parts.next()?).parse().ok()
}

fn from_yaml(text: &str) -> Option<Status> {
    let root: Value = serde_saphyr::from_str(text).ok()?;
    let word = |at: &Value, path| Str::new(at.pointer(path).and_then(Value::as_str).unwrap_or_default());
    let number = |at: &Value, path| at.pointer(path).and_then(Value::as_i64).unwrap_or(0);
    let group = |group: &Value| {
        let error = [word(group, "/scaleUp/backoffInfo/errorCode"), word(group, "/scaleUp/backoffInfo/errorMessage")];
        Group {
            name: word(group, "/name"),
            registered: number(group, "/health/nodeCounts/registered/total"),
            target: number(group, "/health/cloudProviderTarget"),
            max: number(group, "/health/maxSize"),
            scale_up: word(group, "/scaleUp/status"),
            error: itertools::join(error.iter().filter(|part| !part.is_empty()), ": ").into(),
        }
    };
    Some(Status {
        updated: go_time(&word(&root, "/time")),
        is_initializing: root.get("autoscalerStatus")? == "Initializing",
        is_cluster_unhealthy: word(&root, "/clusterWide/health/status") == "Unhealthy",
        groups: root.get("nodeGroups").and_then(Value::as_array).into_iter().flatten().map(group).collect(),
    })
}

fn from_legacy(text: &str) -> Option<Status> {
    let mut status = Status { updated: go_time(text.lines().next()?), is_initializing: true, ..Status::default() };
    for (field, value) in text.lines().skip(1).filter_map(|line| line.trim().split_once(':')) {
        let word = value.split_whitespace().next().unwrap_or_default();
        // Whole keys, since `ready=` is also the end of `unready=`.
        let number = |key: &str| {
            let mut pairs = value.split([' ', '(', ')', ',']).filter_map(|pair| pair.split_once('='));
            pairs.find(|(name, _)| *name == key).and_then(|(_, number)| number.parse().ok()).unwrap_or(0)
        };
        match (field, status.groups.last_mut()) {
            ("Name", _) => status.groups.push(Group { name: word.into(), ..Group::default() }),
            ("Health", None) => (status.is_initializing, status.is_cluster_unhealthy) = (false, word == "Unhealthy"),
            ("Health", Some(group)) => {
                (group.registered, group.target, group.max) =
                    (number("registered"), number("cloudProviderTarget"), number("maxSize"));
            }
            ("ScaleUp", Some(group)) => group.scale_up = word.into(),
            _ => {}
        }
    }
    Some(status)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{k8s::StatusText, testing::seeded};

    const LEGACY: &str = "Cluster-autoscaler status at 2026-03-09 09:15:42.10733 +0100 CET:
Cluster-wide:
  Health:      Healthy (ready=4 unready=0 registered=4 longUnregistered=0)
  ScaleUp:     NoActivity (ready=4 registered=4)

NodeGroups:
  Name:        https://example.com/instanceGroups/web-grp
  Health:      Healthy (ready=3 unready=1 (resourceUnready=0) registered=4 longUnregistered=9 cloudProviderTarget=5 (minSize=1, maxSize=6))
               LastProbeTime:      0001-01-01 00:00:00 +0000 UTC
  ScaleUp:     Backoff (ready=3 cloudProviderTarget=5)
";
    const YAML: &str = "time: 2026-03-09 08:15:42.10733 +0000 UTC
autoscalerStatus: Running
clusterWide: {health: {status: Healthy, lastProbeTime: null}}
nodeGroups:
- name: https://example.com/instanceGroups/web-grp
  health: {nodeCounts: {registered: {total: 4}}, cloudProviderTarget: 5, minSize: 1, maxSize: 6}
  scaleUp: {status: Backoff, backoffInfo: {}}
";

    fn read(text: &str) -> Option<Status> {
        Status::read(&StatusMap { data: StatusText { status: text.into() }, ..StatusMap::default() })
    }

    #[test]
    fn both_formats_give_the_same_status() {
        let name = "https://example.com/instanceGroups/web-grp".into();
        let group = Group { name, registered: 4, target: 5, max: 6, scale_up: "Backoff".into(), error: "".into() };
        let status =
            Status { updated: "2026-03-09T08:15:42.10733Z".parse().ok(), groups: vec![group], ..Status::default() };
        assert_eq!(read(LEGACY).as_ref(), Some(&status));
        assert_eq!(read(YAML).as_ref(), Some(&status));
    }

    #[test]
    fn starting_up_is_not_the_same_as_having_no_groups() {
        for text in [
            "Cluster-autoscaler status at 2026-03-09 08:15:42 +0000 UTC:\nInitializing",
            "autoscalerStatus: Initializing",
        ] {
            assert!(read(text).unwrap().is_initializing);
        }
        assert!(!read(LEGACY.split("NodeGroups").next().unwrap()).unwrap().is_initializing);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn damaged_text_never_gains_a_group(legacy: bool, at in 0..500_usize, cut in 0..80_usize, noise in "\\PC{0,6}") {
            let text = if legacy { LEGACY } else { YAML };
            let (head, tail) = text.split_at(at.min(text.len()));
            let damaged = format!("{head}{noise}{}", tail.get(cut..).unwrap_or_default());
            prop_assert!(read(&damaged).is_none_or(|status| status.groups.len() <= 1));
        }
    }
}
