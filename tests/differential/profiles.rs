//! What a diagnosis says when the profile, and not the pod, is in the way.

use std::process::Command;

use serde_json::{Value, json};
use testbed::objects::{items, merged, node, pod, running_on, text};

fn status_under(settings: &Value) -> Value {
    let kind = json!({"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"});
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, merged(kind, settings).to_string()).unwrap();
    let labelled = |object, labels| merged(object, &json!({"metadata": {"labels": labels}}));
    let web = |name| {
        merged(labelled(pod("shop", name, "1", "1Gi"), json!({"app": "web"})), &json!({"metadata": {"uid": name}}))
    };
    let objects = [
        labelled(node("large", "4", "8Gi"), json!({"rack": "a"})),
        labelled(node("small", "1", "8Gi"), json!({"rack": "b"})),
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "shop", "name": "web"}, "spec": {"selector": {"app": "web"}}}),
        running_on("large", web("old")),
        running_on("small", pod("other", "filler", "1", "1Gi")),
        web("new"),
    ];
    let cluster = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&cluster, json!(objects).to_string()).unwrap();
    let mut podfit = Command::new(env!("CARGO_BIN_EXE_podfit"));
    podfit.args(["explain", "-o", "json", "--scheduler-config"]).arg(file.path()).arg("-f").arg(cluster.path());
    serde_json::from_slice::<Value>(&podfit.output().unwrap().stdout).unwrap()["items"][0]["status"].clone()
}

fn with_args(plugin: &str, args: Value) -> Value {
    json!({"profiles": [{"pluginConfig": [{"name": plugin, "args": args}]}]})
}

fn has_finding(status: &Value, code: &str) -> bool {
    items(&status["findings"]).iter().any(|finding| finding["code"] == code)
}

fn is_any_verified(status: &Value) -> bool {
    items(&status["remedies"]).iter().any(|remedy| remedy["verified"] == true)
}

#[test]
fn an_added_affinity_is_named_and_the_pods_selector_is_not_blamed() {
    let terms =
        json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "rack", "operator": "In", "values": ["c"]}]}]});
    let added = json!({"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
    let status = status_under(&with_args("NodeAffinity", added));
    assert_eq!(status["cause"], "NoMatchingNode");
    assert!(text(&status["summary"]).contains("the scheduler's profile wants rack=c"), "{status}");
    assert_eq!(
        items(&status["remedies"]).iter().map(|remedy| &remedy["action"]).collect::<Vec<_>>(),
        ["CheckScheduler"]
    );
}

#[test]
fn remedies_hold_under_default_constraints_but_not_before_an_extender() {
    let rule = json!({"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"});
    let spread = with_args("PodTopologySpread", json!({"defaultingType": "List", "defaultConstraints": [rule]}));
    let status = status_under(&spread);
    assert_eq!(status["cause"], "NodesFull", "the large node has room, but its rack is closed");
    assert!(is_any_verified(&status), "{status}");

    let status = status_under(&merged(spread, &json!({"extenders": [{"filterVerb": "filter"}]})));
    assert!(has_finding(&status, "ForeignFilter") && !is_any_verified(&status), "{status}");
}

#[test]
fn a_bad_configuration_ends_every_command_before_it_reads_a_cluster() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "kind: Pod").unwrap();
    for command in ["explain", "status", "plan"] {
        let mut podfit = Command::new(env!("CARGO_BIN_EXE_podfit"));
        let output = podfit.args([command, "-f", "-", "--scheduler-config"]).arg(file.path()).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("it holds no KubeSchedulerConfiguration"),
            "{command}"
        );
    }
}
