//! What the input lacks, and what the simulation cannot tell.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Context, Recorder, Rule};
use crate::{
    cluster::{Cluster, Field, Owner},
    findings::Code,
    k8s::{Kind, PodSpec},
    plan::Situation,
    proof::Unknown,
    simulation::Invalid,
    text::{Formatter, Text, listed, own, separated, text},
};

pub const RULE: Rule = Rule {
    codes: &[
        NOT_APPLIED,
        INPUT_PARTIAL,
        BUDGETS_UNREAD,
        OLD_SNAPSHOT,
        SCHEDULER_UNKNOWN,
        OWNER_UNKNOWN,
        TOO_MUCH_WORK,
        CONTROL_PLANE_LOST,
        PLUGIN_REFUSED,
        KINDS_UNREAD,
    ],
    detect,
};

const NOT_APPLIED: Code =
    Code { name: "NotApplied", meaning: "The API server would refuse a workload's manifest, or the change to it" };
const INPUT_PARTIAL: Code =
    Code { name: "InputPartial", meaning: "The input lacks pods that take room, or a kind that decides" };
const BUDGETS_UNREAD: Code =
    Code { name: "BudgetsUnread", meaning: "A drain is forecast without the PodDisruptionBudgets" };
const OLD_SNAPSHOT: Code = Code { name: "OldSnapshot", meaning: "A snapshot of format 1 lacks what a forecast needs" };
const SCHEDULER_UNKNOWN: Code =
    Code { name: "SchedulerUnknown", meaning: "The scheduler may have rules that podfit cannot simulate" };
const OWNER_UNKNOWN: Code = Code {
    name: "OwnerUnknown",
    meaning: "Only a custom resource knows whether a pod is made again or a budget lifted",
};
const TOO_MUCH_WORK: Code = Code { name: "TooMuchWork", meaning: "A limit of work stopped even the likeliest course" };
const CONTROL_PLANE_LOST: Code =
    Code { name: "ControlPlaneLost", meaning: "The loss takes the last API server, or etcd's majority" };
const PLUGIN_REFUSED: Code =
    Code { name: "PluginRefused", meaning: "A network or storage plugin could make no pod for a fresh node" };
const KINDS_UNREAD: Code = Code {
    name: "KindsUnread",
    meaning: "Namespaces, quotas, autoscalers, service accounts, webhooks or classes were not read",
};

/// Without [`Field::Admission`], it is not known which pods these refuse.
const IN_PART_IN_OLD_SNAPSHOTS: [Kind; 3] =
    [Kind::Namespace, Kind::MutatingWebhookConfiguration, Kind::ValidatingWebhookConfiguration];

fn detect(cx: &Context<'_>, out: &mut Recorder<'_>) {
    let (f, situation) = (&cx.f, cx.situation);
    for (code, message) in in_words(f, &situation.forecast.unknowns) {
        out.finding(code, message);
    }
    let (forecast, lost) = (&situation.forecast, Unknown::NoControlPlane);
    if forecast.end.history.has_lost_control_plane && !forecast.unknowns.contains(&lost) {
        out.finding(CONTROL_PLANE_LOST, sentence(f, &lost, &[]).1);
    }
    let departs = situation.problems.iter().any(|problem| problem.found.scheduler_departs);
    out.finding(SCHEDULER_UNKNOWN, departs.then(|| "The scheduler may have rules that podfit does not know.".into()));

    let unread = separated(unread_kinds(situation).into_iter().map(|kind| kind.api().plural.into()), ", ");
    let message = || text!(f, "These were not read, so what they do to new pods may be missed: {}.", unread);
    out.finding(KINDS_UNREAD, (!unread.is_empty()).then(message));
}

/// Those that may refuse one of the new pods, or change how many there are.
fn unread_kinds(situation: &Situation<'_>) -> BTreeSet<Kind> {
    let (history, cluster) = (&situation.forecast.end.history, situation.base);
    let released = situation.scenario.release().map(|release| release.workloads(situation.base)).unwrap_or_default();
    let of_release = released.iter().map(|workload| (&workload.owner.key.namespace, &workload.model.spec));
    let replaced = history.displaced.iter().map(|gone| (&gone.pod.shared.namespace, &gone.pod.shared.spec));

    let mut unread = BTreeSet::new();
    for (namespace, spec) in of_release.chain(replaced).dedup_by(|a, b| std::ptr::eq(a.1, b.1)) {
        unread.extend(unread_for_admission(cluster, namespace, spec));
        let may_be_scaled =
            !released.is_empty() && cluster.coverage.is_unread(Kind::HorizontalPodAutoscaler, namespace);
        unread.extend(may_be_scaled.then_some(Kind::HorizontalPodAutoscaler));
    }
    unread
}

/// The kinds that could refuse such a pod, and were not read.
pub fn unread_for_admission(cluster: &Cluster, namespace: &str, spec: &PodSpec) -> Vec<Kind> {
    let kinds = [
        // Their labels set Pod Security.
        (Kind::Namespace, true),
        (Kind::ResourceQuota, true),
        (Kind::LimitRange, true),
        (Kind::MutatingWebhookConfiguration, true),
        (Kind::ValidatingWebhookConfiguration, true),
        (Kind::ServiceAccount, !["", "default"].contains(&spec.service_account_name.as_str())),
        (Kind::PriorityClass, !spec.priority_class_name.is_empty()),
        (Kind::RuntimeClass, !spec.runtime_class_name.is_empty()),
    ];
    let is_cut_short = |kind| IN_PART_IN_OLD_SNAPSHOTS.contains(&kind) && !cluster.coverage.knows(Field::Admission);
    let is_unread = |kind| cluster.coverage.is_unread(kind, namespace) || is_cut_short(kind);
    kinds.into_iter().filter(|(kind, is_relevant)| *is_relevant && is_unread(*kind)).map(|(kind, _)| kind).collect()
}

/// One sentence for each sort.
pub fn in_words(f: &Formatter<'_>, unknowns: &[Unknown]) -> Vec<(Code, Text)> {
    let is_same_sort = |a: &Unknown, b: &Unknown| {
        matches!(
            (a, b),
            (Unknown::Placement(_), Unknown::Placement(_)) | (Unknown::Replacement(_), Unknown::Replacement(_))
        ) || matches!((a, b), (Unknown::Scheduler(_, a), Unknown::Scheduler(_, b)) if a == b)
    };
    let sorts = unknowns.chunk_by(is_same_sort);
    sorts.map(|sort| sentence(f, &sort[0], &Vec::from_iter(sort.iter().filter_map(Unknown::workload)))).collect()
}

fn sentence(f: &Formatter<'_>, unknown: &Unknown, workloads: &[&Owner]) -> (Code, Text) {
    let workloads = listed(workloads.iter().map(|owner| f.owner(owner)));
    match unknown {
        Unknown::NotApplied(owner, why) => {
            let why = match why {
                Invalid::SelectorChanged => "its selector cannot be changed",
                Invalid::ClaimTemplatesChanged => "its volumeClaimTemplates cannot be changed",
                Invalid::SelectorMissesTemplate => "its selector does not match its template's labels",
                Invalid::RolloutCannotMove => "maxSurge and maxUnavailable cannot both be 0",
            };
            (NOT_APPLIED, text!(f, "The API server would refuse {}: {}.", f.owner(owner), why))
        }
        Unknown::Neighbours => (
            INPUT_PARTIAL,
            "The input lacks the pods of some namespaces, so the nodes may be fuller than they look.".into(),
        ),
        Unknown::Unread(Kind::PodDisruptionBudget) => {
            (BUDGETS_UNREAD, "PodDisruptionBudgets were not read, so an eviction may hang.".into())
        }
        Unknown::Unread(kind) => (INPUT_PARTIAL, text!(f, "Not all {} were read.", kind.api().plural)),
        Unknown::OldSnapshot => {
            (OLD_SNAPSHOT, "A snapshot of format 1 lacks readiness, surge and the terms of budgets.".into())
        }
        Unknown::NewerKubernetes => {
            (SCHEDULER_UNKNOWN, "This Kubernetes is newer than podfit, so its scheduler may have other rules.".into())
        }
        Unknown::OutOfSteps => {
            (TOO_MUCH_WORK, "It is too much to simulate at once. Try a part of it at a time.".into())
        }
        Unknown::NoControlPlane => {
            (CONTROL_PLANE_LOST, "The control plane is lost, so no pod is placed until it is back.".into())
        }
        Unknown::PluginRefused(owner) => (
            PLUGIN_REFUSED,
            text!(f, "The API server refuses new pods of {}, a plugin that fresh nodes need.", f.owner(owner)),
        ),
        Unknown::Scheduler(_, name) => (
            SCHEDULER_UNKNOWN,
            text!(f, "The pods of {} go to scheduler {}, whose rules podfit does not know.", workloads, own(name)),
        ),
        Unknown::Placement(_) => (
            INPUT_PARTIAL,
            text!(f, "Whether a new pod of {} fits turns on volumes or devices that were not read.", workloads),
        ),
        Unknown::Replacement(_) => {
            (OWNER_UNKNOWN, text!(f, "Whether the pods of {} are made again is not known.", workloads))
        }
        Unknown::BudgetOwner(budget, owner) => {
            let budget = f.object("PodDisruptionBudget", budget);
            (
                OWNER_UNKNOWN,
                text!(f, "The drain hangs unless {} lifts its {}, which allows no eviction.", f.owner(owner), budget),
            )
        }
        Unknown::ScaleTarget(autoscaler) => {
            let autoscaler = f.object("HorizontalPodAutoscaler", autoscaler);
            (OWNER_UNKNOWN, text!(f, "{} scales a kind of workload that podfit does not read.", autoscaler))
        }
    }
}
