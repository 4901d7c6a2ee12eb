//! What `podfit plan` and `podfit audit` answer on small clusters: each kind of fault, and its near misses.
//!
//! A case in `cases/` has a `cluster`, perhaps a `release` (both in the shorthand of `shorthand.rs`), and command lines
//! with their answers (`answers.rs`). A key that starts with `but` is another case, merged over the one that holds it.
//! `CASE=words cargo test --test forecasts -- --nocapture` runs the cases with those words, and prints podfit's text.

mod answers;
mod redaction;
mod shorthand;
mod workloads;

use std::{collections::BTreeSet, env, fs, process::Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use testbed::objects::merged;

/// A directory with the files `cluster.json` and `release`.
pub struct Files {
    directory: TempDir,
    objects: Vec<Value>,
}

impl Files {
    fn of(setup: &Value) -> Self {
        let (directory, objects) = (TempDir::new().unwrap(), shorthand::cluster(&setup["cluster"]));
        let release = shorthand::release(&setup["release"], &setup["cluster"]);
        for (name, objects) in [("cluster.json", &objects), ("release", &release)] {
            let lines = String::from_iter(objects.iter().map(|object| format!("{object}\n")));
            fs::write(directory.path().join(name), lines).unwrap();
        }
        Self { directory, objects }
    }

    /// The exit status, and what it printed. That is standard error only if there is no answer.
    fn run(&self, line: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_podfit"));
        command.args(line.split_whitespace()).args(["-f", "cluster.json"]);
        let output = command.current_dir(self.directory.path()).env_clear().output().unwrap();
        let printed = if output.stdout.is_empty() { output.stderr } else { output.stdout };
        (output.status.code().expect("podfit ends by itself"), String::from_utf8(printed).unwrap())
    }
}

#[derive(Default)]
struct Run {
    faults: Vec<String>,
    redacted: BTreeSet<String>,
}

fn check_case(name: &str, case: &Value, inherited: &Value, run: &mut Run) {
    let part = |part: &str| merged(inherited[part].clone(), case.get(part).unwrap_or(&json!({})));
    let setup = json!({"cluster": part("cluster"), "release": part("release")});
    let (files, wanted) = (Files::of(&setup), env::var("CASE").ok());
    for (key, value) in case.as_object().unwrap().iter().filter(|(key, _)| setup.get(key).is_none()) {
        if key.starts_with("but ") {
            check_case(&format!("{name}, {key}"), value, &setup, run);
        } else if wanted.as_ref().is_none_or(|words| name.contains(words)) {
            let scope = if key.starts_with("audit") { "-A" } else { "-n shop" };
            let line = if key.contains(" -n ") { key.clone() } else { format!("{key} {scope}") };
            if wanted.is_some() {
                println!("=== {name}: {key}\n{}", files.run(&line).1);
            }
            let faults = answers::faults(&files, &line, value, &mut run.redacted);
            run.faults.extend(faults.iter().map(|fault| format!("{name}: {key}: {fault}")));
        }
    }
}

fn check(topic: &str) {
    let path = format!("{}/tests/forecasts/cases/{topic}.yaml", env!("CARGO_MANIFEST_DIR"));
    let cases: Value = serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    let mut run = Run::default();
    for (name, case) in cases.as_object().unwrap() {
        check_case(name, case, &Value::Null, &mut run);
    }
    assert!(run.faults.is_empty(), "\n{}", run.faults.join("\n"));
}

macro_rules! topics {
    ($($topic:ident),*) => {
        $(#[test] fn $topic() { check(stringify!($topic)) })*
    };
}

topics!(admission, audits, autoscalers, drains, outages, releases, unknowns, upgrades);
