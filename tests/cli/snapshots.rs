//! A snapshot on a ticket must open in every later release. So the two that earlier releases wrote are never
//! written again.

use std::fs;

use crate::program::{Desk, Outcome, in_project};

fn first_version() -> String {
    fs::read_to_string(in_project("tests/cli/snapshot-v1.json")).unwrap()
}

fn read(snapshot: &str) -> Outcome {
    let desk = Desk::new();
    desk.write("snapshot", snapshot);
    desk.run(&["explain", "-f", "snapshot", "-o", "json"])
}

#[test]
fn the_first_version_still_opens() {
    let diagnoses = read(&first_version()).diagnoses();
    let status = &diagnoses[0]["status"];
    assert_eq!((diagnoses.len(), &status["cause"]), (1, &"RequestTooLarge".into()));
    assert_eq!(status["nodes"][0]["blockers"][0]["free"], "14Gi");
    assert_eq!(status["scheduler"]["agreement"], "Agrees");
}

#[test]
fn the_second_version_still_opens() {
    let snapshot = in_project("tests/cli/snapshot-v2.json");
    let outcome = Desk::new().run(&["status", "-f", &snapshot.to_string_lossy(), "-o", "json"]);
    assert!(outcome.stderr.contains("format 2"), "{}", outcome.stderr);
    let diagnoses = outcome.diagnoses();
    let status = &diagnoses[0]["status"];
    assert_eq!((diagnoses.len(), &status["cause"], &status["ready"]), (1, &"RequestTooLarge".into(), &"2/2".into()));
}

#[test]
fn a_forecast_from_the_second_version_says_what_admission_it_cannot_see() {
    let snapshot = in_project("tests/cli/snapshot-v2.json");
    Desk::new().run(&["audit", "-A", "-f", &snapshot.to_string_lossy()]).says(&[
        "Not read, and so taken to refuse no pod: namespaces, mutatingwebhookconfigurations, validatingwebhookconfigurations.",
    ]);
}

#[test]
fn the_library_reads_it_too() {
    let printed = podfit::Snapshot::read(first_version().as_bytes()).unwrap().diagnose();
    assert_eq!(printed, read(&first_version()).answer());
}

#[test]
fn a_kind_that_was_read_and_is_absent_differs_from_one_that_was_not_read() {
    let claiming = first_version()
        .replace(r#""nodeSelector""#, r#""volumes":[{"persistentVolumeClaim":{"claimName":"x"}}],"nodeSelector""#);
    assert_eq!(read(&claiming).diagnoses()[0]["status"]["cause"], "VolumeClaimMissing");
    let unread = claiming.replace(r#""PersistentVolumeClaim":"Whole""#, r#""PersistentVolumeClaim":"Forbidden""#);
    assert_eq!(read(&unread).diagnoses()[0]["status"]["cause"], "Undetermined");
}

#[test]
fn a_newer_version_or_a_cut_off_one_is_refused() {
    read(&first_version().replace(r#""formatVersion":1"#, r#""formatVersion":4"#))
        .refuses_with(&["version 4", "Upgrade"]);
    read(&first_version().lines().take(5).collect::<String>()).refuses_with(&["cut off"]);
}

#[test]
fn status_reads_the_first_version_and_says_what_it_lacks() {
    let desk = Desk::new();
    desk.write("snapshot", first_version());
    let outcome = desk.run(&["status", "-f", "snapshot", "-o", "json"]);
    assert!(outcome.stderr.contains("format 1"), "{}", outcome.stderr);
    let diagnoses = outcome.diagnoses();
    assert_eq!((diagnoses.len(), &diagnoses[0]["status"]["cause"]), (1, &"RequestTooLarge".into()));
    assert_eq!(diagnoses[0]["status"]["ready"], "1/2");
}

/// In format 2 a Deployment without `maxSurge` has the default. Format 1 never held that field.
#[test]
fn a_field_that_the_first_version_never_held_is_unknown() {
    let template = r#""template":{"spec":{"containers":[{"name":"app"}]}}"#;
    let refusal = "exceeded quota: few, requested: pods=1, used: pods=0, limited: pods=0";
    let status =
        format!(r#""status":{{"conditions":[{{"type":"ReplicaFailure","status":"True","message":"{refusal}"}}]}}"#);
    let owner =
        r#""ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"web","uid":"d","controller":true}]"#;
    let items = format!(
        r#""items":[
        {{"apiVersion":"apps/v1","kind":"Deployment","metadata":{{"name":"web","namespace":"a","uid":"d"}},"spec":{{{template}}}}},
        {{"apiVersion":"apps/v1","kind":"ReplicaSet","metadata":{{"name":"web-1","namespace":"a","uid":"r",{owner}}},"spec":{{{template}}},{status}}},"#
    );
    let first = first_version().replace(r#""items":["#, &items);
    for (snapshot, knows_surge) in
        [(first.replace(r#""formatVersion":1"#, r#""formatVersion":2"#), true), (first, false)]
    {
        let desk = Desk::new();
        desk.write("snapshot", snapshot);
        let answer = desk.run(&["status", "deploy/web", "-f", "snapshot", "-o", "json"]).answer();
        assert!(answer.contains("ResourceQuotaExceeded"), "{answer}");
        assert_eq!(answer.contains("RolloutNeedsMore"), knows_surge, "{answer}");
    }
}

/// Before format 3, a pod that meets every level looks like one that has no securityContext.
#[test]
fn pod_security_refuses_no_pod_whose_fields_were_not_read() {
    let labels = r#"{"pod-security.kubernetes.io/enforce":"restricted"}"#;
    let items = format!(
        r#""items":[
        {{"apiVersion":"v1","kind":"Namespace","metadata":{{"name":"a","labels":{labels}}}}},
        {{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"new","namespace":"a"}},"spec":{{"containers":[{{"name":"app"}}]}}}},"#
    );
    for (format, is_refused) in [(1, false), (2, false), (3, true)] {
        let snapshot = first_version().replace(r#""items":["#, &items);
        let answer = read(&snapshot.replace(r#""formatVersion":1"#, &format!(r#""formatVersion":{format}"#))).answer();
        assert_eq!(answer.contains("RejectedAtAdmission"), is_refused, "{answer}");
    }
}
