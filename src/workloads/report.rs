//! A workload's holds as a `WorkloadDiagnosis` of at most 16 KiB.

use std::{hash::Hasher, sync::Arc};

use fnv::FnvHasher;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};

use super::{
    context::Context,
    hold::{Hold, MAX_SUMMARY_BYTES, note},
};
use crate::{
    api::{CAUSE_LABEL, ReplicaCounts, STAGE_LABEL, WorkloadDiagnosis, WorkloadRef, WorkloadStatus, WorkloadSubject},
    cluster::{PodInfo, WorkloadId},
    k8s::Kind,
    text::{Text, clipped, counted, first_within, own, printable, public, text},
};

const MAX_HEADLINE_BYTES: usize = 60;
const MAX_ANSWER_BYTES: usize = 1024;
const MAX_FINDINGS: usize = 12;
const MAX_REMEDIES: usize = 4;
/// Leaves room for the metadata and the spec, with names of the greatest length.
const MAX_STATUS_BYTES: usize = 13_000;
/// Leaves room for a hash within the 253 bytes of a name.
const MAX_PLAIN_NAME_BYTES: usize = 230;

pub fn diagnosis(cx: &Context<'_>, holds: Vec<Hold>) -> Option<WorkloadDiagnosis> {
    let (subject, status) = (cx.subject(), status(cx, holds)?);
    let workload_ref = WorkloadRef {
        api_group: printable(subject.group()),
        kind: printable(&subject.kind),
        name: printable(&subject.key.name),
    };
    let mut diagnosis = WorkloadDiagnosis::new(&name(cx.id), WorkloadSubject { workload_ref });
    let (meta, owner) = (&mut diagnosis.metadata, &cx.members.owner);
    meta.namespace = Some(cx.namespace.to_string());
    meta.labels = Some([(STAGE_LABEL.into(), status.stage.clone()), (CAUSE_LABEL.into(), status.cause.clone())].into());
    meta.owner_references = (!owner.uid.is_empty()).then(|| {
        vec![OwnerReference {
            api_version: owner.api_version.to_string(),
            kind: owner.kind.to_string(),
            name: owner.name.to_string(),
            uid: owner.uid.to_string(),
            ..OwnerReference::default()
        }]
    });
    diagnosis.status = Some(status);
    Some(diagnosis)
}

/// `deployment-web`. A hash keeps apart the names that would otherwise clash or be invalid.
fn name(id: &WorkloadId) -> String {
    let (words, is_unique) = match id {
        WorkloadId::Owned(owner) => (
            format!("{}-{}", owner.kind.to_lowercase(), owner.key.name),
            owner.known_kind().is_some_and(Kind::makes_pods),
        ),
        WorkloadId::Alike { owner_kind, .. } if owner_kind.is_empty() => ("pods".to_owned(), false),
        WorkloadId::Alike { owner_kind, .. } => (format!("{}-pods", owner_kind.to_lowercase()), false),
    };
    let is_plain = |mark: char| mark.is_ascii_lowercase() || mark.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label.chars().all(|mark| is_plain(mark) || mark == '-')
    };
    if is_unique && words.len() <= MAX_PLAIN_NAME_BYTES && words.split('.').all(is_label) {
        return words;
    }
    let stem: String =
        words.chars().take(MAX_PLAIN_NAME_BYTES).map(|mark| if is_plain(mark) { mark } else { '-' }).collect();
    format!("{stem}-{:010x}", digest(id) >> 24).trim_start_matches('-').to_owned()
}

fn digest(id: &WorkloadId) -> u64 {
    let identity = match id {
        WorkloadId::Owned(owner) => format!("{}/{}/{}", owner.api_version, owner.kind, owner.key.name),
        WorkloadId::Alike { owner_kind, class, group, .. } => format!("{}/{owner_kind}/{group}", class.0),
    };
    let mut hasher = FnvHasher::default();
    hasher.write(identity.as_bytes());
    // FNV spreads a change in the last byte over the low bits only.
    hasher.finish().swap_bytes()
}

fn status(cx: &Context<'_>, holds: Vec<Hold>) -> Option<WorkloadStatus> {
    let f = &cx.f;
    let replicas = replicas(cx, holds.iter().map(|hold| hold.pods + hold.other_pods).sum());
    let unexplained: usize = holds.iter().map(|hold| hold.other_pods).sum();
    let since = holds.iter().filter_map(|hold| hold.since).min();
    let mut holds = holds.into_iter();
    let Hold { stage, why, .. } = holds.next()?;

    let plain = text!(f, "pods are held at {}", public(stage.to_string()));
    let headline = first_within(MAX_HEADLINE_BYTES, why.headlines).unwrap_or(plain);
    let summary = why.summary.sentences_within(MAX_SUMMARY_BYTES);
    let summary = summary.unwrap_or_else(|| text!(f, "In short: {}.", headline));
    let rest = why.summary.strip_prefix(&*summary).unwrap_or(&why.summary).trim();
    let mut findings = Vec::from_iter((!rest.is_empty()).then(|| note("Detail", &own(rest))));
    findings.extend(why.findings);
    findings.extend(holds.map(|other| note(&other.why.cause.to_string(), &also_held(cx, &other))));
    if unexplained > 0 {
        let message =
            text!(f, "The causes for {} were not worked out: too many differ.", counted(unexplained, "more pod"));
        findings.push(note("MorePodsHeld", &message));
    }
    let advice = why.remedies.first().map_or("", |best| &best.description);
    let mut status = WorkloadStatus {
        answer: clipped(&format!("{}: {summary} {advice}", why.cause), MAX_ANSWER_BYTES),
        stage: stage.to_string(),
        cause: why.cause.to_string(),
        outlook: why.outlook.to_string(),
        headline: headline.into(),
        summary: summary.into(),
        since: since.map(Time),
        ready: format!("{}/{}", replicas.ready, replicas.wanted),
        replicas: Some(replicas),
        incident: why.incident.map(Into::into),
        findings,
        remedies: why.remedies.into_iter().take(MAX_REMEDIES).collect(),
        truncated: Vec::new(),
    };
    bound(&mut status);
    Some(status)
}

fn also_held(cx: &Context<'_>, hold: &Hold) -> Text {
    text!(cx.f, "Also held at {}: {}. {}", public(hold.stage.to_string()), counted(hold.pods, "pod"), hold.why.summary)
}

fn replicas(cx: &Context<'_>, blocked: usize) -> ReplicaCounts {
    let placed = cx.placed();
    let is_member = |pod: &PodInfo| {
        matches!(cx.id, WorkloadId::Owned(_)) || cx.cluster.workload_id_of_placed(&pod.shared) == *cx.id
    };
    let replicas = placed.chunk_by(|a, b| Arc::ptr_eq(&a.shared, &b.shared)).filter(|pods| is_member(&pods[0]));
    let (ready, unready): (Vec<_>, Vec<_>) =
        replicas.flatten().filter(|pod| pod.deletion_timestamp.is_none()).partition(|pod| pod.is_ready);
    let stated = cx.workload().and_then(|workload| match cx.subject().known_kind()? {
        Kind::CronJob => None,
        Kind::DaemonSet => workload.status.desired_number_scheduled,
        _ => Some(workload.wanted_pods()),
    });
    let counted = ready.len() + unready.iter().filter(|pod| !pod.is_starting()).count() + blocked;
    ReplicaCounts {
        wanted: stated.map_or(counted as i64, i64::from),
        ready: ready.len() as i64,
        blocked: blocked as i64,
    }
}

fn bound(status: &mut WorkloadStatus) {
    let is_too_large =
        |status: &WorkloadStatus| serde_json::to_vec(status).is_ok_and(|json| json.len() > MAX_STATUS_BYTES);
    let (findings, remedies) = (status.findings.len(), status.remedies.len());
    status.findings.truncate(MAX_FINDINGS);
    while is_too_large(status) {
        let has_more_findings = status.findings.len() > status.remedies.len();
        if !(if has_more_findings { status.findings.pop().is_some() } else { status.remedies.pop().is_some() }) {
            break;
        }
    }
    let lists = [("findings", status.findings.len() < findings), ("remedies", status.remedies.len() < remedies)];
    status.truncated = lists.into_iter().filter(|(_, is_cut)| *is_cut).map(|(list, _)| list.to_owned()).collect();
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::{cluster::Owner, k8s::Key};

    #[test]
    fn names_are_valid_and_tell_workloads_apart() {
        let of = |api_version: &str, kind: &str, own: &str| {
            let key = Key::new(&"shop".into(), &own.into());
            name(&WorkloadId::Owned(Owner { api_version: api_version.into(), kind: kind.into(), key }))
        };
        assert_eq!(of("apps/v1", "Deployment", "web.v2"), "deployment-web.v2");
        assert_eq!(of("batch.volcano.sh/v1alpha1", "Job", "train"), "job-train-aef040e0cd");
        let long = "a".repeat(252);
        let names = [
            of("batch/v1", "Job", "train"),
            of("batch.volcano.sh/v1alpha1", "Job", "train"),
            of("batch/v1", "Job", &format!("{long}b")),
            of("batch/v1", "Job", &format!("{long}c")),
            of("a.io/v1", "", "Not A Name."),
        ];
        assert!(names.iter().all_unique());
        let is_valid = |name: &String| name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        assert!(names.iter().all(|name| name.len() <= 253 && is_valid(name) && !name.starts_with('-')), "{names:?}");
    }
}
