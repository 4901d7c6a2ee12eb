//! What `podfit status` says of each saved cluster.

use serde_json::Value;
use testbed::objects::{items, name, namespace, text};

use crate::{expected::words_of, saved::Saved};

/// The names that a tenant of this namespace may not learn from podfit.
fn foreign_names<'a>(saved: &'a Saved, home: &str) -> Vec<&'a str> {
    let is_foreign = |object: &&Value| match text(&object["kind"]) {
        "Node" => true,
        "Pod" | "Deployment" | "ReplicaSet" | "DaemonSet" | "StatefulSet" | "Job" | "CronJob" | "Workload" => {
            namespace(object) != home
        }
        _ => false,
    };
    saved.objects.iter().filter(is_foreign).map(name).collect()
}

#[test]
fn no_foreign_name_appears_in_a_redacted_diagnosis() {
    for saved in Saved::all() {
        for mut diagnosis in saved.diagnoses(&["--redact"]) {
            // A tenant may see what is reported of its own pods.
            if let Some(findings) = diagnosis["status"]["findings"].as_array_mut() {
                findings.retain(|finding| finding["code"] != "Reported");
            }
            let said = words_of(&diagnosis["status"]);
            let repairs = items(&diagnosis["status"]["remedies"]).iter().filter(|it| it["action"] == "RepairNode");
            assert!(repairs.map(words_of).all(|it| !it.contains("Bring back") && !it.contains("kubectl")), "{said}");
            assert!(!said.contains("such as another"), "{said}");
            let words: Vec<_> = said.split(|mark: char| !mark.is_alphanumeric() && mark != '-').collect();
            for foreign in foreign_names(&saved, namespace(&diagnosis)) {
                assert!(!words.contains(&foreign), "{}: {foreign} in {diagnosis:#}", saved.name);
            }
        }
    }
}

#[test]
fn the_text_leads_with_the_incident() {
    insta::assert_snapshot!("incident", Saved::load("webhook-blocks-its-own-pods").printed("status", &[]));
    insta::assert_snapshot!("one_workload", Saved::load("quota-blocks-surge").printed("status", &[]));
}

#[test]
fn a_workload_is_named_by_itself_or_by_one_of_its_pods() {
    let saved = Saved::load("zone-outage");
    let named =
        |arguments: &[&str]| saved.diagnoses(arguments).iter().map(|each| name(each).to_owned()).collect::<Vec<_>>();
    assert_eq!(named(&["sts/db"]), ["statefulset-db"]);
    assert_eq!(named(&["pod/api-67bb468456-5tccw"]), ["deployment-api"]);
    assert_eq!(named(&["-l", "app=cache"]), ["deployment-cache"]);
    assert_eq!(named(&["-n", "kube-system"]), ["daemonset-agent"]);
    let status = |arguments: &[&str]| saved.run("status", arguments).status.code();
    assert_eq!(status(&["--exit-code"]), Some(1));
    let healthy = Saved::load("healthy-restarted-long-ago");
    assert_eq!(healthy.run("status", &["--exit-code", "deploy/indexer"]).status.code(), Some(0));
    assert_eq!(status(&["deploy/absent"]), Some(2));
}

#[test]
fn a_suspended_job_is_listed_only_when_it_is_named() {
    let saved = Saved::load("kueue-suspended-without-queue");
    saved.gives_nothing();
    assert_eq!(saved.diagnoses(&["job/llama-eval"])[0]["status"]["cause"], "Suspended");
}

#[test]
fn explain_points_to_status_where_scheduling_is_not_the_problem() {
    for (cluster, pointer) in [
        ("quota-cpu-exceeded", "podfit status deployment/worker -n team-a"),
        ("init-crash-loop", "podfit status pod/api-69fb5f76db-x4djv -n orders"),
        ("kueue-quota-held", "podfit status job/llama-eval -n ml"),
    ] {
        let saved = Saved::load(cluster);
        let printed = saved.printed("explain", &[]).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(printed.contains(pointer), "{printed}");
        assert_eq!(saved.diagnoses(&pointer.split(' ').skip(2).collect::<Vec<_>>()).len(), 1);
    }
}

#[test]
fn no_name_or_message_makes_a_diagnosis_large_or_reaches_the_terminal_raw() {
    let hostile = format!(r"\u001b[2J\u202e{}", "x".repeat(200_000));
    let saved = Saved::load("image-credentials-refused").without(&["Deployment", "ReplicaSet"]);
    let saved = saved
        .replacing(r#""name":"charger-67f5b9f47b""#, &format!(r#""name":"{hostile}""#))
        .replacing("private/payments", &hostile);
    let diagnosis = &saved.replacing("regcred", &hostile).diagnoses(&[])[0];
    let json = diagnosis.to_string();
    assert_eq!(diagnosis["status"]["cause"], "ImageUnavailable");
    assert!(json.len() < 16 * 1024 && name(diagnosis).len() <= 253, "{} bytes", json.len());
    assert!(
        !diagnosis["status"].to_string().contains(['\u{202e}']) && !diagnosis["status"].to_string().contains("u001b")
    );
}

#[test]
fn a_very_long_name_does_not_break_an_incident_s_table() {
    let long = format!(r#""namespace":"{}""#, "x".repeat(70_000));
    let saved = Saved::load("zone-outage").replacing(r#""namespace":"default""#, &long);
    assert!(saved.printed("status", &[]).contains("Incident zone-down/zone-b"));
}

#[test]
fn explain_and_status_agree_on_a_replica_set_that_is_refused() {
    let printed = Saved::load("quota-refuses-replica-set").printed("explain", &[]);
    assert!(printed.contains("ReplicaSet cannot be created"), "{printed}");
}
