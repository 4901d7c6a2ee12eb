//! Holds a diagnosis against the `expect` section of its incident.
//!
//! | Key | Meaning |
//! |---|---|
//! | `cause`, `outlook`, `agreement`, `autoscaler`, `affectedPods`, `eligible`, `fitting` | That field's value |
//! | `workload` | The top owner, as `Kind/name` |
//! | `requests` | Effective requests, by resource |
//! | `blockers` | By node, exactly the plugins that refuse it |
//! | `free` | By node and resource, what its blocker says is left |
//! | `summaryHas`, `summaryLacks` | Words in the summary, in any case |
//! | `mentions` | Words anywhere but in the scheduler's quoted message |
//! | `offers`, `verifies`, `never` | Actions among the remedies, among the verified ones, and not among them |
//! | `eventLacks` | Words that no event may show |

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::incident::Incident;
use crate::markers::MARKER;
use crate::objects::{items, merged, text};

const FIELDS: [(&str, &str); 7] = [
    ("cause", "/cause"),
    ("outlook", "/outlook"),
    ("agreement", "/scheduler/agreement"),
    ("autoscaler", "/autoscaler/state"),
    ("affectedPods", "/affectedPods"),
    ("eligible", "/nodeCounts/eligible"),
    ("fitting", "/nodeCounts/fitting"),
];
const LONGEST_SUMMARY: usize = 240;
const LARGEST_DIAGNOSIS: usize = 16 * 1024;

type WordRule<'a> = &'a dyn Fn(&str) -> bool;

impl Incident {
    /// Every way in which the diagnosis falls short. Markers on foreign names make no difference.
    pub fn faults(&self, diagnosis: &Value) -> Vec<String> {
        let diagnosis = &diagnosis.to_string().replace(&format!("-{MARKER}"), "").parse::<Value>().expect("JSON");
        let (expect, status) = (&self.data["expect"], &diagnosis["status"]);
        let mut faults = Vec::new();
        for (what, found, wanted) in values(expect, diagnosis) {
            if found != wanted {
                faults.push(format!("{what} is {found}, not {wanted}"));
            }
        }
        let summary = text(&status["summary"]).to_lowercase();
        let own_words = merged(status.clone(), &json!({"scheduler": null})).to_string();
        let remedies =
            |action: &str| items(&status["remedies"]).iter().filter(|r| r["action"] == action).collect::<Vec<_>>();
        let rules: [(&str, WordRule); 6] = [
            ("summaryHas", &|word| summary.contains(&word.to_lowercase())),
            ("summaryLacks", &|word| !summary.contains(&word.to_lowercase())),
            ("mentions", &|word| own_words.contains(word)),
            ("offers", &|action| !remedies(action).is_empty()),
            ("verifies", &|action| remedies(action).iter().any(|remedy| remedy["verified"] == true)),
            ("never", &|action| remedies(action).is_empty()),
        ];
        for (key, holds) in rules {
            let broken = items(&expect[key]).iter().filter(|word| !holds(text(word)));
            faults.extend(broken.map(|word| format!("{key} {word} does not hold")));
        }
        if !(1..=LONGEST_SUMMARY).contains(&summary.chars().count()) {
            faults.push(format!("the summary has {} characters", summary.chars().count()));
        }
        let size = diagnosis["spec"].to_string().len() + status.to_string().len();
        if size > LARGEST_DIAGNOSIS {
            faults.push(format!("the diagnosis has {size} bytes"));
        }
        faults
    }
}

/// For each expectation of one exact value: its name, what the diagnosis has, and what it should have.
fn values(expect: &Value, diagnosis: &Value) -> Vec<(String, Value, Value)> {
    let status = &diagnosis["status"];
    let entries = |map: &Value| map.as_object().cloned().unwrap_or_default();
    let blockers = |node: &str| {
        let listed = items(&status["nodes"]).iter().find(|listed| listed["name"] == node);
        listed.map_or(&[][..], |listed| items(&listed["blockers"]))
    };
    let mut values = Vec::new();
    for (key, pointer) in FIELDS.into_iter().filter(|(key, _)| !expect[key].is_null()) {
        values.push((key.into(), json!(status.pointer(pointer)), expect[key].clone()));
    }
    if let Some(wanted) = expect.get("workload") {
        let workload = &diagnosis["spec"]["workloadRef"];
        let found = format!("{}/{}", text(&workload["kind"]), text(&workload["name"]));
        values.push(("workload".into(), found.into(), wanted.clone()));
    }
    for (resource, wanted) in entries(&expect["requests"]) {
        values.push((format!("the request for {resource}"), status["requests"][&resource].clone(), wanted));
    }
    for (node, plugins) in entries(&expect["blockers"]) {
        let found: BTreeSet<_> = blockers(&node).iter().map(|blocker| text(&blocker["plugin"])).collect();
        let wanted: BTreeSet<_> = items(&plugins).iter().map(text).collect();
        values.push((format!("what blocks {node}"), json!(found), json!(wanted)));
    }
    for (node, resources) in entries(&expect["free"]) {
        for (resource, wanted) in entries(&resources) {
            let blocker = blockers(&node).iter().find(|blocker| blocker["resource"] == resource);
            values.push((format!("free {resource} on {node}"), json!(blocker.map(|blocker| &blocker["free"])), wanted));
        }
    }
    values
}
