//! A workload's failed checks as a `WorkloadRisk` of at most 16 KiB.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::{
    AtRisk,
    checks::{Checks, Failed},
    remedies::remedies,
};
use crate::{
    api::{CAUSE_LABEL, Check, Risk, RiskStatus, RiskSubject, WorkloadRisk},
    cluster::{Owner, WorkloadId},
    diagnosis::local_volume_of,
    findings::{
        size::{self, Cut, halve},
        summary::{MAX_HEADLINE_BYTES, MAX_SUMMARY_BYTES},
    },
    k8s::{Kind, ZONE_LABEL},
    plan::{Failing, Problem, advice_for},
    proof::Failure,
    simulation::{NotReplaced, NotStarted, claims_of},
    text::{Audience, Formatter, Text, first_within, separated, text},
    workloads::resource_name,
};

const ALWAYS: [Cut<RiskStatus>; 1] = [("remedies", |status| {
    let lists = status.risks.iter_mut().map(|risk| &mut risk.remedies).chain([&mut status.remedies]);
    lists.map(size::drop_large_remedies).filter(|is_cut| *is_cut).count() > 0
})];
const WHILE_TOO_LARGE: [Cut<RiskStatus>; 3] = [
    ("findings", |status| status.risks.iter_mut().rev().any(|risk| halve(&mut risk.findings, 0))),
    ("remedies", |status| status.risks.iter_mut().rev().any(|risk| halve(&mut risk.remedies, 0))),
    ("remedies", |status| halve(&mut status.remedies, 0)),
];

pub struct Report<'a> {
    pub checks: &'a Checks<'a>,
    pub audience: Audience,
    /// Whether remedies are simulated, or only advised.
    pub may_simulate: bool,
}

impl Report<'_> {
    pub fn at_risk(&self, owner: &Owner, failed: &[&Failed]) -> Option<AtRisk> {
        let (headlines, risks): (Vec<Text>, Vec<Risk>) = failed.iter().filter_map(|each| self.risk(each)).unzip();
        let Risk { cause, summary, remedies, .. } = risks.first()?.clone();
        let headline = headlines.first()?.to_string();
        let mut status = RiskStatus { cause, headline, summary, remedies, risks, truncated: Vec::new() };
        status.truncated = size::bound(&mut status, &ALWAYS, &WHILE_TOO_LARGE);

        let name = resource_name(&WorkloadId::Owned(owner.clone()));
        let mut resource = WorkloadRisk::new(&name, RiskSubject { workload_ref: owner.into() });
        resource.metadata.namespace = Some(owner.key.namespace.to_string());
        resource.metadata.labels = Some([(CAUSE_LABEL.into(), status.cause.clone())].into());
        resource.metadata.owner_references = self.reference_to(owner).map(|reference| vec![reference]);
        resource.status = Some(status);
        Some(AtRisk {
            resource,
            would_be_down: failed.iter().any(|each| would_be_down(each) && !is_tied_by_disk(each)),
            tied_by_disk: failed.iter().find(|each| is_tied_by_disk(each)).map(|each| each.check),
        })
    }

    /// With its headline.
    fn risk(&self, failed: &Failed) -> Option<(Text, Risk)> {
        let Checks { cluster, now, .. } = *self.checks;
        let problem = Problem::of(&Failing::of(cluster, &failed.scenario, &failed.impact, now, self.audience)?);
        let f = &match problem.unplaced() {
            Some((pod, _)) => Formatter::for_pod(pod, self.audience),
            None => Formatter::new(&problem.owner().key.namespace, self.audience),
        };
        let summary = summary(f, failed, &problem);
        let findings = problem.found.all.iter().chain(&problem.found.evidence).map(|finding| finding.to(f));
        let risk = Risk {
            check: failed.check.to_string(),
            cause: problem.found.cause().to_string(),
            r#where: failed.place.iter().filter(|place| f.may_name(place)).map(|place| f.word(place).into()).collect(),
            findings: findings.filter(|finding| !summary.contains(&finding.message)).take(6).collect(),
            remedies: match self.may_simulate {
                true => remedies(self.checks, failed, &problem, f, self.audience),
                false => advice_for(&problem, None, now, self.audience),
            },
            summary: summary.into(),
        };
        Some((headline(f, failed, &problem), risk))
    }

    fn reference_to(&self, owner: &Owner) -> Option<OwnerReference> {
        let cluster = self.checks.cluster;
        let of_custom_resource = || {
            let first = self.checks.ready.pods_of(owner).first()?.shared.owner.as_ref()?;
            Some(cluster.highest_reference(&owner.key.namespace, first))
                .filter(|it| it.name == owner.key.name)
                .map(|it| &it.uid)
        };
        let uid = cluster.workload(owner).map(|workload| &workload.metadata.uid).or_else(of_custom_resource)?;
        (!uid.is_empty()).then(|| OwnerReference {
            api_version: owner.api_version.to_string(),
            kind: owner.kind.to_string(),
            name: owner.key.name.to_string(),
            uid: uid.to_string(),
            ..OwnerReference::default()
        })
    }
}

fn headline(f: &Formatter<'_>, failed: &Failed, problem: &Problem) -> Text {
    let event = match (failed.check, failed.impact.course) {
        (Check::Restart, _) if is_cron_job(failed) => "next run fails",
        (Check::Restart, 0) => "restart fails",
        (Check::Restart, _) => "restart may fail",
        (Check::Rollout, 0) => "next rollout hangs",
        (Check::Rollout, _) => "next rollout may hang",
        (Check::Upgrade, 0) => "upgrade fails",
        (Check::Upgrade, _) => "upgrade may fail",
        (Check::NodeLoss, _) => "down with its node",
        (Check::ZoneLoss, _) => "down with its zone",
    };
    let reasons = problem.found.lead().into_iter().flat_map(|lead| &lead.headlines).map(|words| words.to(f));
    let wordings = reasons.filter(|reason| !reason.has_hidden_name()).map(|reason| text!(f, "{}: {}", event, reason));
    first_within(MAX_HEADLINE_BYTES, wordings).unwrap_or_else(|| event.into())
}

/// What would happen, and as many sentences of the reason as fit.
fn summary(f: &Formatter<'_>, failed: &Failed, problem: &Problem) -> Text {
    let (would, place) =
        (if failed.impact.course == 0 { "would" } else { "may" }, failed.place.as_deref().unwrap_or_default());
    let event = match failed.check {
        Check::Restart if is_cron_job(failed) => text!(f, "Its next run {} not be placed.", would),
        Check::Restart => text!(f, "A deleted pod {} not come back.", would),
        Check::Rollout => text!(f, "The next rollout {} hang.", would),
        Check::Upgrade => text!(f, "It {} fail in a node upgrade.", would),
        Check::NodeLoss => text!(f, "Losing {} {} take it down.", f.node(place), would),
        Check::ZoneLoss => text!(f, "Losing {} {} take it down.", f.domain(ZONE_LABEL, place), would),
    };
    let mut causes = Vec::from_iter(problem.found.all.iter().filter(|finding| !finding.headlines.is_empty()));
    // Where a budget only waits for a replacement, what keeps that from running matters more.
    if matches!(failed.impact.failure, Some((Failure::EvictionBlocked(_, Some(_)), _))) {
        causes.reverse();
    }
    let reason = separated(causes.iter().map(|finding| finding.message.to(f).clone()), " ");
    let room = MAX_SUMMARY_BYTES.saturating_sub(event.len() + 1);
    let in_brief =
        || problem.found.lead().map(|lead| text!(f, "{}.", lead.headlines[0].to(f)).sentence()).unwrap_or_default();
    event.then(&reason.sentences_within(room).unwrap_or_else(in_brief)).clipped(MAX_SUMMARY_BYTES)
}

fn is_cron_job(failed: &Failed) -> bool {
    failed.impact.owner.known_kind() == Some(Kind::CronJob)
}

/// A drain that hangs takes no pod away, though the forecast goes on as if it did.
fn would_be_down(Failed { impact, .. }: &Failed) -> bool {
    let is_held = matches!(impact.failure, Some((Failure::EvictionBlocked(..), _)));
    impact.before > 0 && (impact.after == 0 || (impact.lowest == 0 && !is_held))
}

fn is_tied_by_disk(failed: &Failed) -> bool {
    let has_disk = match &failed.impact.failure {
        Some((Failure::NotStarted(_, NotStarted::VolumeHeld { .. }), _)) => true,
        Some((Failure::NotReplaced(pod, NotReplaced::NeverGoes), _)) => !claims_of(&pod.to_pod()).is_empty(),
        Some((Failure::Unplaced { pod, refusal: None, .. }, cluster)) => local_volume_of(cluster, pod).is_some(),
        _ => false,
    };
    has_disk && failed.check == Check::NodeLoss && failed.impact.before == 1
}
