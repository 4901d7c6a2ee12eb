//! kubectl's flags, as they bear on what podfit reads and prints.

use serde_json::{Value, json};
use testbed::objects::{deployment, merged, node, owned_by, pod, pod_spec, running_on};

use crate::program::{Desk, Outcome, list, stored};

/// A Deployment whose selector has a typo, which one patch mends.
fn desk_with(metadata: &Value) -> Desk {
    let typo = json!({"nodeSelector": {"kubernetes.io/os": "linx"}});
    let web = deployment("shop", "web", 1, &merged(pod_spec("1", "0"), &typo));
    let web = stored(merged(web, &json!({"metadata": metadata})));
    let hash = json!({"pod-template-hash": "h", "app": "web"});
    let set = stored(owned_by(&web, merged(web.clone(), &json!({"kind": "ReplicaSet"}))));
    let set = merged(set, &json!({"metadata": {"name": "web-h", "uid": "set", "labels": null, "managedFields": null}}));
    let refused = json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]});
    let waiting = json!({"metadata": {"labels": hash}, "spec": typo, "status": refused});
    let waiting = stored(owned_by(&set, merged(pod("shop", "web-h-a", "1", "0"), &waiting)));
    let desk = Desk::new();
    let neighbour = stored(running_on("n", pod("mail", "relay", "0", "0")));
    desk.write("cluster.json", list(&[stored(node("n", "4", "8Gi")), neighbour, web, set, waiting]));
    desk
}

#[test]
fn a_command_repeats_what_chose_the_cluster_and_no_credential() {
    let flags = "--kubeconfig a.yaml --context prod --cluster east --server https://me:hunter2@api.example:6443 \
        --token hunter2 --as admin -f cluster.json -o json";
    for command in ["status --settle 0s", "explain", "plan"] {
        let arguments: Vec<_> = command.split(' ').chain(flags.split_whitespace()).collect();
        let answer = desk_with(&json!({})).run(&arguments).answer();
        let aimed = "kubectl --kubeconfig a.yaml --context prod --cluster east --server https://api.example:6443 ";
        assert!(answer.contains(aimed) && !answer.contains("hunter2") && !answer.contains("admin"), "{answer}");
        assert_eq!(answer.matches("kubectl").count(), answer.matches(aimed).count(), "{answer}");
    }
}

#[test]
fn a_manager_is_named_in_place_of_a_patch_that_it_would_undo() {
    let csv = json!({"apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion", "name": "op.v1"});
    let labels = json!({"app.kubernetes.io/instance": "store", "app.kubernetes.io/managed-by": "Helm"});
    let applied_by = |manager: &str| json!({"labels": labels, "managedFields": [{"manager": manager}]});
    for (metadata, source) in [
        (applied_by("argocd-controller"), "Argo CD application store"),
        (applied_by("helm"), "Helm release store"),
        (json!({"ownerReferences": [csv]}), "OLM Subscription that installed op.v1"),
    ] {
        let diagnoses = desk_with(&metadata).run(&["explain", "-f", "cluster.json", "-o", "json"]).diagnoses();
        let best = diagnoses[0]["status"]["remedies"][0].to_string();
        assert!(best.contains(source) && !best.contains("kubectl"), "{best}");
    }
}

#[test]
fn validate_lets_an_unknown_field_through_as_kubectl_does() {
    let desk = desk_with(&json!({}));
    let spec =
        merged(pod_spec("1", "0"), &json!({"nodeSelecter": {"a": "b"}, "tolerations": [{"efect": "NoSchedule"}]}));
    desk.write("release.json", deployment("shop", "api", 1, &spec).to_string());
    let run = |flags: &[&str]| -> Outcome {
        desk.run(&[&["plan", "-f", "cluster.json", "--what-if", "release.json"], flags].concat())
    };
    for strict in [&[][..], &["--validate"], &["--validate=true"], &["--validate=strict"]] {
        run(strict).refuses_with(&["spec.template.spec.nodeSelecter", "--validate=warn"]);
    }
    for (flag, warnings) in [("--validate=warn", 2), ("--validate=false", 0), ("--validate=ignore", 0)] {
        let outcome = run(&[flag]);
        assert_eq!(
            (outcome.status, outcome.stderr.matches("unknown field").count()),
            (0, warnings),
            "{}",
            outcome.stderr
        );
    }
}
