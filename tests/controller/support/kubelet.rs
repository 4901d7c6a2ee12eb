//! Takes placed pods through the states that a kubelet reports when all goes well.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};
use testbed::ControlPlane;
use testbed::objects::{merged, text};

pub struct Kubelet<'a> {
    plane: &'a ControlPlane,
    /// How long a pod takes to start, to get ready, and to do a Job's work. It takes three times that to stop.
    step: Duration,
    /// By UID: what was last reported of a pod, and when.
    pods: BTreeMap<String, (State, Instant)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Creating,
    Started,
    Ready,
    Succeeded,
    Stopping,
}

impl<'a> Kubelet<'a> {
    pub fn new(plane: &'a ControlPlane, step: Duration) -> Self {
        Self { plane, step, pods: BTreeMap::new() }
    }

    /// Moves on each pod whose time has come.
    pub fn advance(&mut self) {
        for pod in self.plane.list_where("v1", "Pod", "fieldSelector=spec.nodeName!=") {
            let uid = text(&pod["metadata"]["uid"]).to_owned();
            let known = self.pods.get(&uid).map(|(state, since)| (*state, since.elapsed()));
            let next = match known {
                Some((State::Stopping, time)) if time >= self.step * 3 => {
                    self.remove(&pod);
                    continue;
                }
                Some((State::Stopping, _)) => continue,
                _ if pod["metadata"]["deletionTimestamp"].is_string() => State::Stopping,
                None => State::Creating,
                Some((_, time)) if time < self.step => continue,
                Some((State::Creating, _)) => State::Started,
                Some((State::Started, _)) => State::Ready,
                Some((State::Ready, _)) if pod["spec"]["restartPolicy"] == "Never" => State::Succeeded,
                Some((State::Ready | State::Succeeded, _)) => continue,
            };
            self.report(&pod, next);
            self.pods.insert(uid, (next, Instant::now()));
        }
    }

    fn report(&self, pod: &Value, state: State) {
        let now = format!("{:.0}", Timestamp::now());
        let (phase, container_state) = match state {
            State::Creating => ("Pending", json!({"waiting": {"reason": "ContainerCreating"}})),
            State::Started | State::Ready => ("Running", json!({"running": {"startedAt": now}})),
            State::Succeeded => {
                ("Succeeded", json!({"terminated": {"exitCode": 0, "reason": "Completed", "finishedAt": now}}))
            }
            State::Stopping => return,
        };
        let is_ready = state == State::Ready;
        let conditions = json!([
            {"type": "PodScheduled", "status": "True", "lastTransitionTime": pod["metadata"]["creationTimestamp"]},
            {"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": now},
        ]);
        let container = json!({"name": "main", "image": "app", "imageID": "", "restartCount": 0, "ready": is_ready});
        let container = merged(container, &json!({"state": container_state}));
        let status = json!({"phase": phase, "conditions": conditions, "containerStatuses": [container]});
        // Its controller may have deleted it meanwhile. The UID spares a new pod of the same name.
        let patch = json!({"metadata": {"uid": pod["metadata"]["uid"]}, "status": status});
        self.plane.try_request("PATCH", &format!("{}/status", self.plane.path(pod)), Some(&patch)).ok();
    }

    fn remove(&self, pod: &Value) {
        let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
        self.plane.try_request("DELETE", &self.plane.path(pod), Some(&options)).ok();
    }
}
