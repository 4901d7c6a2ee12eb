//! `ResourceQuotaExceeded`: the quota's sum, who uses it, and how much more it takes.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::{Map, json};

use super::{
    Refused, Rule, all_refused,
    quota_users::{Demand, User},
};
use crate::{
    api::{Action, Cause, Outlook, WorkloadCause},
    cluster::{Field, PodInfo, QuotaExcess, quota_usage},
    diagnosis::Manager,
    findings::{Advice, Code},
    k8s::{Key, Kind, Quantity, ResourceQuota, Str},
    text::{Text, counted, listed, own, text, when},
    workloads::{Context, Incident, Recorder, commands::merge_patch, messages::between},
};

pub const RULE: Rule = Rule { codes: &[QUOTA_USERS, ALSO_SHORT, OLD_PODS_SERVE, ROLLOUT_NEEDS_MORE], detect };

const QUOTA_USERS: Code = Code { name: "QuotaUsers", meaning: "The workloads that use the quota, the largest first" };
const ALSO_SHORT: Code = Code { name: "AlsoShort", meaning: "Other entries or quotas are too small as well" };
const OLD_PODS_SERVE: Code =
    Code { name: "OldPodsServe", meaning: "The rollout is stuck, and the old version still serves" };
const ROLLOUT_NEEDS_MORE: Code =
    Code { name: "RolloutNeedsMore", meaning: "The quota that the next rollout will take" };

const USERS_NAMED: usize = 4;

fn detect(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    let reported = read(cx.message);
    let sums = recompute(cx, &reported);
    let Some(sum) = sums.iter().find(|sum| total(sum, 1) > sum.hard) else {
        if let Some(sum) = reported.first() {
            has_room_again(cx, sum, out);
        }
        return;
    };
    let f = &cx.f;
    let (name, entry) = (own(&sum.quota), own(&sum.entry));
    let short = sums.iter().filter(|each| total_for_all(cx, each) > each.hard).collect_vec();
    let needed = total_for_all(cx, sum);
    let old = old_pods(cx);
    let is_rollout = !old.is_empty();
    let users = quota_of(cx, sum).map(|quota| cx.shared().quota_users.of(cx, quota, &sum.entry)).unwrap_or_default();
    let passing = users.iter().fold(Quantity::default(), |sum, user| sum.plus(user.passing));
    let frees_itself = total(sum, 1).minus(passing) <= sum.hard;
    let has_stuck_pods = !cx.members.waiting.is_empty() || cx.members.starting().next().is_some();
    out.cause(WorkloadCause::Pod(Cause::ResourceQuotaExceeded), summary(cx, sum, is_rollout))
        .headline(text!(f, "quota {} needs {} {}, has {}", name, needed, entry, sum.hard))
        .headline(text!(f, "quota {} has too little left", name))
        .headline("a quota has too little left")
        .outlook(if frees_itself { Outlook::Unknown } else { Outlook::NeedsChange })
        // Then its own stuck pods take the quota, and mending them ends this too.
        .secondary_if(has_stuck_pods && (is_rollout || cx.is(Kind::CronJob)))
        .incident(Incident::of_quota(f, &Key::new(cx.namespace, &sum.quota)))
        .finding(QUOTA_USERS, used_by(cx, &users))
        .finding(ALSO_SHORT, also_short(cx, sum, &short))
        .remedy(raising(cx, &short));
    if is_rollout {
        let ready = counted(old.len(), "ready pod");
        out.finding(OLD_PODS_SERVE, text!(f, "The old version still serves, with {}.", ready));
        if old_pods_make_room(cx, &old, &sums) {
            out.remedy(allowing_one_unavailable(cx));
        }
    } else {
        out.finding(ROLLOUT_NEEDS_MORE, next_rollout(cx, sum));
    }
    if sum.requested <= sum.hard
        && let Some(other) = users.iter().find(|user| user.owner != *cx.subject())
    {
        let description = text!(
            f,
            "Free {} {} in this namespace. The largest other user is {}, with {}.",
            needed.minus(sum.hard),
            entry,
            f.owner(&other.owner),
            other.amount
        );
        out.remedy(Advice::new(Action::FreeCapacity, description).cost("Another workload gets less."));
    }
}

fn summary(cx: &Refused<'_>, sum: &QuotaExcess, is_rollout: bool) -> Text {
    let f = &cx.f;
    let pods = counted(cx.missing, if is_rollout { "new pod" } else { "pod" });
    let each = when(cx.missing > 1, " each");
    let size = when(!matches!(&*sum.entry, "pods" | "count/pods"), text!(f, " of {}{}", sum.requested, each));
    let refused_too = demand(cx, sum).workloads.saturating_sub(1);
    text!(
        f,
        "{}Quota {} allows {} {} and {} is in use, so {}{} cannot be created. That takes a quota of {}{}.",
        when(is_rollout, "The rollout is stuck. "),
        own(&sum.quota),
        sum.hard,
        own(&sum.entry),
        sum.used,
        pods,
        size,
        total_for_all(cx, sum),
        when(refused_too > 0, text!(f, ", with the pods of {}", counted(refused_too, "other workload"))),
    )
}

fn used_by(cx: &Context<'_>, users: &[User]) -> Option<Text> {
    let f = &cx.f;
    let named = users.iter().take(USERS_NAMED).map(|user| text!(f, "{} ({})", f.owner(&user.owner), user.amount));
    let rest = (users.len() > USERS_NAMED).then(|| counted(users.len() - USERS_NAMED, "other"));
    (!users.is_empty()).then(|| text!(f, "The quota is used by {}.", listed(named.chain(rest))))
}

fn also_short(cx: &Context<'_>, told: &QuotaExcess, short: &[&QuotaExcess]) -> Option<Text> {
    let describe = |sum: &QuotaExcess| {
        text!(cx.f, "{} of quota {} ({} of {} in use)", own(&sum.entry), own(&sum.quota), sum.used, sum.hard)
    };
    let others = short.iter().copied().filter(|sum| *sum != told).map(describe).collect_vec();
    (!others.is_empty()).then(|| text!(cx.f, "Also too small for all the pods: {}.", listed(others)))
}

/// What the quota would hold with this many more such pods.
fn total(sum: &QuotaExcess, pods: usize) -> Quantity {
    sum.used.plus(sum.requested.times(pods))
}

/// What it would hold with every pod that it refuses, of whatever workload. With less, none is sure of its pods.
fn total_for_all(cx: &Refused<'_>, sum: &QuotaExcess) -> Quantity {
    total(sum, cx.missing).max(sum.used.plus(demand(cx, sum).amount))
}

fn demand(cx: &Context<'_>, sum: &QuotaExcess) -> Demand {
    let all = cx.shared().quota_users.demands.get_or_init(|| {
        let mut all = HashMap::<_, Demand>::default();
        cx.for_each_workload(|cx| {
            let Some(refused) = all_refused(cx).filter(|_| !cx.waits_on_purpose()) else { return };
            for sum in recompute(&refused, &read(refused.message)) {
                let demand = all.entry((Key::new(cx.namespace, &sum.quota), sum.entry)).or_default();
                demand.amount = demand.amount.plus(sum.requested.times(refused.missing));
                demand.workloads += 1;
            }
        });
        all
    });
    all.get(&(Key::new(cx.namespace, &sum.quota), sum.entry.clone())).copied().unwrap_or_default()
}

fn quota_of<'a>(cx: &Context<'a>, sum: &QuotaExcess) -> Option<&'a ResourceQuota> {
    cx.cluster.quotas.get(&Key::new(cx.namespace, &sum.quota))
}

/// `exceeded quota: Q, requested: a=1,b=2, used: a=3,b=4, limited: a=3,b=5`.
fn read(message: &str) -> Vec<QuotaExcess> {
    let Some(quota) = between(message, "exceeded quota: ", ",") else { return Vec::new() };
    let list = |label| {
        let entries =
            message.split_once(label).and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
        entries
            .split(',')
            .filter_map(|entry| entry.split_once('='))
            .filter_map(|(name, amount)| Some((name, amount.parse::<Quantity>().ok()?)))
    };
    let excess = |(entry, requested): (&str, Quantity)| {
        let of = |label| list(label).find(|(name, _)| *name == entry).map(|(_, amount)| amount);
        Some(QuotaExcess {
            quota: quota.into(),
            entry: entry.into(),
            requested,
            used: of("used: ")?,
            hard: of("limited: ")?,
        })
    };
    list("requested: ").filter_map(excess).collect()
}

/// Today's sum for each entry that the pod counts under, the reported ones first. A message knows the request better
/// than the template does, since a webhook may add to it.
fn recompute(cx: &Refused<'_>, reported: &[QuotaExcess]) -> Vec<QuotaExcess> {
    if reported.is_empty() && !cx.message.is_empty() {
        return Vec::new();
    }
    let today = |quota: &ResourceQuota, entry: &Str, requested| {
        let (used, hard) = (cx.cluster.quota_used(quota, entry), *quota.spec.hard.get(entry)?);
        Some(QuotaExcess { quota: quota.metadata.name.clone(), entry: entry.clone(), requested, used, hard })
    };
    let updated = reported.iter().filter_map(|sum| match quota_of(cx, sum) {
        Some(quota) => today(quota, &sum.entry, sum.requested),
        None => (!cx.has_read(Kind::ResourceQuota)).then(|| sum.clone()),
    });
    let of_template = cx.pod.iter().flat_map(|pod| {
        let quotas = cx.cluster.quotas.within(cx.namespace).filter(|quota| quota.covers(&pod.spec));
        let entries = quotas.flat_map(|quota| quota.spec.hard.keys().map(move |entry| (quota, entry)));
        entries.filter_map(|(quota, entry)| {
            today(quota, entry, quota_usage(&pod.spec, entry).filter(|amount| amount.millis() > 0)?)
        })
    });
    updated.chain(of_template).unique_by(|sum| (sum.quota.clone(), sum.entry.clone())).collect()
}

fn has_room_again(cx: &Context<'_>, reported: &QuotaExcess, out: &mut Recorder<'_>) {
    let summary = text!(
        cx.f,
        "Quota {} refused a pod, and now has room for one. The controller tries again within 17 minutes.",
        own(&reported.quota)
    );
    out.cause(WorkloadCause::Pod(Cause::ResourceQuotaExceeded), summary)
        .headline("the quota has room again")
        .outlook(Outlook::Resolving)
        .recommend(
            Action::Wait,
            "Wait for the next try. Any change to the workload, such as an annotation, brings it on.",
        );
}

/// If the refused pods are those of a Deployment's rollout: the old ones that are ready.
fn old_pods(cx: &Refused<'_>) -> Vec<Arc<PodInfo>> {
    let new = &cx.controller.metadata;
    if !cx.is(Kind::Deployment) || new.controller().is_none() {
        return Vec::new();
    }
    let is_old = |pod: &&Arc<PodInfo>| pod.shared.owner.as_ref().is_some_and(|owner| owner.uid != new.uid);
    cx.placed().iter().filter(|pod| pod.is_ready).filter(is_old).cloned().collect()
}

/// Whether the first and the last new pod fit in place of the old. If not, a pod would stop and none would follow.
fn old_pods_make_room(cx: &Context<'_>, old: &[Arc<PodInfo>], sums: &[QuotaExcess]) -> bool {
    let fits = |sum: &QuotaExcess, replaced: usize| {
        let specs = old.iter().take(replaced).map(|pod| &pod.shared.spec);
        let counted = specs.filter(|spec| quota_of(cx, sum).is_none_or(|quota| quota.covers(spec)));
        let freed = counted.filter_map(|spec| quota_usage(spec, &sum.entry));
        freed.fold(total(sum, replaced), Quantity::minus) <= sum.hard
    };
    sums.iter().all(|sum| fits(sum, 1) && fits(sum, old.len()))
}

fn next_rollout(cx: &Refused<'_>, sum: &QuotaExcess) -> Option<Text> {
    let deployment = cx.workload().filter(|it| cx.is(Kind::Deployment) && !it.recreates())?;
    let surge = deployment.surge();
    if surge == 0 || !cx.cluster.coverage.knows(Field::WorkloadSpec) {
        return None;
    }
    let needed = total_for_all(cx, sum).plus(sum.requested.times(surge));
    Some(text!(
        cx.f,
        "A rollout adds {} for a while. That takes a quota of {} {}.",
        counted(surge, "more pod"),
        needed,
        own(&sum.entry)
    ))
}

fn raising(cx: &Refused<'_>, short: &[&QuotaExcess]) -> Advice {
    let f = &cx.f;
    let (mut parts, mut commands) = (Vec::new(), Vec::new());
    for (name, sums) in &short.iter().sorted_by_key(|sum| &sum.quota).chunk_by(|sum| &sum.quota) {
        let needed = sums.map(|sum| (&sum.entry, total_for_all(cx, sum))).collect_vec();
        let amounts = needed.iter().map(|(entry, amount)| text!(f, "{} {}", amount, own(entry)));
        let quota = cx.cluster.quotas.get(&Key::new(cx.namespace, name));
        let manager = quota.and_then(|quota| Manager::of(&quota.metadata));
        let source = manager.map(|manager| text!(f, ", in {}", manager.source(f)));
        parts.push(text!(f, "quota {} to at least {}{}", own(name), listed(amounts), source));
        let hard: Map<_, _> =
            needed.iter().map(|(entry, amount)| (entry.to_string(), amount.to_string().into())).collect();
        let patch = json!({"spec": {"hard": hard}});
        commands.push(quota.and_then(|quota| merge_patch("patch resourcequota", &quota.metadata, &patch)));
    }
    let command = commands.into_iter().collect::<Option<Vec<_>>>().map(|all| all.join(" && "));
    Advice::new(Action::RaiseQuota, text!(f, "Raise {}.", listed(parts)))
        .cost("The namespace may take more of the cluster.")
        .command(command)
}

fn allowing_one_unavailable(cx: &Context<'_>) -> Option<Advice> {
    let deployment =
        cx.workload().filter(|it| it.pods_allowed_to_leave() == 0 && cx.cluster.coverage.knows(Field::WorkloadSpec))?;
    let patch = json!({"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}});
    let description =
        text!(cx.f, "Set maxUnavailable to 1 in {}, so that an old pod gives up its share first.", cx.source());
    let cost = match deployment.wanted_pods() {
        1 => "An outage at each rollout, this one included: its only pod stops before the new one starts.",
        _ => "One pod fewer serves during a rollout.",
    };
    let advice = Advice::new(Action::ChangeRollout, description).cost(cost);
    Some(advice.command(merge_patch("patch deployment", &deployment.metadata, &patch)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_entry_of_a_message_is_read(amounts in prop::collection::vec([1..1_i64 << 40, 0..1 << 40, 0..1 << 40], 1..4)) {
            let sums = amounts.iter().enumerate().map(|(position, amounts)| {
                let [requested, used, hard] = amounts.map(Quantity::from_millis);
                QuotaExcess { quota: "team.a".into(), entry: format!("requests.a.io/r{position}").into(), requested, used, hard }
            });
            let sums = sums.collect_vec();
            let list = |pick: fn(&QuotaExcess) -> Quantity| sums.iter().map(|sum| format!("{}={}", sum.entry, pick(sum))).join(",");
            let lists = (list(|sum| sum.requested), list(|sum| sum.used), list(|sum| sum.hard));
            let message = format!("is forbidden: exceeded quota: team.a, requested: {}, used: {}, limited: {}", lists.0, lists.1, lists.2);
            prop_assert_eq!(read(&message), sums);
        }
    }
}
