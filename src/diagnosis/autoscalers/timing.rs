//! How long an autoscaler is given, and which pods it passes over.

use jiff::{SignedDuration, Timestamp};

use super::evidence::Ignored;
use crate::{
    cluster::Cluster,
    k8s::{Event, Kind, Pod},
};

/// A node that has been starting for longer than this is broken.
pub const START_UP: SignedDuration = SignedDuration::from_mins(10);
/// Both autoscalers answer in seconds, and repeat themselves every few minutes.
const SILENCE: SignedDuration = SignedDuration::from_mins(10);

pub fn is_within(event: &Event, now: Timestamp, minutes: i64) -> bool {
    event.time().is_none_or(|time| now.duration_since(time) <= SignedDuration::from_mins(minutes))
}

/// Since when the autoscaler has had the pod before it without a word, if that is too long. `event` is its newest.
pub fn silent_since(cluster: &Cluster, pod: &Pod, event: Option<&Event>, now: Timestamp) -> Option<Timestamp> {
    let refused = pod.refusal()?.last_transition_time.or(pod.metadata.creation_timestamp)?;
    let since = event.and_then(Event::time).map_or(refused, |spoken| spoken.max(refused));
    let is_heard = cluster.coverage.lack(Kind::Event, &pod.metadata.namespace).is_none();
    (is_heard && now.duration_since(since) >= SILENCE).then_some(since)
}

/// Why both autoscalers pass over a pod without a word.
pub fn passed_over(pod: &Pod) -> Option<Ignored> {
    let is_refused = pod.refusal().is_some_and(|refusal| refusal.reason == "Unschedulable");
    if pod.is_daemon() {
        Some(Ignored::DaemonSet)
    } else if !pod.status.nominated_node_name.is_empty() {
        Some(Ignored::Nominated)
    } else {
        (!is_refused && !pod.is_hypothetical()).then_some(Ignored::NotRefused)
    }
}
