//! The files of `integrations/`, run as Argo CD and k9s run them.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    process::Command,
};

use itertools::Itertools;
use serde_json::{Value, json};
use testbed::objects::{items, text};

use crate::program::{Desk, Outcome, in_project};

fn yaml(path: &str) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(in_project(path)).unwrap()).unwrap()
}

fn as_lua(value: &Value) -> String {
    let field = |(name, value): (&String, &Value)| format!("[{}] = {}", json!(name), as_lua(value));
    match value {
        Value::Null => "nil".to_owned(),
        Value::Array(items) => format!("{{{}}}", items.iter().map(as_lua).join(", ")),
        Value::Object(fields) => format!("{{{}}}", fields.iter().map(field).join(", ")),
        plain => plain.to_string(),
    }
}

/// `STATUS: MESSAGE`, from the script for the object's kind. Argo CD opens neither `string` nor `math`.
fn health(object: &Value) -> String {
    let key = format!("resource.customizations.health.podfit.dev_{}=", text(&object["kind"]));
    let kustomization = yaml("integrations/argocd/kustomization.yaml");
    let mut files = items(&kustomization["configMapGenerator"][0]["files"]).iter();
    let file = files.find_map(|entry| text(entry).strip_prefix(&key)).expect("the kind has a script");
    let program = format!(
        "local sandbox = {{obj = {}, table = table, ipairs = ipairs, pairs = pairs}}
        debug.setmetatable('', nil)
        local health = setfenv(assert(loadfile({})), sandbox)()
        io.write(health.status, ': ', health.message)",
        as_lua(object),
        json!(in_project("integrations/argocd").join(file)),
    );
    let output = Command::new("lua5.1").args(["-e", &program]).output().expect("lua5.1 is installed, as by .ci/run");
    Outcome::from(output).answer()
}

#[test]
#[ignore = "needs lua5.1, which .ci/run installs"]
fn argo_cd_gets_a_colour_and_the_answer() {
    let snapshot = in_project("tests/cli/snapshot-v1.json");
    for command in ["explain", "status"] {
        let mut diagnosis =
            Desk::new().run(&[command, "-f", &snapshot.to_string_lossy(), "-o", "json"]).diagnoses().remove(0);
        let answer = text(&diagnosis["status"]["answer"]).to_owned();
        assert!(answer.starts_with("RequestTooLarge"), "{answer}");
        assert_eq!(health(&diagnosis), format!("Degraded: {answer}"));
        for (outlook, colour) in
            [("NeedsCapacity", "Degraded"), ("Resolving", "Progressing"), ("Unknown", "Progressing")]
        {
            diagnosis["status"]["outlook"] = outlook.into();
            assert_eq!(health(&diagnosis), format!("{colour}: {answer}"));
        }
    }

    let risks =
        json!([{"check": "Rollout", "summary": "It would hang."}, {"check": "NodeLoss", "summary": "It would stop."}]);
    let risk = json!({"kind": "WorkloadRisk", "status": {"risks": risks}});
    assert_eq!(health(&risk), "Degraded: Rollout: It would hang. NodeLoss: It would stop.");
    for kind in ["SchedulingDiagnosis", "WorkloadDiagnosis", "WorkloadRisk"] {
        assert_eq!(health(&json!({"kind": kind})), "Progressing: podfit has not written a status yet");
    }
}

/// k9s pastes its variables into the arguments as they are. Stand-ins for podfit and less show what arrives.
#[test]
fn each_k9s_plugin_hands_its_words_to_podfit_and_runs_none() {
    let desk = Desk::new();
    let programs = [("podfit", r#"printf '<%s>' "$KUBECONFIG" "$@""#), ("less", "exec /bin/cat")];
    let programs = programs.map(|(name, script)| desk.write(name, format!("#!/bin/sh\n{script}\n")));
    programs.iter().for_each(|program| fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap());
    let context = "prod'; echo ran; '$(echo ran)";
    let variables = [
        ("$KUBECONFIG", "a b/config"),
        ("$RESOURCE_NAME", "deployments"),
        ("$NAMESPACE", "shop"),
        ("$NAME", "web"),
        ("$CONTEXT", context),
    ];
    let pasted =
        |word: &Value| variables.iter().fold(text(word).to_owned(), |word, (name, value)| word.replace(name, value));
    for (name, plugin) in yaml("integrations/k9s/podfit.yaml")["plugins"].as_object().unwrap() {
        let (arguments, command) = (items(&plugin["args"]), name.trim_start_matches("podfit-"));
        assert_eq!(pasted(&arguments[1]), text(&arguments[1]), "k9s would paste into the script");
        let mut shell = Command::new(format!("/bin/{}", text(&plugin["command"])));
        shell.args(arguments.iter().map(pasted)).env_clear().env("PATH", programs[0].parent().unwrap());
        assert_eq!(
            Outcome::from(shell.output().unwrap()).answer(),
            format!("<a b/config><{command}><deployments/web><--namespace=shop><--context={context}>")
        );
    }
}
