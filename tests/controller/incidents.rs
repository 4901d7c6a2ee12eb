//! Every incident in `tests/incidents`, end to end on a real control plane.
//!
//! `PODFIT_TEST_INCIDENT` narrows a run to the incidents whose names contain it.

use serde_json::{Value, json};
use testbed::objects::{items, merged, name, namespace, text};
use testbed::{ControlPlane, Incident, PATIENCE, Placement, Rehearsal, Stage, poll, wait_for};

const PODFIT: &str = env!("CARGO_BIN_EXE_podfit");
const AT_ONCE: [&str; 6] = ["--min-pending", "0s", "--settle", "0s", "--audit-interval", "0"];
const SAVED_KINDS: &str = "namespaces,nodes,pods,events,configmaps,limitranges,deployments,replicasets,statefulsets,\
    daemonsets,pvc,pv,storageclasses,csinodes,priorityclasses,deviceclasses,resourceslices,resourceclaims";

/// Plays on after a fault, so that one run shows them all.
#[test]
fn each_is_diagnosed_alike_from_every_source_its_remedies_work_and_a_tenant_learns_no_foreign_name() {
    let chosen = std::env::var("PODFIT_TEST_INCIDENT").unwrap_or_default();
    let incidents: Vec<_> = Incident::all().into_iter().filter(|incident| incident.name.contains(&chosen)).collect();
    assert!(!incidents.is_empty(), "no incident's name contains {chosen:?}");
    let plane = ControlPlane::start();
    let mut faults = Vec::new();
    for incident in &incidents {
        println!("{}", incident.name);
        faults.extend(faults_of(&plane, incident).iter().map(|fault| format!("{}: {fault}", incident.name)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// One play, with the foreign names marked, serves both the tenant and the operator. It is played again without them
/// only where they change the answer, as they do by hiding a typo.
fn faults_of(plane: &ControlPlane, incident: &Incident) -> Vec<String> {
    let (marked, secrets) = incident.with_foreign_names_marked();
    let mut stage = Stage::new(plane);
    let (mut subjects, mut scheduler) = stage.play(&[marked]);
    let mut live = explained(plane, &subjects[0], &["-A"]);
    let mut faults = leaks(plane, incident, &subjects[0], &live, &secrets);
    if !incident.faults(&live).is_empty() {
        println!("  again, unmarked");
        drop((scheduler, stage));
        stage = Stage::new(plane);
        (subjects, scheduler) = stage.play(std::slice::from_ref(incident));
        live = explained(plane, &subjects[0], &["-A"]);
    }
    let subject = &subjects[0];
    let controller = plane.start_controller(PODFIT, &AT_ONCE);
    faults.extend(faults_of_controller(plane, incident, subject));
    faults.extend(faults_of_explain(plane, incident, subject, &live));

    drop(scheduler);
    incident.part("pending").iter().for_each(|pod| stage.remove(pod));
    wait_for("the diagnosis to go with its pod", || plane.diagnosis_of(subject).is_none().then_some(()));
    drop(controller);
    // Its workload still lacks a pod, and the next incident must not find what an operator was told of that.
    plane.list("podfit.dev/v1alpha1", "WorkloadDiagnosis").iter().for_each(|diagnosis| plane.delete(diagnosis));

    let mut rehearsal = Rehearsal::new(&mut stage);
    for remedy in items(&live["status"]["remedies"]).iter().filter(|remedy| remedy["verified"] == true) {
        if let Placement::Refused(message) = rehearsal.replay(subject, remedy) {
            faults.push(format!("after {remedy} the scheduler says {message}"));
        }
    }
    faults
}

fn leaks(plane: &ControlPlane, incident: &Incident, subject: &Value, whole: &Value, secrets: &[String]) -> Vec<String> {
    let controller = plane.start_controller(PODFIT, &[&AT_ONCE[..], &["--redact"]].concat());
    let has_cause = |diagnosis: &Value| diagnosis["status"]["cause"] == incident.data["expect"]["cause"];
    let Some(written) = poll(PATIENCE, || plane.diagnosis_of(subject).filter(has_cause)) else {
        return vec![format!("redaction loses the cause: {}", json!(plane.diagnosis_of(subject)))];
    };
    let events = wait_for("an event", || Some(plane.events_of(subject)).filter(|events| !events.is_empty()));
    let of_workloads = poll(PATIENCE, || {
        let mut found = plane.list("podfit.dev/v1alpha1", "WorkloadDiagnosis");
        found.retain(|diagnosis| namespace(diagnosis) == namespace(subject));
        Some(found).filter(|found| !found.is_empty())
    });
    drop(controller);
    // The next controller starts from nothing, as this one did.
    let stored = ["SchedulingDiagnosis", "WorkloadDiagnosis"].map(|kind| plane.list("podfit.dev/v1alpha1", kind));
    stored.iter().flatten().chain(&events).for_each(|object| plane.delete(object));

    let outputs = [
        ("the resource", written.to_string()),
        ("the workload's resource", json!(of_workloads).to_string()),
        ("an event", json!(events).to_string()),
        ("explain's JSON", explained(plane, subject, &["-A", "--redact", "--all-nodes"]).to_string()),
        ("explain's text", plane.run(PODFIT, &["explain", "-A", "--redact", "--settle", "0s"])),
    ];
    let leak_in = |output: &str| {
        let at = secrets.iter().find_map(|secret| output.find(secret))?;
        Some(output[output.floor_char_boundary(at.saturating_sub(120))..].chars().take(180).collect::<String>())
    };
    let mut faults: Vec<_> =
        outputs.iter().filter_map(|(what, output)| Some(format!("{what} shows: {}", leak_in(output)?))).collect();
    faults.extend(of_workloads.is_none().then(|| "the workload has no diagnosis".to_owned()));
    if !items(&whole["status"]["nodes"]).is_empty() && leak_in(&whole.to_string()).is_none() {
        faults.push("no marker shows even without redaction".into());
    }
    faults
}

fn faults_of_controller(plane: &ControlPlane, incident: &Incident, subject: &Value) -> Vec<String> {
    let faults_now = || {
        let Some(diagnosis) = plane.diagnosis_of(subject) else { return vec!["no diagnosis".to_owned()] };
        let mut faults = incident.faults(&diagnosis);
        if diagnosis["metadata"]["ownerReferences"][0]["uid"] != subject["metadata"]["uid"] {
            faults.push("the pod does not own its diagnosis".into());
        }
        let notes: Vec<_> = plane.events_of(subject).iter().map(|event| text(&event["message"]).to_owned()).collect();
        if !notes.iter().any(|note| note.starts_with(&format!("{}: ", text(&diagnosis["status"]["cause"])))) {
            faults.push(format!("no event gives the cause: {notes:?}"));
        }
        let shown = |word: &&Value| notes.iter().any(|note| note.contains(text(word)));
        faults.extend(
            items(&incident.data["expect"]["eventLacks"])
                .iter()
                .filter(shown)
                .map(|word| format!("an event shows {word}")),
        );
        faults
    };
    poll(PATIENCE, || faults_now().is_empty().then_some(()));
    faults_now()
}

fn faults_of_explain(plane: &ControlPlane, incident: &Incident, subject: &Value, live: &Value) -> Vec<String> {
    let from_file = |file: &str, content: String| {
        explained(plane, subject, &["-f", &plane.write_file(file, &content).to_string_lossy()])
    };
    let karpenter = incident.part("objects").iter().any(|object| object["kind"] == "NodePool");
    let kinds = format!("{SAVED_KINDS}{}", if karpenter { ",nodepools.karpenter.sh" } else { "" });
    // Only a typed list can show that there is no budget, which a verified eviction needs.
    let budgets = plane.request("GET", "/apis/policy/v1/poddisruptionbudgets", None);
    let dump =
        from_file("dump.yaml", format!("{}---\n{budgets}\n", plane.kubectl(&["get", &kinds, "-A", "-o", "yaml"])));
    let snapshot = from_file("snapshot", plane.run(PODFIT, &["snapshot"]));
    let mut faults = Vec::new();
    for (source, diagnosis) in [("explain", live), ("kubectl's dump", &dump)] {
        faults.extend(incident.faults(diagnosis).iter().map(|fault| format!("{source}: {fault}")));
    }
    let timeless = |diagnosis: &Value| merged(diagnosis.clone(), &json!({"status": {"lastTransitionTime": null}}));
    if timeless(&snapshot) != timeless(live) {
        faults.push(format!("the snapshot gives\n{snapshot}\nand the cluster\n{live}"));
    }
    faults
}

fn explained(plane: &ControlPlane, subject: &Value, arguments: &[&str]) -> Value {
    plane.explain(PODFIT, arguments).into_iter().find(|diagnosis| name(diagnosis) == name(subject)).unwrap_or_default()
}
