//! Holds podfit's answer against the one that a case expects. That is one line, or a map with these keys:
//!
//! | Key | Meaning |
//! |---|---|
//! | `is` | The line. For a plan: the verdict, and each workload that fails as `NAME BEFORE>LOWEST>AFTER CAUSE`. For an audit: each risk as `NAME CHECK CAUSE`, with `may` if its summary says so, or else `none` |
//! | `do` | A plan's actions, or the first remedy of each risk. `?` marks one that is not verified |
//! | `advice`, `notes` | All of a plan's advice, and some codes of its notes |
//! | `says`, `never` | Phrases that the JSON has and lacks |
//! | `text`, `markdown` | Phrases of that output. It lacks one that starts with `not` |
//! | `exit` | The status with `--exit-code`, where the line does not imply it |

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testbed::objects::{items, text};

use crate::{Files, redaction};

/// In the names of the pods, nodes and ReplicaSets that only the simulation has.
const SIMULATED: [&str; 4] = ["#", "~new", "(new)", "simulated-"];
const PHRASES: [&str; 4] = ["says", "never", "text", "markdown"];

/// `redacted` are the sorts of risk whose redaction was tried already.
pub fn faults(files: &Files, line: &str, expected: &Value, redacted: &mut BTreeSet<String>) -> Vec<String> {
    let expected = if expected.is_string() { &json!({"is": expected}) } else { expected };
    let is_audit = line.starts_with("audit");
    let (status, printed) = files.run(&format!("{line} --exit-code -o json"));
    let Ok(answer) = serde_json::from_str::<Value>(&printed) else {
        return vec![format!("status {status}: {printed}")];
    };
    let mut found = if is_audit { of_audit(&answer) } else { of_plan(&answer) };
    found["exit"] = status.into();
    let is_all_clear = ["Clear", "NeedsScaleUp", "none"].contains(&text(&found["is"]));
    let implied = json!(i32::from(!is_all_clear));

    let mut faults = Vec::new();
    for (key, wanted) in expected.as_object().unwrap().iter().filter(|(key, _)| !PHRASES.contains(&key.as_str())) {
        let has_notes = || text(wanted).split(' ').all(|code| text(&found[key]).split(' ').any(|it| it == code));
        if found[key] != *wanted && !(key == "notes" && has_notes()) {
            faults.push(format!("{key} {}, not {wanted}", found[key]));
        }
    }
    faults.extend((expected.get("exit").is_none() && found["exit"] != implied).then(|| format!("exit {status}")));
    faults.extend(
        SIMULATED.iter().filter(|mark| printed.contains(**mark)).map(|mark| format!("names a simulated {mark}")),
    );
    faults.extend(faults_of_wording(files, line, expected, &printed));
    let risks = items(&answer["items"]).iter().flat_map(|item| items(&item["status"]["risks"]));
    if risks.filter(|risk| redacted.insert(format!("{} {}", risk["check"], risk["cause"]))).count() > 0 {
        faults.extend(redaction::faults(files, line, &answer));
    }
    faults
}

fn faults_of_wording(files: &Files, line: &str, expected: &Value, json: &str) -> Vec<String> {
    let mut faults = Vec::new();
    for key in PHRASES.into_iter().filter(|key| expected.get(key).is_some()) {
        let is_format = matches!(key, "text" | "markdown");
        let printed = if is_format { &files.run(&format!("{line} -o {key}")).1 } else { json };
        let printed = Vec::from_iter(printed.split_whitespace()).join(" ");
        for phrase in items(&expected[key]).iter().map(text) {
            let unwanted = phrase.strip_prefix("not ").or((key == "never").then_some(phrase));
            let is_right = unwanted.map_or(printed.contains(phrase), |unwanted| !printed.contains(unwanted));
            faults.extend((!is_right).then(|| format!("{key}: {phrase}")));
        }
    }
    faults
}

fn of_plan(plan: &Value) -> Value {
    let failing = items(&plan["impact"]).iter().filter(|it| it["fails"] == true).map(|it| {
        let (name, cause) = (text(&it["workloadRef"]["name"]), text(&it["cause"]));
        format!("{name} {}>{}>{} {cause}", it["before"], it["lowest"], it["after"])
    });
    let each = |list: &str, word: fn(&Value) -> String| Vec::from_iter(items(&plan[list]).iter().map(word)).join(" ");
    json!({
        "is": Vec::from_iter([text(&plan["verdict"]).to_owned()].into_iter().chain(failing)).join("; "),
        "do": each("actions", action),
        "advice": each("advice", |remedy| text(&remedy["action"]).into()),
        "notes": each("notes", |note| text(&note["code"]).into()),
    })
}

fn of_audit(list: &Value) -> Value {
    let (mut risks, mut remedies) = (Vec::new(), Vec::new());
    for item in items(&list["items"]) {
        for risk in items(&item["status"]["risks"]) {
            let lead = text(&risk["summary"]).split(". ").next().unwrap_or_default();
            let may = if lead.contains(" may ") { " may" } else { "" };
            let name = text(&item["spec"]["workloadRef"]["name"]);
            risks.push(format!("{name} {} {}{may}", text(&risk["check"]), text(&risk["cause"])));
            remedies.push(action(&risk["remedies"][0]));
        }
    }
    json!({"is": if risks.is_empty() { "none".into() } else { risks.join("; ") }, "do": remedies.join(" ")})
}

fn action(remedy: &Value) -> String {
    format!("{}{}", text(&remedy["action"]), if remedy["verified"] == true { "" } else { "?" })
}
