//! When a file was made. Files do not say, so it is the newest time in them, unless that is from a clock that runs fast.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::k8s::{Condition, Object, Str};

/// Each kubelet reports this often, so the heartbeats of sound clocks lie no further apart.
const HEARTBEAT_PERIOD: SignedDuration = SignedDuration::from_mins(5);
/// Some programs write the greatest time that they can for "never".
const NEVER: Timestamp = Timestamp::constant(253_370_764_800, 0);

/// A moment that had passed when the input was made, by whose clock.
pub enum Moment {
    ControlPlane(Timestamp),
    Kubelet {
        node: Str,
        time: Timestamp,
    },
    /// Of a node that is ready.
    Heartbeat {
        node: Str,
        time: Timestamp,
    },
}

/// The times in an object's `status`. They are read apart from it, since the model keeps few conditions.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reports {
    conditions: Vec<ConditionTimes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConditionTimes {
    last_transition_time: Option<Str>,
    last_heartbeat_time: Option<Str>,
    last_probe_time: Option<Str>,
    last_update_time: Option<Str>,
}

/// Who reported an event.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Source {
    host: Str,
}

#[derive(Default)]
pub struct Clock {
    control_plane: Timestamp,
    kubelets: HashMap<Str, Timestamp>,
    heartbeats: HashMap<Str, Timestamp>,
}

/// Never a `deletionTimestamp`, which lies ahead.
pub fn moments(object: &Object, status: &Reports, source: &Source) -> impl Iterator<Item = Moment> + use<> {
    let times = status.conditions.iter().flat_map(|each| {
        [&each.last_transition_time, &each.last_heartbeat_time, &each.last_probe_time, &each.last_update_time]
    });
    let mut reported = newest(times);
    let mut heartbeat = None;
    let node = match object {
        Object::Node(node) if Condition::find(&node.status.conditions, "Ready").is_some_and(Condition::is_true) => {
            let time = newest(status.conditions.iter().map(|each| &each.last_heartbeat_time));
            heartbeat = time.map(|time| Moment::Heartbeat { node: node.metadata.name.clone(), time });
            node.metadata.name.clone()
        }
        Object::Pod(pod) => pod.spec.node_name.clone(),
        Object::Event(event) => {
            reported = event.time();
            source.host.clone()
        }
        _ => Str::default(),
    };
    let reported =
        reported.map(|time| if node.is_empty() { Moment::ControlPlane(time) } else { Moment::Kubelet { node, time } });
    [object.meta().creation_timestamp.map(Moment::ControlPlane), reported, heartbeat].into_iter().flatten()
}

fn newest<'a>(times: impl Iterator<Item = &'a Option<Str>>) -> Option<Timestamp> {
    times.flatten().filter_map(|time| time.parse().ok()).filter(|time| *time < NEVER).max()
}

impl Clock {
    pub fn add(&mut self, moment: Moment) {
        let (newest, time) = match moment {
            Moment::ControlPlane(time) => (&mut self.control_plane, time),
            Moment::Kubelet { node, time } => (self.kubelets.entry(node).or_default(), time),
            Moment::Heartbeat { node, time } => (self.heartbeats.entry(node).or_default(), time),
        };
        *newest = time.max(*newest);
    }

    /// `taken_at` is what a snapshot says of itself.
    pub fn now(&self, taken_at: Option<Timestamp>) -> Timestamp {
        if let Some(taken_at) = taken_at {
            return taken_at.max(self.control_plane);
        }
        if self.heartbeats.len() > 1
            && let Some((foremost, heartbeat)) = self.heartbeats.iter().max_by_key(|(_, time)| **time)
        {
            let by_others = self.newest_without(Some(foremost));
            let runs_fast = heartbeat.duration_since(by_others) > HEARTBEAT_PERIOD;
            if runs_fast {
                return by_others;
            }
        }
        self.newest_without(None)
    }

    fn newest_without(&self, left_out: Option<&Str>) -> Timestamp {
        let others = self.kubelets.iter().filter(|(node, _)| Some(*node) != left_out);
        others.map(|(_, time)| *time).fold(self.control_plane, Timestamp::max)
    }
}
