//! What each check of the audit asks about, really done to a scene. Nothing here reads podfit's answers.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::objects::{items, merged, name, reference, text};

use super::faults::SET_BY_HAND;
use super::generator::ZONE;
use super::scene::{LAST_CHANCE, QUIET, Scene, app_of, is_ready, is_terminating, node_of};

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Restart,
    Rollout,
    Upgrade,
    NodeLoss,
    ZoneLoss,
}

impl Check {
    pub const ALL: [Self; 5] = [Self::Restart, Self::Rollout, Self::Upgrade, Self::NodeLoss, Self::ZoneLoss];

    /// Each fault is told once, so a workload with this risk is not told of that one.
    pub fn stands_for(self, other: Self) -> bool {
        self == other || self == Self::Restart || (self, other) == (Self::NodeLoss, Self::ZoneLoss)
    }
}

/// A node or a zone.
#[derive(Clone, Debug)]
pub struct Place {
    pub name: String,
    pub nodes: Vec<Value>,
}

/// Each of its trials returns whether the workload comes through.
pub struct Trial<'a, 'b> {
    pub scene: &'a mut Scene<'b>,
    pub app: &'a str,
    /// How long a scene must stand still to count as stuck.
    pub patience: Duration,
}

/// The nodes or zones that have pods of the workload, the fullest first.
pub fn places_of(scene: &Scene<'_>, app: &str, check: Check) -> Vec<Place> {
    let nodes = scene.nodes();
    let place_of = |node: &Value| match check {
        Check::ZoneLoss => text(&node["metadata"]["labels"][ZONE]).to_owned(),
        _ => name(node).to_owned(),
    };
    let with_nodes =
        |name: String| Place { nodes: nodes.iter().filter(|node| place_of(node) == name).cloned().collect(), name };
    let mut places: Vec<_> = nodes.iter().map(place_of).collect::<BTreeSet<_>>().into_iter().map(with_nodes).collect();
    let pods_in = |place: &Place| pods_of(scene, app).filter(|pod| is_in(pod, place)).count();
    places.retain(|place| pods_in(place) > 0);
    places.sort_by_key(|place| std::cmp::Reverse(pods_in(place)));
    places
}

impl Trial<'_, '_> {
    /// Deletes each of its pods in turn.
    pub fn restart(&mut self) -> bool {
        let mut pods: Vec<_> = pods_of(self.scene, self.app).cloned().collect();
        self.scene.dice.shuffle(&mut pods);
        pods.iter().all(|pod| {
            stop(self.scene, pod);
            self.recovers()
        })
    }

    /// As `kubectl rollout restart`.
    pub fn roll_out(&mut self) -> bool {
        let (app, scene) = (self.app, &mut *self.scene);
        let stamp = scene.dice.u32(..).to_string();
        let kinds = ["Deployment", "StatefulSet", "DaemonSet"];
        let owner = kinds.iter().find_map(|kind| scene.plane.get(&reference("apps/v1", kind, &scene.name, app)));
        let patch = json!({"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: stamp}}}}});
        scene.plane.patch(&owner.expect("a workload with rollouts"), &patch);
        let is_new = |pod: &Value| pod["metadata"]["annotations"][RESTARTED_AT] == stamp && is_ready(pod);
        scene.reaches(self.patience, |scene| pods_of(scene, app).all(is_new) && scene.has(app) >= scene.had(app))
    }

    /// Replaces the nodes in this order, by the strategy of that name.
    pub fn upgrade(&mut self, nodes: &[Value], strategy: &str) -> bool {
        let shares_a_node = places_of(self.scene, self.app, Check::NodeLoss).len() == 1;
        for node in nodes {
            let fresh = merged(node.clone(), &json!({"metadata": {"labels": {SET_BY_HAND: null}}}));
            if strategy == "surge" {
                self.scene.join(&fresh);
                self.let_pods_land();
            }
            if !self.drain(node) {
                return false;
            }
            if strategy == "reboot" {
                self.scene.open(node);
            } else {
                self.remove(node);
            }
            if strategy == "replace" {
                self.scene.join(&fresh);
            }
            self.let_pods_land();
        }
        self.recovers() && !(shares_a_node && self.scene.was_all_down(self.app))
    }

    /// The nodes go silent, the controllers do the rest, and in the end the nodes come back.
    pub fn lose(&mut self, place: &Place) -> bool {
        let (app, scene) = (self.app, &mut *self.scene);
        let (plane, says) = (scene.plane, |status: &str| json!({"conditions": [{"type": "Ready", "status": status}]}));
        for node in &place.nodes {
            scene.silent.insert(name(node).into());
            plane.patch_status(node, &says("Unknown"));
        }
        // The controller would do this, had it been the one to find the nodes silent.
        for pod in scene.pods().iter().filter(|pod| is_in(pod, place)) {
            plane.patch_status(pod, &says("False"));
        }
        let is_kept = |pod: &Value| is_in(pod, place) && !is_daemon(pod) && !is_terminating(pod);
        let are_evicted = scene.reaches(LAST_CHANCE, |scene| !scene.pods().iter().any(is_kept));
        assert!(are_evicted, "the controller evicts nothing from {}", place.name);
        let comes_through = !scene.was_all_down(app) && scene.reaches(self.patience, |scene| scene.has(app) > 0);

        scene.silent.clear();
        for node in place.nodes.iter().filter(|_| comes_through) {
            plane.patch_status(node, &says("True"));
            scene.open(node);
        }
        comes_through
    }

    /// Where it hangs on another workload, that pod is deleted.
    fn drain(&mut self, node: &Value) -> bool {
        self.scene.plane.patch(node, &json!({"spec": {"unschedulable": true}}));
        let must_go = |pod: &&Value| node_of(pod) == name(node) && !is_daemon(pod);
        let evict_all = |scene: &Scene<'_>| {
            scene.pods().iter().filter(must_go).filter(|pod| !is_terminating(pod)).for_each(|pod| evict(scene, pod));
            !scene.pods().iter().any(|pod| must_go(&pod))
        };
        while !self.scene.reaches(self.patience, evict_all) {
            if pods_of(self.scene, self.app).any(|pod| must_go(&pod)) {
                return false;
            }
            self.scene.pods().iter().filter(must_go).for_each(|pod| stop(self.scene, pod));
        }
        true
    }

    fn remove(&self, node: &Value) {
        self.scene.plane.delete(node);
        self.scene.pods().iter().filter(|pod| node_of(pod) == name(node)).for_each(|pod| self.scene.plane.delete(pod));
    }

    /// Until the pods that can be placed are ready.
    fn let_pods_land(&mut self) {
        let is_whole = |scene: &Scene<'_>| scene.workloads().all(|app| scene.has(app) >= scene.had(app));
        self.scene.reaches(2 * QUIET, |scene| is_whole(scene) && scene.pods().iter().all(is_ready));
    }

    fn recovers(&mut self) -> bool {
        let app = self.app;
        self.scene.reaches(self.patience, |scene| scene.has(app) >= scene.had(app))
    }
}

fn pods_of<'a>(scene: &'a Scene<'_>, app: &'a str) -> impl Iterator<Item = &'a Value> {
    scene.pods().iter().filter(move |pod| app_of(pod) == app)
}

fn is_in(pod: &Value, place: &Place) -> bool {
    place.nodes.iter().any(|node| name(node) == node_of(pod))
}

fn is_daemon(pod: &Value) -> bool {
    items(&pod["metadata"]["ownerReferences"]).iter().any(|owner| owner["kind"] == "DaemonSet")
}

fn stop(scene: &Scene<'_>, pod: &Value) {
    scene.plane.request("DELETE", &scene.plane.path(pod), None);
}

/// A budget may refuse.
fn evict(scene: &Scene<'_>, pod: &Value) {
    let eviction = reference("policy/v1", "Eviction", &scene.name, name(pod));
    scene.plane.try_request("POST", &format!("{}/eviction", scene.plane.path(pod)), Some(&eviction)).ok();
}
