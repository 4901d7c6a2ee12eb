//! What podfit says in each situation of `scenarios/`, word for word, and what it keeps from a tenant.
//!
//! After a change of wording, read the differences and accept them with `cargo insta review`.

mod scenario;

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use serde_json::Value;
use testbed::Incident;
use testbed::objects::{items, name, text};

#[test]
fn each_scenario_has_its_cause_and_its_words() {
    for (topic, scenarios) in scenario::by_topic() {
        let mut page = String::new();
        for scenario in &scenarios {
            let status = &explain(scenario, &[])["status"];
            assert_eq!(status["cause"], scenario.data["cause"], "{}: {}", scenario.name, status["summary"]);
            check_expectations(scenario, status);
            check_form(&scenario.name, status);
            writeln!(page, "# {}\n{}", scenario.name, words(status)).unwrap();
        }
        insta::assert_snapshot!(topic, page);
    }
}

#[test]
fn a_tenant_gets_the_cause_and_no_foreign_name() {
    for scenario in scenario::by_topic().into_values().flatten() {
        let (marked, secrets) = scenario.with_foreign_names_marked();
        let (whole, redacted) = (explain(&marked, &[]), explain(&marked, &["--redact"]));
        assert_eq!(redacted["status"]["cause"], whole["status"]["cause"], "{}", scenario.name);
        let shown = redacted.to_string();
        assert!(!secrets.iter().any(|secret| shown.contains(secret)), "{} leaks: {shown}", scenario.name);
        let status = &explain(&scenario, &["--redact"])["status"];
        check_form(&scenario.name, status);
        for senseless in ["such as another", "Bring back"] {
            assert!(!status.to_string().contains(senseless), "{} tells a tenant {senseless:?}", scenario.name);
        }
    }
}

/// What a scenario is there for must not change by the mere accepting of a snapshot.
fn check_expectations(scenario: &Incident, status: &Value) {
    let (name, remedies) = (&scenario.name, items(&status["remedies"]));
    let first = remedies.first().map_or(&Value::Null, |remedy| &remedy["action"]);
    for (key, found) in
        [("outlook", &status["outlook"]), ("autoscaler", &status["autoscaler"]["state"]), ("first", first)]
    {
        assert!(
            scenario.data.get(key).is_none_or(|wanted| wanted == found),
            "{name}: {key} is {found}\n{}",
            words(status)
        );
    }
    let codes = items(&status["findings"]).iter().map(|note| &note["code"]);
    let codes: Vec<_> = codes.chain(remedies.iter().map(|remedy| &remedy["action"])).collect();
    for (key, is_wanted) in [("has", true), ("lacks", false)] {
        for code in scenario.part(key) {
            assert_eq!(codes.contains(&code), is_wanted, "{name}: {key} {code}\n{}", words(status));
        }
    }
}

fn check_form(name: &str, status: &Value) {
    let (headline, summary) = (text(&status["headline"]), text(&status["summary"]));
    assert!((1..=60).contains(&headline.len()) && summary.len() <= 240, "{name}: {headline}: {summary}");
    assert!(summary.ends_with('.') && !summary.contains("..."), "{name} is cut: {summary}");
    assert!(!headline.contains("(hidden)") && !summary.contains("(hidden)"), "{name}: {summary}");
    let lines: Vec<_> = items(&status["findings"]).iter().map(|note| text(&note["message"])).collect();
    assert_eq!(lines.iter().collect::<HashSet<_>>().len(), lines.len(), "{name} repeats a line: {lines:?}");
}

fn explain(scenario: &Incident, flags: &[&str]) -> Value {
    let mut podfit = Command::new(env!("CARGO_BIN_EXE_podfit"))
        .args(["explain", "-f", "-", "--settle", "0s", "-o", "json"])
        .args(flags)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    podfit.stdin.take().unwrap().write_all(scenario::as_file(scenario).as_bytes()).unwrap();
    let output = podfit.wait_with_output().unwrap();
    assert!(output.status.success(), "{}: explain failed", scenario.name);
    let list: Value = serde_json::from_slice(&output.stdout).unwrap();
    let subject = name(&scenario.part("pending")[0]);
    items(&list["items"]).iter().find(|diagnosis| name(diagnosis) == subject).expect("a diagnosis").clone()
}

fn words(status: &Value) -> String {
    let field = |of: &Value, field: &str| text(&of[field]).to_owned();
    let mut lines = vec![
        format!("{}, {}: {}", field(status, "cause"), field(status, "outlook"), field(status, "summary")),
        format!("  headline: {}", field(status, "headline")),
    ];
    for (list, mark) in [("findings", "*"), ("ruledOut", "not")] {
        lines.extend(
            items(&status[list])
                .iter()
                .map(|note| format!("  {mark} {}: {}", field(note, "code"), field(note, "message"))),
        );
    }
    for node in items(&status["nodes"]).iter().take(1) {
        lines.extend(
            items(&node["blockers"])
                .iter()
                .map(|each| format!("  on {}: {}", field(node, "name"), field(each, "message"))),
        );
    }
    let autoscaler = &status["autoscaler"];
    if autoscaler["state"] != "NotDetected" {
        lines.push(format!("  autoscaler {}: {}", field(autoscaler, "state"), field(autoscaler, "message")));
    }
    for remedy in items(&status["remedies"]) {
        let mark = if remedy["verified"] == true { "verified" } else { "advice" };
        lines.push(format!("  {mark} {}: {}", field(remedy, "action"), field(remedy, "description")));
        let details = ["cost", "command"].into_iter().filter(|detail| remedy[detail].is_string());
        lines.extend(details.map(|detail| format!("    {detail}: {}", field(remedy, detail))));
    }
    lines.join("\n") + "\n"
}
