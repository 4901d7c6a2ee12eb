//! What blocks a workload's pods, as a `WorkloadDiagnosis` of at most 16 KiB.

use std::hash::Hasher;

use fnv::FnvHasher;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};

use super::{BlockedPods, blocked::DETAIL, context::Context, counts::Counts};
use crate::{
    api::{
        CAUSE_LABEL, Note, ReplicaCounts, STAGE_LABEL, WorkloadDiagnosis, WorkloadRef, WorkloadStatus, WorkloadSubject,
    },
    cluster::WorkloadId,
    findings::{
        Code, Finding,
        size::{self, Cut, halve, keep},
        summary::{self, MAX_ANSWER_BYTES},
    },
    k8s::Kind,
    text::{Formatter, clipped, counted, own, printable, public, text},
};

pub const MORE_PODS_HELD: Code =
    Code { name: "MorePodsHeld", meaning: "Further pods are held, for too many reasons to work out" };

const ALWAYS: [Cut<WorkloadStatus>; 2] = [
    ("findings", |status| keep(&mut status.findings, 12)),
    ("remedies", |status| size::drop_large_remedies(&mut status.remedies)),
];
const WHILE_TOO_LARGE: [Cut<WorkloadStatus>; 4] = [
    ("findings", |status| halve(&mut status.findings, 4)),
    ("remedies", |status| halve(&mut status.remedies, 2)),
    ("findings", |status| halve(&mut status.findings, 0)),
    ("remedies", |status| halve(&mut status.remedies, 0)),
];
const MAX_REMEDIES: usize = 4;
/// Leaves room for a hash within the 253 bytes of a name.
const MAX_PLAIN_NAME_BYTES: usize = 230;

pub fn diagnosis(cx: &Context<'_>, blocked: Vec<BlockedPods>) -> Option<WorkloadDiagnosis> {
    let (subject, status) = (cx.subject(), status(cx, blocked)?);
    let workload_ref = WorkloadRef {
        api_group: printable(subject.group()),
        kind: printable(&subject.kind),
        name: printable(&subject.key.name),
    };
    let mut diagnosis = WorkloadDiagnosis::new(&resource_name(cx.id), WorkloadSubject { workload_ref });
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
pub fn resource_name(id: &WorkloadId) -> String {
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

fn status(cx: &Context<'_>, blocked: Vec<BlockedPods>) -> Option<WorkloadStatus> {
    let f = &cx.f;
    let replicas = replicas(cx, blocked.iter().map(|each| each.pods + each.other_pods).sum());
    let unexplained: usize = blocked.iter().map(|each| each.other_pods).sum();
    let since = blocked.iter().filter_map(|each| each.since).min();
    let (why, others) = blocked.split_first()?;

    let headline = summary::headline(f, &why.lead()?.headlines);
    let headline = headline.unwrap_or_else(|| text!(f, "pods are held at {}", public(why.stage.to_string())));
    let summary = summary::compose(f, &headline, why.lead(), &[], &[]);
    let whole = why.summary(f);
    let rest = whole.strip_prefix(&*summary).unwrap_or(&whole).trim();
    let mut findings = Vec::new();
    if !rest.is_empty() {
        findings.push(Finding::new(DETAIL, own(rest)).to(f));
    }
    findings.extend(why.all.iter().skip(1).map(|finding| finding.to(f)));
    findings.extend(others.iter().map(|other| also_held(f, other)));
    if unexplained > 0 {
        let message =
            text!(f, "The causes for {} were not worked out: too many differ.", counted(unexplained, "more pod"));
        findings.push(Finding::new(MORE_PODS_HELD, message).to(f));
    }
    let best = why.remedies.first().map_or("", |best| best.description.to(f));
    let advice = if summary.ends_with(best) { "" } else { best };
    let mut status = WorkloadStatus {
        answer: clipped(&format!("{}: {summary} {advice}", why.cause), MAX_ANSWER_BYTES),
        stage: why.stage.to_string(),
        cause: why.cause.to_string(),
        outlook: why.outlook.to_string(),
        headline: headline.into(),
        summary: summary.into(),
        since: since.map(Time),
        ready: format!("{}/{}", replicas.ready, replicas.wanted),
        replicas: Some(replicas),
        incident: why.incident.clone().map(Into::into),
        findings,
        remedies: why.advice().take(MAX_REMEDIES).map(|advice| advice.to(f)).collect(),
        truncated: Vec::new(),
    };
    status.truncated = size::bound(&mut status, &ALWAYS, &WHILE_TOO_LARGE);
    Some(status)
}

/// Its code is the cause.
fn also_held(f: &Formatter<'_>, other: &BlockedPods) -> Note {
    let opening = text!(f, "Also held at {}: {}.", public(other.stage.to_string()), counted(other.pods, "pod"));
    Note { code: other.cause.to_string(), message: opening.then(&other.summary(f)).into() }
}

fn replicas(cx: &Context<'_>, blocked: usize) -> ReplicaCounts {
    let Counts { wanted, ready, .. } = Counts::of(cx);
    // Without its object, a workload is known to want at least these.
    let is_stated = cx.workload().is_some() && !cx.is(Kind::CronJob);
    let wanted = if is_stated { wanted } else { wanted.max(ready + blocked) };
    ReplicaCounts { wanted: wanted as i64, ready: ready as i64, blocked: blocked as i64 }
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
            resource_name(&WorkloadId::Owned(Owner { api_version: api_version.into(), kind: kind.into(), key }))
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
