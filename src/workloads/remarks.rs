//! Recent failures after which no pod is wanted, as far as podfit can count. They must not pass for well.

use jiff::Timestamp;

use super::controller_reports::{RETRY_PERIOD, gave_up_at, is_superseded};
use crate::{
    api::{WorkloadDiagnosis, WorkloadRef},
    cluster::{Cluster, Owner},
    explainer::Selection,
    k8s::{Kind, Labels, PodFailure},
    limits::GRACE,
    text::{Audience, Formatter, Text, clock, public, text},
};

struct Remark {
    /// The object, and its owner if it has one.
    about: Vec<Owner>,
    labels: Labels,
    text: Text,
}

/// One sentence for each that is selected, and has no diagnosis.
pub fn about(cluster: &Cluster, selection: &Selection, diagnoses: &[WorkloadDiagnosis], now: Timestamp) -> Vec<Text> {
    let f = Formatter::new("", Audience::Operator);
    let is_selected = |owner: &Owner| {
        selection.covers(&owner.key.namespace) && selection.subject.as_ref().is_none_or(|subject| subject.is(owner))
    };
    let has_diagnosis = |owner: &Owner| {
        let mut here = diagnoses.iter().filter(|each| each.metadata.namespace.as_deref() == Some(&owner.key.namespace));
        here.any(|diagnosis| diagnosis.spec.workload_ref == WorkloadRef::from(owner))
    };
    let mut remarks = failed_jobs(&f, cluster, now);
    remarks.extend(evicted_pods(&f, cluster, now));
    remarks.extend(refused_controllers(&f, cluster, now));
    remarks.retain(|remark| selection.labels.matches(&remark.labels) && remark.about.iter().any(is_selected));
    remarks.retain(|remark| !remark.about.iter().any(has_diagnosis));
    remarks.into_iter().map(|remark| remark.text).collect()
}

fn failed_jobs(f: &Formatter<'_>, cluster: &Cluster, now: Timestamp) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for job in cluster.workloads_of_kind(Kind::Job) {
        let Some(end) = gave_up_at(job).filter(|end| now.duration_since(*end) < GRACE) else { continue };
        if is_superseded(cluster, job, now) {
            continue;
        }
        let (meta, owner) = (&job.metadata, Owner::of_kind(Kind::Job, job.metadata.key()));
        let reason = job.condition("Failed").map(|failed| text!(f, " ({})", public(&failed.reason)));
        let text = text!(f, "{} failed at {}{}.", f.owner(&owner), clock(end), reason);
        let mut about = cluster.owners(&meta.namespace, &meta.labels, meta.controller());
        about.push(owner);
        remarks.push(Remark { about, labels: meta.labels.clone(), text });
    }
    remarks
}

/// Those with no owner, or one whose replicas podfit does not read.
fn evicted_pods(f: &Formatter<'_>, cluster: &Cluster, now: Timestamp) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for (key, pod) in cluster.failed.iter().filter(|(_, pod)| pod.failure == PodFailure::Evicted) {
        let Some(end) = pod.ended.filter(|end| now.duration_since(*end) < GRACE) else { continue };
        let mut about = cluster.owners(&key.namespace, &pod.shared.labels, pod.shared.owner.as_ref());
        let prospect = match about.first() {
            None => "nothing makes it again".into(),
            Some(owner) if owner.known_kind().is_none() => text!(f, "only {} knows if it is replaced", f.owner(owner)),
            Some(_) => continue,
        };
        let itself = Owner::of_kind(Kind::Pod, key.clone());
        let text = text!(f, "{} was evicted at {}, and {}.", f.owner(&itself), clock(end), prospect);
        about.push(itself);
        remarks.push(Remark { about, labels: pod.shared.labels.clone(), text });
    }
    remarks
}

/// Of a kind that podfit does not read, such as a ReplicationController.
fn refused_controllers(f: &Formatter<'_>, cluster: &Cluster, now: Timestamp) -> Vec<Remark> {
    let mut remarks: Vec<Remark> = Vec::new();
    for event in cluster.events.iter().filter(|event| event.reason == "FailedCreate") {
        let kind = &event.involved_object.kind;
        let is_read = Kind::ALL.iter().any(|known| known.api().name == *kind);
        let is_recent = event.time().is_some_and(|time| now.duration_since(time) < RETRY_PERIOD);
        let owner = Owner { kind: kind.clone(), key: event.subject(), ..Owner::default() };
        if !is_read && is_recent && remarks.last().is_none_or(|last| !last.about.contains(&owner)) {
            let text =
                text!(f, "{} reports FailedCreate. podfit cannot count the pods that it wants.", f.owner(&owner));
            remarks.push(Remark { about: vec![owner], labels: Labels::new(), text });
        }
    }
    remarks
}
