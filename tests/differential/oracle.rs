//! Gets the real scheduler's verdict on every node from every plugin.
//!
//! The scheduler stops at a node's first failing plugin. So each plugin gets a profile to itself, and each probe is
//! copied once for each profile.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use testbed::objects::{merged, name, pod, scheduled_condition, text};
use testbed::random::{FILTER_PLUGINS, NOMINEE_PROFILE, Probe, RandomCluster};
use testbed::{ControlPlane, Stage, wait_for};

use crate::extender::Extender;

/// The profile with all default filters, which shows that no other plugin has a say.
pub const ALL_PLUGINS: &str = "default-scheduler";

/// The outcome of one attempt to schedule one pod.
pub enum Attempt {
    Finished {
        passed: BTreeSet<String>,
        message: String,
    },
    /// A plugin failed on some node, so the others got no verdict.
    Aborted {
        message: String,
    },
}

pub struct Oracle<'a> {
    pub plane: &'a ControlPlane,
    plugins: Vec<&'static str>,
    extender: Extender,
}

/// The probe itself goes to the default profile.
pub fn copy_of(probe: &Probe, profile: &str) -> Probe {
    if profile == ALL_PLUGINS { probe.clone() } else { probe.copy_for(profile) }
}

impl<'a> Oracle<'a> {
    pub fn new(plane: &'a ControlPlane) -> Self {
        let has_devices = plane.serves("resource.k8s.io/v1", "ResourceClaim");
        let plugins =
            FILTER_PLUGINS.into_iter().filter(|plugin| has_devices || *plugin != "DynamicResources").collect();
        Self { plane, plugins, extender: Extender::start() }
    }

    pub fn plugins(&self) -> &[&'static str] {
        &self.plugins
    }

    /// For each probe, the attempt of each of these profiles. Their copies must be on the stage.
    pub fn attempts(&self, stage: &mut Stage, cluster: &RandomCluster, profiles: &[&str]) -> Vec<Vec<Attempt>> {
        let pods = self.schedule_once(stage, cluster);
        let attempt = |probe, profile| self.attempt_of(&pods[name(&copy_of(probe, profile).pod)]);
        cluster.probes.iter().map(|probe| profiles.iter().map(|profile| attempt(probe, profile)).collect()).collect()
    }

    /// Runs a new scheduler, whose caches therefore hold the whole cluster, until it has tried each pod.
    fn schedule_once(&self, stage: &mut Stage, cluster: &RandomCluster) -> HashMap<String, Value> {
        // It takes pods one at a time by priority, so a verdict on this one comes after all others.
        let last = merged(pod("red", "last", "0", "0"), &json!({"spec": {"priorityClassName": "last"}}));
        let last = stage.add(&last);
        let mut scheduler = self.plane.start_scheduler_with(&self.configuration(cluster), None);
        wait_for("the scheduler to try every pod", || {
            assert!(scheduler.exit_status().is_none(), "the scheduler ended:\n{}", scheduler.last_words());
            scheduled_condition(&self.plane.get(&last)?).map(|_| ())
        });
        let unplaced = self.plane.list_where("v1", "Pod", "fieldSelector=spec.nodeName=");
        for nominee in unplaced.iter().filter(|pod| pod["spec"]["schedulerName"] == NOMINEE_PROFILE) {
            assert!(nominee["status"]["nominatedNodeName"].is_string(), "{} lost its nomination", name(nominee));
        }
        unplaced.into_iter().map(|pod| (name(&pod).to_owned(), pod)).collect()
    }

    fn attempt_of(&self, pod: &Value) -> Attempt {
        let passed = self.extender.take_passed(pod);
        match scheduled_condition(pod) {
            Some(condition) if condition["reason"] == "SchedulerError" => {
                Attempt::Aborted { message: text(&condition["message"]).into() }
            }
            Some(condition) => Attempt::Finished { passed, message: text(&condition["message"]).into() },
            None => Attempt::Finished { passed, message: "held before the queue".into() },
        }
    }

    pub fn configuration(&self, cluster: &RandomCluster) -> Value {
        let only = |profile: &str, plugin: Option<&str>| {
            let enabled: Vec<_> =
                ["PrioritySort", "DefaultBinder"].into_iter().chain(plugin).map(|name| json!({"name": name})).collect();
            json!({"schedulerName": profile, "plugins": {"multiPoint": {"disabled": [{"name": "*"}], "enabled": enabled}}})
        };
        let profiles = self.plugins.iter().map(|plugin| only(plugin, Some(plugin)));
        // What runs after a failure evicts pods and frees devices, which would change the cluster under the next probe.
        let read_only = json!({"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}});
        let profiles = profiles.chain([only(NOMINEE_PROFILE, None), json!({"schedulerName": ALL_PLUGINS})]);
        let profiles: Vec<_> =
            profiles.chain(cluster.profiles.clone()).map(|profile| merged(profile, &read_only)).collect();
        json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "profiles": profiles, "extenders": [self.extender.configuration()],
            "podInitialBackoffSeconds": 3600, "podMaxBackoffSeconds": 3600,
        })
    }
}
