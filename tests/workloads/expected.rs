//! Each saved cluster gives the answer that stands beside it.

use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};
use testbed::objects::{namespace, text};

use crate::saved::Saved;

/// One diagnosis. A cluster must give these and no others.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    /// `namespace/Kind/name`.
    workload: String,
    stage: String,
    cause: String,
    outlook: String,
    ready: String,
    held: u32,
    incident: Option<String>,
    /// The action of the best remedy.
    first: Option<String>,
    /// Phrases that stand somewhere in the status.
    #[serde(default)]
    says: Vec<String>,
    /// Phrases that stand nowhere in it.
    #[serde(default)]
    never: Vec<String>,
}

#[test]
fn each_cluster_has_its_answer() {
    let faults: Vec<_> = Saved::all().iter().flat_map(faults_of).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_rebuilt_report_has_its_answer() {
    let faults: Vec<_> = Saved::all_in("reports").iter().flat_map(faults_of).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

fn faults_of(saved: &Saved) -> Vec<String> {
    let yaml = fs::read_to_string(saved.path.with_extension("yaml"));
    let expected: Vec<Expected> = serde_saphyr::from_str(&yaml.expect(&saved.name)).expect(&saved.name);
    let (mut diagnoses, mut faults) = (saved.diagnoses(&[]), Vec::new());
    diagnoses.iter().for_each(assert_well_formed);
    for each in expected {
        let found = match diagnoses.iter().position(|diagnosis| workload_of(diagnosis) == each.workload) {
            Some(position) => each.differences(&diagnoses.remove(position)["status"]),
            None => vec!["has no diagnosis".to_owned()],
        };
        faults.extend(found.iter().map(|fault| format!("{}: {}: {fault}", saved.name, each.workload)));
    }
    for extra in diagnoses {
        faults.push(format!("{}: {}: not expected: {}", saved.name, workload_of(&extra), extra["status"]["answer"]));
    }
    faults
}

impl Expected {
    fn differences(&self, status: &Value) -> Vec<String> {
        let mut fields = vec![
            ("/stage", json!(self.stage)),
            ("/cause", json!(self.cause)),
            ("/outlook", json!(self.outlook)),
            ("/ready", json!(self.ready)),
            ("/replicas/blocked", json!(self.held)),
            ("/incident/id", json!(self.incident)),
        ];
        fields.extend(self.first.as_ref().map(|action| ("/remedies/0/action", json!(action))));
        let mut faults = Vec::new();
        for (path, wanted) in fields {
            let found = status.pointer(path).unwrap_or(&Value::Null);
            if *found != wanted {
                faults.push(format!("{path} is {found}, not {wanted}"));
            }
        }
        let words = words_of(status);
        for phrase in self.says.iter().filter(|phrase| !words.contains(*phrase)) {
            faults.push(format!("does not say {phrase:?}, but {}", status["answer"]));
        }
        faults.extend(self.never.iter().filter(|phrase| words.contains(*phrase)).map(|it| format!("says {it:?}")));
        faults
    }
}

fn assert_well_formed(diagnosis: &Value) {
    let (meta, status) = (&diagnosis["metadata"], &diagnosis["status"]);
    assert!(text(&status["headline"]).len() <= 60 && text(&status["summary"]).len() <= 240, "{status:#}");
    assert!(text(&status["summary"]).ends_with(['.', '"']), "{status:#}");
    assert_eq!(meta["labels"], json!({"podfit.dev/stage": status["stage"], "podfit.dev/cause": status["cause"]}));
    assert!(meta["ownerReferences"][0]["uid"].is_string(), "{diagnosis:#}");
}

fn workload_of(diagnosis: &Value) -> String {
    let workload = &diagnosis["spec"]["workloadRef"];
    format!("{}/{}/{}", namespace(diagnosis), text(&workload["kind"]), text(&workload["name"]))
}

/// Every string in the value, one on a line.
pub fn words_of(value: &Value) -> String {
    match value {
        Value::Object(fields) => fields.values().map(words_of).collect(),
        Value::Array(elements) => elements.iter().map(words_of).collect(),
        _ => format!("{}\n", text(value)),
    }
}
