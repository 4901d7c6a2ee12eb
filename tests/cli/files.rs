//! Files as users bring them give the same answer, or a message that names the cause.

use std::{fs, process::Stdio};

use serde_json::{Value, json};
use testbed::objects::{items, merged, node, pod, running_on, text};

use crate::program::{Desk, Outcome, explain, in_project, list, stored};

fn example() -> String {
    fs::read_to_string(in_project("examples/cluster.yaml")).unwrap()
}

fn example_objects() -> Vec<Value> {
    items(&serde_saphyr::from_str::<Value>(&example()).unwrap()["items"]).to_vec()
}

fn read(content: impl AsRef<[u8]>) -> Outcome {
    let desk = Desk::new();
    desk.write("dump.yaml", content);
    desk.run(&["explain", "-f", "dump.yaml", "-o", "json"])
}

/// A list of each kind, as the API serves it: its items have no kind.
fn typed_lists() -> Vec<Value> {
    let objects = example_objects();
    let typed = |alike: &[Value]| {
        let bare = alike.iter().map(|object| merged(object.clone(), &json!({"kind": null, "apiVersion": null})));
        let kind = format!("{}List", text(&alike[0]["kind"]));
        json!({"apiVersion": alike[0]["apiVersion"], "kind": kind, "items": bare.collect::<Vec<_>>()})
    };
    objects.chunk_by(|a, b| a["kind"] == b["kind"]).map(typed).collect()
}

fn kind_first(list: &Value) -> String {
    format!(r#"{{"kind":{},"apiVersion":{},"items":{}}}"#, list["kind"], list["apiVersion"], list["items"])
}

fn kind_last(list: &Value) -> String {
    format!(r#"{{"items":{},"kind":{},"apiVersion":{}}}"#, list["items"], list["kind"], list["apiVersion"])
}

#[test]
fn every_form_of_the_example_gives_the_same_answer() {
    let expected = read(example()).diagnoses();
    assert_eq!(expected[0]["status"]["cause"], "RequestTooLarge");

    let objects = example_objects();
    let yaml = |value: &Value| serde_saphyr::to_string(value).unwrap();
    let each = |values: &[Value], form: &dyn Fn(&Value) -> String, between: &str| {
        values.iter().map(form).collect::<Vec<_>>().join(between).into_bytes()
    };
    let utf16 =
        |text: String, bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let reversed: Vec<_> = objects.iter().rev().cloned().collect();
    let strangers = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\n---\napiVersion: batch.volcano.sh/v1alpha1\nkind: Job\nspec: 7\n";
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("YAML documents", each(&objects, &yaml, "---\n")),
        ("empty documents", each(&objects, &yaml, "---\n# Source: none\n---\n{}\n---\n")),
        ("JSON documents in YAML", [b"---\n".into(), each(&objects, &Value::to_string, "\n---\n")].concat()),
        ("YAML that opens with JSON", each(&objects, &Value::to_string, "\n---\n")),
        ("JSON, then a comment and YAML", format!("{}\n# more\n---\n{}", objects[0], example()).into()),
        ("a JSON list", list(&objects).into()),
        ("pods before their nodes", list(&reversed).into()),
        ("a JSON array", json!(objects).to_string().into()),
        ("JSON values in a row", each(&objects, &Value::to_string, "")),
        ("typed lists", each(&typed_lists(), &kind_first, "\n")),
        ("typed lists with the kind last", each(&typed_lists(), &kind_last, "\n")),
        ("YAML lists appended to one file", each(&typed_lists(), &yaml, "")),
        ("CRLF", example().replace('\n', "\r\n").into()),
        ("YAML with a byte order mark", format!("\u{feff}{}", example()).into()),
        ("JSON with a byte order mark", format!("\u{feff}{}", list(&objects)).into()),
        ("PowerShell's YAML", utf16(example().replace('\n', "\r\n"), u16::to_le_bytes)),
        ("big-endian JSON", utf16(list(&objects), u16::to_be_bytes)),
        ("unquoted quantities", example().replace(r#"cpu: "4""#, "cpu: 4.0").replace(r#""110""#, "110").into()),
        ("nulls", example().replace("    nodeName:", "    affinity:\n    volumes: null\n    nodeName:").into()),
        (
            "a repeated label",
            example().replace("      app: agent\n    name", "      app: x\n      app: agent\n    name").into(),
        ),
        ("unknown kinds", (example() + strangers).into()),
    ];
    for (form, content) in forms {
        assert_ne!(content, example().as_bytes(), "{form} changes nothing");
        let outcome = read(content);
        assert_eq!(outcome.stderr, "", "{form}");
        assert_eq!(outcome.diagnoses(), expected, "{form}");
    }

    let desk = Desk::new();
    assert_eq!(desk.pipe(example().as_bytes(), &["explain", "-f", "-", "-o", "json"]).diagnoses(), expected);
    for (number, list) in typed_lists().iter().enumerate() {
        desk.write(&format!("dump/{number}/list.json"), kind_first(list));
    }
    desk.write("dump/logs.txt", "==== START logs");
    desk.write("dump/.git/config.json", "not JSON");
    assert_eq!(desk.run(&["explain", "-f", "dump", "-o", "json"]).diagnoses(), expected);
}

#[test]
fn a_dump_that_is_cut_off_anywhere_is_refused() {
    let yaml = example();
    let start = yaml.find("items:").unwrap();
    for (whole, start) in [(yaml.trim_end(), start), (&list(&example_objects()), 1)] {
        for end in (start..whole.len()).step_by(97).chain([whole.len() - 1]) {
            read(&whole[..end]).refuses_with(&["dump.yaml"]);
        }
    }
    read(&yaml[..yaml.rfind("kind: List").unwrap()]).refuses_with(&["cut off", "object 11"]);
    read(&list(&example_objects())[..500]).refuses_with(&["cut off", "line 1"]);
}

#[test]
fn a_fault_is_named_with_its_place_and_value() {
    let wrong = |from: &str, to: &str| read(example().replacen(from, to, 1));
    wrong("memory: 105Gi", "memory: 105GB").refuses_with(&[
        "dump.yaml",
        "Node ingest-a",
        "status.allocatable.memory",
        "105GB",
    ]);
    wrong("replicas: 2", "replicas: two").refuses_with(&["StatefulSet analytics/ingest", "spec.replicas", "two"]);
    wrong("kind: Node", "kind: node").refuses_with(&["object 1", "batch-0", r#"no kind "node""#]);
    wrong("  kind: Node\n", "").refuses_with(&["object", "no kind"]);
    wrong("    name: batch-0", "\tname: batch-0").refuses_with(&["line"]);
    read("NAME    READY   STATUS    RESTARTS   AGE\nweb-1   0/1     Pending   0          5m\n")
        .refuses_with(&["table", "-o yaml"]);
    read("Name:  web-1\nNamespace:  shop\n").refuses_with(&["kubectl describe", "-o yaml"]);
    read("\n# nothing\n").refuses_with(&["empty"]);
    read([0x1f, 0x8b, 8, 0, 0xff, 0xfe]).refuses_with(&["dump.yaml", "Unpack it first"]);
    read(b"PK\x03\x04\xff").refuses_with(&["Unpack it first"]);
    read([&[0; 257][..], b"ustar"].concat()).refuses_with(&["Unpack it first"]);
    read("{\"kind\": \"Secret\"}\n---\na: 1\n\tb: 2\n").refuses_with(&["line 3"]);

    let desk = Desk::new();
    desk.run(&["explain", "-f", "absent.yaml"]).refuses_with(&["absent.yaml"]);
    desk.run(&["explain", "-f", "."]).refuses_with(&["no .json"]);
    desk.run(&["explain", "-f", "-", "--what-if", "-"]).refuses_with(&["only once"]);
    desk.run(&["explain"]).refuses_with(&["KUBECONFIG"]);
}

#[test]
fn input_past_the_limits_is_refused() {
    let bomb = |seed: &str| {
        let levels = (1..10).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
        format!("kind: Bomb\na0: &a0 {seed}\n{}", levels.collect::<String>())
    };
    read(bomb("x")).refuses_with(&["dump.yaml", "aliases"]);
    read(bomb(&"x".repeat(100_000))).refuses_with(&["32 MiB"]);
    read(format!("kind: Deep\nspec: {}", "[".repeat(100_000))).refuses_with(&["nested"]);
    read(format!("kind: Deep\nspec:\n{}", "- ".repeat(100_000))).refuses_with(&["nested"]);
    read(format!(r#"{{"kind": "Deep", "spec": {}"#, "[".repeat(100_000))).refuses_with(&["nested"]);
    read(format!(r#"{{"kind": "Long", "spec": "{}"#, "x".repeat(33 << 20))).refuses_with(&["32 MiB"]);

    let desk = Desk::new();
    fs::File::create(desk.write("sparse.json", "")).unwrap().set_len(9 << 30).unwrap();
    desk.run(&["explain", "-f", "sparse.json"]).refuses_with(&["sparse.json", "8 GiB"]);
}

#[test]
fn a_label_without_a_value_is_empty_and_not_absent() {
    let manifest = "kind: Pod\nmetadata: {name: p}\nspec:\n  nodeSelector:\n    worker:\n  containers: [{name: c}]\n";
    let content = format!("---\n{}\n---\n{manifest}", node("n", "1", "1Gi"));
    assert_eq!(read(content).diagnoses()[0]["status"]["cause"], "NoMatchingNode");
}

#[test]
fn the_kubelets_version_decides_the_rules_even_for_pods_that_come_before_them() {
    let statuses = json!([{"name": "main", "resources": {"requests": {"cpu": "2"}}}]);
    let shrinking =
        merged(running_on("n", pod("a", "old", "1", "0")), &json!({"status": {"containerStatuses": statuses}}));
    for (kubelet, cause) in [("v1.32.3-eks-1", "None"), ("v1.33.4", "NodesFull")] {
        let node = merged(node("n", "2", "1Gi"), &json!({"status": {"nodeInfo": {"kubeletVersion": kubelet}}}));
        let objects = [stored(shrinking.clone()), pod("b", "new", "1", "0"), node];
        assert_eq!(explain(&objects, &["-o", "json"]).diagnoses()[0]["status"]["cause"], cause, "{kubelet}");
    }
}

#[test]
fn now_is_the_newest_time_in_the_input_but_never_a_deletion() {
    let cause_with = |change: Value| {
        let neighbour = merged(stored(running_on("n", pod("a", "old", "0", "0"))), &change);
        let objects = [node("n", "2", "1Gi"), neighbour, stored(pod("b", "new", "1", "0"))];
        explain(&objects, &["-o", "json"]).diagnoses()[0]["status"]["cause"].clone()
    };
    let later = "2026-03-09T09:00:00Z";
    assert_eq!(cause_with(json!({"metadata": {"deletionTimestamp": later}})), "None");
    assert_eq!(
        cause_with(json!({"status": {"conditions": [{"lastTransitionTime": later}]}})),
        "SchedulerNotResponding"
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let desk = Desk::new();
    desk.write("dump.yaml", example());
    for arguments in [&["explain", "-f", "dump.yaml"][..], &["crd"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let outcome = Outcome::from(desk.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap());
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    }
}

#[test]
fn a_dump_with_logs_gives_the_same_answer_and_says_what_it_passed_over() {
    let log = "\n==== START logs for container a of pod b/c ====\n{\"kind\":\"Pod\"}\nbye==== END logs for container a of pod b/c ====\n";
    let dump = typed_lists().iter().map(kind_first).collect::<Vec<_>>().join(log);
    let outcome = read(&dump);
    assert!(outcome.stderr.contains("container logs"), "{}", outcome.stderr);
    assert_eq!(outcome.diagnoses()[0]["status"]["summary"], read(example()).diagnoses()[0]["status"]["summary"]);
    read(&dump[..dump.find("bye").unwrap()]).refuses_with(&["cut off"]);
}

#[test]
fn one_fast_clock_does_not_make_the_autoscaler_stale() {
    let state = |heartbeats: [&str; 3]| {
        let nodes = heartbeats.iter().enumerate().map(|(index, time)| {
            let ready =
                json!({"type": "Ready", "status": "True", "lastHeartbeatTime": format!("2026-03-09T{time}:00Z")});
            merged(node(&format!("n{index}"), "1", "1Gi"), &json!({"status": {"conditions": [ready]}}))
        });
        let status = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "status", "namespace": "kube-system"},
            "data": {"status": "autoscalerStatus: Running\ntime: 2026-03-09 08:00:00 +0000 UTC"},
        });
        let objects: Vec<_> =
            nodes.chain([status, pod("shop", "web", "2", "1Gi")]).map(|each| each.to_string()).collect();
        read(objects.join("\n")).diagnoses()[0]["status"]["autoscaler"]["state"].clone()
    };
    assert_ne!(state(["07:58", "08:10", "08:00"]), "Stale");
    assert_eq!(state(["08:07", "08:10", "08:09"]), "Stale");
}

#[test]
fn no_character_that_breaks_or_reorders_a_line_reaches_the_answer() {
    let odd = "a\u{2028}b\u{202e}c";
    let tainted = merged(
        node("n0", "4", "4Gi"),
        &json!({"spec": {"taints": [{"key": odd, "value": odd, "effect": "NoSchedule"}]}}),
    );
    let waiting = merged(
        pod("shop", "web", "8", "1Gi"),
        &json!({
            "spec": {"schedulerName": odd, "nodeSelector": {odd: odd}, "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": odd}}]},
            "status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": odd}]},
        }),
    );
    let desk = Desk::new();
    desk.write("dump.json", format!("{tainted}\n{waiting}"));
    for format in ["text", "json"] {
        let answer = desk.run(&["explain", "-f", "dump.json", "-o", format]).answer();
        assert!(answer.contains("u{202e}") && !answer.contains(['\u{2028}', '\u{202e}']), "{answer}");
    }
}
