//! A set of objects on a control plane, made as their owners would make them and removed together.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::objects::{items, merged, name, namespace, pod, reference, text};
use crate::wait::wait_for;

const THREADS: usize = 4;

/// Kind, namespace and name.
type Key = (String, String, String);

/// Dropping a stage removes all that was added through it, except namespaces, which nothing here can finish deleting.
pub struct Stage<'a> {
    pub(crate) plane: &'a ControlPlane,
    made: BTreeMap<Key, Made>,
}

#[derive(Clone)]
struct Made {
    asked: Value,
    stored: Value,
}

/// What a stage held at one moment.
pub(crate) struct Checkpoint(BTreeMap<Key, Made>);

impl<'a> Stage<'a> {
    pub fn new(plane: &'a ControlPlane) -> Self {
        Self { plane, made: BTreeMap::new() }
    }

    /// Creates an object and returns it as stored.
    ///
    /// In its strings `{now}` becomes the time, and `{go-now}` the time as Go prints it. References to owners on this
    /// stage get their real UIDs. With a `deletionTimestamp`, the object is created and then starts terminating.
    pub fn add(&mut self, object: &Value) -> Value {
        let stored = self.create(object);
        self.made.insert(key(object), Made { asked: object.clone(), stored: stored.clone() });
        stored
    }

    /// As [`Self::add`], several at a time. What a pod owns is made after the rest; no other owner is waited for.
    pub fn add_all<'o>(&mut self, objects: impl IntoIterator<Item = &'o Value>) {
        let (claims, rest): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|object| object["metadata"]["ownerReferences"][0]["kind"] == "Pod");
        for batch in [rest, claims] {
            for (asked, stored) in batch.iter().zip(in_parallel(&batch, |object| self.create(object))) {
                self.made.insert(key(asked), Made { asked: (*asked).clone(), stored });
            }
        }
    }

    pub fn remove(&mut self, object: &Value) {
        self.plane.delete(object);
        self.made.remove(&key(object));
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.made.clone())
    }

    /// Removes what was added since the checkpoint, and makes again whatever anyone has changed or deleted.
    pub(crate) fn roll_back(&mut self, checkpoint: &Checkpoint) {
        let added = self.made.iter().filter(|(key, _)| !checkpoint.0.contains_key(key));
        for object in added.map(|(_, made)| made.stored.clone()).collect::<Vec<_>>() {
            self.remove(&object);
        }
        let kinds = checkpoint.0.values().map(|made| (text(&made.asked["apiVersion"]), text(&made.asked["kind"])));
        let live =
            kinds.collect::<BTreeSet<_>>().into_iter().flat_map(|(version, kind)| self.plane.list(version, kind));
        let live: BTreeMap<_, _> = live.map(|object| (key(&object), object)).collect();
        for (key, original) in &checkpoint.0 {
            let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
            let untouched = self
                .made
                .get(key)
                .zip(live.get(key))
                .is_some_and(|(made, live)| made.asked == original.asked && version(&made.stored) == version(live));
            if !untouched && !matches!(key.0.as_str(), "Namespace" | "CustomResourceDefinition") {
                self.plane.delete(&original.asked);
                self.add(&original.asked);
            }
        }
    }

    fn create(&self, object: &Value) -> Value {
        let mut object = self.resolved(object);
        let terminating =
            object["metadata"].as_object_mut().and_then(|meta| meta.remove("deletionTimestamp")).is_some();
        if object["kind"] == "Namespace" && self.plane.get(&object).is_some() {
            let stale = json!({"metadata": {"labels": null}});
            self.plane.patch(&object, &stale);
            return self.plane.patch(&object, &object);
        }
        // Admission reads classes from a cache, which may not yet have one that was just made.
        let stored = wait_for("admission to know the pod's classes", || match self.plane.try_create(&object) {
            Err(error) if error.status == 403 && error.message.contains("Class") => None,
            outcome => Some(outcome.unwrap_or_else(|error| panic!("{error}\n{object}"))),
        });
        match text(&object["kind"]) {
            "CustomResourceDefinition" => self.await_definition(&object),
            "LimitRange" => self.await_limit_range(&object),
            _ => {}
        }
        if terminating { self.plane.terminate(&stored) } else { stored }
    }

    fn resolved(&self, object: &Value) -> Value {
        let now = Timestamp::now();
        let dated = object
            .to_string()
            .replace("{now}", &now.strftime("%FT%TZ").to_string())
            .replace("{go-now}", &now.strftime("%F %T.%f +0000 UTC").to_string());
        let mut resolved: Value = serde_json::from_str(&dated).expect("dates keep JSON valid");
        let link = |link: &mut Value| {
            let owner = reference("", text(&link["kind"]), namespace(object), text(&link["name"]));
            if let Some(owner) = self.made.get(&key(&owner)) {
                link["uid"] = owner.stored["metadata"]["uid"].clone();
            }
        };
        if let Some(Value::Array(owners)) = resolved.pointer_mut("/metadata/ownerReferences") {
            owners.iter_mut().for_each(link);
        }
        resolved.get_mut("involvedObject").map(link);
        resolved
    }

    fn await_definition(&self, definition: &Value) {
        let spec = &definition["spec"];
        let path = format!(
            "/apis/{}/{}/{}",
            text(&spec["group"]),
            text(&spec["versions"][0]["name"]),
            text(&spec["names"]["plural"])
        );
        let api_version = format!("{}/{}", text(&spec["group"]), text(&spec["versions"][0]["name"]));
        wait_for("a definition to be served", || {
            self.plane
                .try_request("GET", &path, None)
                .ok()
                .filter(|_| self.plane.serves(&api_version, text(&spec["names"]["kind"])))
        });
    }

    fn await_limit_range(&self, range: &Value) {
        if items(&range["spec"]["limits"])
            .iter()
            .all(|limit| limit["default"].is_null() && limit["defaultRequest"].is_null())
        {
            return;
        }
        let mut bare = pod(namespace(range), "dry-run", "0", "0");
        bare["spec"]["containers"][0] = merged(bare["spec"]["containers"][0].take(), &json!({"resources": null}));
        let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", namespace(range));
        wait_for("admission to apply a LimitRange", || {
            let admitted = self.plane.request("POST", &path, Some(&bare));
            admitted["metadata"]["annotations"].get("kubernetes.io/limit-ranger").map(|_| ())
        });
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        // A failing test takes the whole control plane down, and a second panic would hide the first.
        if thread::panicking() {
            return;
        }
        let made = self.made.values().map(|made| &made.stored).filter(|object| object["kind"] != "Namespace");
        let (definitions, objects): (Vec<_>, Vec<_>) =
            made.partition(|object| object["kind"] == "CustomResourceDefinition");
        in_parallel(&objects, |object| self.plane.delete(object));
        for definition in definitions {
            self.plane.delete(definition);
            wait_for("a definition to go", || self.plane.get(definition).is_none().then_some(()));
        }
        for namespace in objects.iter().map(|object| namespace(object)).collect::<BTreeSet<_>>() {
            self.plane.request("DELETE", &format!("/api/v1/namespaces/{namespace}/events"), None);
        }
    }
}

fn key(object: &Value) -> Key {
    (text(&object["kind"]).into(), namespace(object).into(), name(object).into())
}

fn in_parallel<T: Sync, R: Send>(inputs: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let chunks = inputs.chunks(inputs.len().div_ceil(THREADS).max(1));
        let workers: Vec<_> = chunks.map(|chunk| scope.spawn(|| chunk.iter().map(&work).collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("every request succeeds")).collect()
    })
}
