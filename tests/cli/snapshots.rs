//! A snapshot on a ticket must open in every later release. So `snapshot-v1.json` is never written again.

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
    read(&first_version().replace(r#""formatVersion":1"#, r#""formatVersion":3"#))
        .refuses_with(&["version 3", "Upgrade"]);
    read(&first_version().lines().take(5).collect::<String>()).refuses_with(&["cut off"]);
}
