//! Seeded random clusters that reach every filter rule of the scheduler.
//!
//! Values come from small sets, so that selectors match, ports clash and requests fit exactly.

mod devices;
mod dice;
mod nodes;
mod placement;
mod pods;
mod profiles;
mod resources;
mod volumes;

use serde_json::{Value, json};

use self::dice::Dice;
pub use self::pods::NOMINEE_PROFILE;
pub use self::profiles::{FILTER_PLUGINS, RANDOM_PROFILES};
use crate::objects::{merged, name, new_namespace};

const NAMESPACES: [&str; 3] = ["red", "green", "blue"];

/// What a cluster is drawn for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Comparing verdicts: probes use many features at once, and nothing is ever bound.
    Verdicts,
    /// Replaying remedies: probes have few enough blockers to be helped. There are no nominated pods, which a working
    /// scheduler would place, and no claims made for one pod, which would not pass to its replacement.
    Remedies,
}

#[derive(Clone, Copy)]
pub struct Recipe {
    pub seed: u64,
    pub purpose: Purpose,
    /// The server's minor version, which decides the fields that exist.
    pub minor: u32,
    pub nodes: usize,
    pub probes: usize,
}

#[derive(Clone)]
pub struct RandomCluster {
    /// In any order, once the [`fixtures`] exist.
    pub objects: Vec<Value>,
    pub probes: Vec<Probe>,
    /// Entries of a scheduler's configuration, under the names in [`RANDOM_PROFILES`].
    pub profiles: Vec<Value>,
}

/// An unscheduled pod to ask about.
#[derive(Clone)]
pub struct Probe {
    pub pod: Value,
    /// The claims that a controller would make for this pod.
    pub claims: Vec<Value>,
}

impl Probe {
    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        [&self.pod].into_iter().chain(&self.claims)
    }

    /// The same pod and claims under a longer name, for another scheduler profile.
    pub fn copy_for(&self, profile: &str) -> Self {
        let (old, new) = (name(&self.pod), format!("{}-{}", name(&self.pod), profile.to_lowercase()));
        let renamed = |object: &Value| -> Value {
            serde_json::from_str(&object.to_string().replace(old, &new)).expect("names keep JSON valid")
        };
        let pod = merged(renamed(&self.pod), &json!({"spec": {"schedulerName": profile}}));
        Self { pod, claims: self.claims.iter().map(renamed).collect() }
    }
}

/// The namespaces and classes that admission requires of every random cluster.
pub fn fixtures() -> Vec<Value> {
    let teams = [json!({"team": "a", "stage": "live"}), json!({"team": "b"}), json!({})];
    let mut fixtures: Vec<_> = (NAMESPACES.iter().zip(teams))
        .map(|(name, labels)| {
            let labels = merged(labels, &json!({"resource.kubernetes.io/admin-access": "true"}));
            merged(new_namespace(name), &json!({"metadata": {"labels": labels}}))
        })
        .collect();
    fixtures.extend([("last", -1000), ("raised", 100), ("urgent", 1000)].map(|(name, value)| {
        json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value})
    }));
    fixtures.push(json!({
        "apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "sandboxed"},
        "handler": "sandbox", "overhead": {"podFixed": {"cpu": "250m", "memory": "256Mi"}},
    }));
    fixtures
}

impl RandomCluster {
    /// Every object, the probes and their claims included.
    pub fn everything(&self) -> impl Iterator<Item = &Value> {
        self.objects.iter().chain(self.probes.iter().flat_map(Probe::objects))
    }
}

impl Recipe {
    pub fn generate(self) -> RandomCluster {
        let mut draft = Draft { recipe: self, dice: Dice::new(self.seed), objects: Vec::new(), names_given: 0 };
        draft.add_nodes();
        draft.add_storage();
        if draft.has_devices() {
            draft.add_devices();
        }
        draft.add_neighbours();
        let probes = (0..self.probes).map(|index| draft.probe(index)).collect();
        if draft.for_verdicts() {
            draft.add_services_and_controllers();
        }
        let profiles = draft.profiles();
        RandomCluster { objects: draft.objects.into_iter().map(pruned).collect(), probes, profiles }
    }
}

/// A cluster in the making. Each submodule adds the methods for its topic.
struct Draft {
    recipe: Recipe,
    dice: Dice,
    objects: Vec<Value>,
    names_given: usize,
}

impl Draft {
    fn has_devices(&self) -> bool {
        self.recipe.minor >= 34
    }

    fn for_verdicts(&self) -> bool {
        self.recipe.purpose == Purpose::Verdicts
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.names_given += 1;
        format!("{stem}-{}", self.names_given)
    }

    fn any_node(&self) -> String {
        format!("n{}", self.dice.within(0..=self.recipe.nodes - 1))
    }

    fn all_of(&self, kind: &str) -> Vec<&Value> {
        self.objects.iter().filter(|object| object["kind"] == kind).collect()
    }
}

/// The value without its `null` fields at any depth, so that a draw of `None` leaves a field out.
fn pruned(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.into_iter().filter(|(_, field)| !field.is_null()).map(|(key, field)| (key, pruned(field))).collect()
        }
        Value::Array(elements) => elements.into_iter().map(pruned).collect(),
        other => other,
    }
}
