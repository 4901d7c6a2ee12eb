//! The stage `Creation`: pods that their controller wants, and does not or cannot make.

mod absent_object;
mod limit_range;
mod pod_security;
mod policy;
mod predecessor;
mod quota;
mod quota_terms;
mod quota_users;
mod webhook;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

pub use self::{quota_users::QuotaUsers, webhook::WEBHOOK_INCIDENT};
use super::{BlockedPods, REPORTED, Recorder, context::Context, controller_reports::RETRY_PERIOD, rules_about};
use crate::{
    api::{Action, Cause, Outlook, Stage, WorkloadCause},
    cluster::Refusal,
    findings::errors::Reading,
    k8s::{Event, Kind, OwnerReference, Pod, Workload},
    text::{Text, counted, text},
};

/// A pod that was made with the refused ones starts a little after them.
const START_DELAY: SignedDuration = SignedDuration::from_secs(10);

/// The first that knows the refusal explains it. The last knows every one that was reported.
const RULES: &[Rule] = &[
    quota::RULE,
    quota_terms::UNSTATED,
    quota_terms::OUT_OF_SCOPE,
    pod_security::RULE,
    limit_range::OUT_OF_BOUNDS,
    limit_range::ABOVE_DEFAULT_LIMIT,
    absent_object::RULE,
    webhook::RULE,
    policy::RULE,
];

/// Pods that the API server refuses.
pub struct Refused<'a> {
    cx: &'a Context<'a>,
    controller: &'a Workload,
    missing: usize,
    /// As the API server would make it, if the template was read.
    pod: Option<Pod>,
    /// What the controller reported. Empty if it has not, or its event has expired.
    message: &'a str,
    /// What podfit finds wrong with the pod, where there is no message to go by.
    refusal: Option<Refusal>,
    since: Option<Timestamp>,
}

rules_about!(Refused);

#[cfg(test)]
pub fn codes() -> Vec<crate::findings::Code> {
    use crate::findings::codes_of;
    [codes_of(RULES), codes_of(&[predecessor::RULE])].concat()
}

pub fn blocked_pods(cx: &Context<'_>) -> Vec<BlockedPods> {
    if let Some(blocked) = cx.decide(Stage::Creation, &[super::refused_controller::RULE, predecessor::RULE]) {
        return vec![blocked];
    }
    let Some(refused) = all_refused(cx) else { return Vec::new() };
    let mut out = Recorder::at(Stage::Creation, cx.namespace);
    out.pods(refused.missing, refused.since).decide(RULES, &refused);
    Vec::from_iter(out.blocked())
}

/// The Jobs of a CronJob are refused alike, so the newest speaks for all.
fn all_refused<'a>(cx: &'a Context<'a>) -> Option<Refused<'a>> {
    let refused = cx.members.short.iter().filter_map(|(kind, controller)| refused(cx, *kind, controller)).collect_vec();
    let missing = refused.iter().map(|each| each.missing).sum();
    let since = refused.iter().filter_map(|each| each.since).min();
    let newest = refused.into_iter().max_by_key(|each| each.controller.metadata.creation_timestamp)?;
    Some(Refused { missing, since, ..newest })
}

fn refused<'a>(cx: &'a Context<'a>, kind: Kind, controller: &'a Workload) -> Option<Refused<'a>> {
    let start_times = start_times(cx, kind, controller);
    let last_start = start_times.iter().flatten().max().copied();
    let existing = start_times.len().max(controller.status.replicas as usize);
    let short = controller.wanted_now(kind).map(|wanted| wanted.saturating_sub(existing));

    let report = match controller.replica_failure() {
        Some(failure) => Some((failure.message.as_str(), failure.last_transition_time)),
        None => failed_create_event(cx, kind, controller, last_start),
    };
    let max_surge = controller.spec.update_strategy.rolling_update.max_surge.as_ref();
    let surges = max_surge.is_some_and(|surge| surge.rounded_up(1) > 0);
    // The status does not show a pod that a rollout would add.
    let may_want_more = kind == Kind::Deployment || short.is_none() || surges;
    let missing = match short {
        Some(short @ 1..) => short,
        _ => usize::from(may_want_more && report.is_some()),
    };
    if missing == 0 || (kind == Kind::StatefulSet && predecessor::awaits_turn(cx, controller)) {
        return None;
    }
    let pod = controller.template().map(|template| cx.pod_of(template));
    if let Some((message, since)) = report {
        return Some(Refused { cx, controller, missing, pod, message, refusal: None, since });
    }
    if !cx.has_read(Kind::Pod) {
        return None;
    }
    let since = last_start.or(controller.metadata.creation_timestamp);
    let refusal = Some(cx.cluster.admit_new(&mut pod.clone()?).err()?);
    cx.has_settled(since).then_some(Refused { cx, controller, missing, pod, message: "", refusal, since })
}

/// One for each pod that the controller has. That of a pod with no node is when it was made.
fn start_times(cx: &Context<'_>, kind: Kind, controller: &Workload) -> Vec<Option<Timestamp>> {
    let is_own = |owner: Option<&OwnerReference>| {
        kind == Kind::Deployment || owner.is_some_and(|owner| owner.uid == controller.metadata.uid)
    };
    let placed = cx.placed();
    let own = placed.iter().filter(|pod| is_own(pod.shared.owner.as_ref()));
    // A StatefulSet makes no second pod of a name.
    let own = own.filter(|pod| kind == Kind::StatefulSet || pod.deletion_timestamp.is_none());
    let started = own.map(|pod| pod.started.or(pod.detail.as_ref()?.since));
    let waiting = cx.members.waiting.iter().filter(|pod| is_own(pod.metadata.controller()));
    started.chain(waiting.map(|pod| pod.metadata.creation_timestamp)).collect()
}

/// A StatefulSet, a DaemonSet and a Job have only an event, which nothing takes back.
fn failed_create_event<'a>(
    cx: &Context<'a>,
    kind: Kind,
    controller: &Workload,
    last_start: Option<Timestamp>,
) -> Option<(&'a str, Option<Timestamp>)> {
    let meta = &controller.metadata;
    let event = cx.cluster.events.newest(kind, meta, |event| event.reason == "FailedCreate")?;
    let has_succeeded_since =
        last_start.zip(event.time()).is_some_and(|(start, time)| start.duration_since(time) > START_DELAY);
    // Under a quota, pods come and go while others are still refused.
    let stands = !has_succeeded_since
        || (event.message.contains("exceeded quota") && !cx.has_lasted(event.time(), RETRY_PERIOD));
    let is_repeat = |other: &&Event| other.reason == event.reason && other.involved_object == event.involved_object;
    let all = cx.cluster.events.named(&meta.key()).filter(is_repeat);
    let since = all.filter_map(|each| each.metadata.creation_timestamp.or(each.time())).min();
    stands.then_some((&event.message, since.max(last_start)))
}

impl Refused<'_> {
    /// `2 pods cannot be created: WHY.`, with the controller's own words as a finding.
    fn because<'o, 'r>(&self, out: &'o mut Recorder<'r>, why: &Text) -> &'o mut Recorder<'r> {
        let summary = text!(self.f, "{} cannot be created: {}.", counted(self.missing, "pod"), why);
        out.cause(WorkloadCause::Pod(Cause::RejectedAtAdmission), summary)
            .finding(REPORTED, self.reported("Its controller", self.reason()))
    }

    /// For a refusal whose reason the objects no longer show.
    fn no_longer(&self, out: &mut Recorder<'_>, why: &Text, headline: &'static str) {
        self.because(out, why)
            .headline(headline)
            .outlook(Outlook::Resolving)
            .recommend(Action::Wait, "Wait for the next try, which comes within 17 minutes.");
    }

    /// As [`Self::because`], for an error that the table knows.
    fn failed<'o, 'r>(&self, out: &'o mut Recorder<'r>, reading: &Reading, error: &str) -> &'o mut Recorder<'r> {
        let opening = text!(self.f, "{} cannot be created", counted(self.missing, "pod"));
        out.failure(self, WorkloadCause::Pod(Cause::RejectedAtAdmission), &opening, reading, error)
            .finding(REPORTED, self.reported("Its controller", self.reason()))
    }

    /// Those of the containers that the template does not have. A webhook has added them.
    fn injected<'n>(&self, containers: impl Iterator<Item = &'n str>) -> Vec<&'n str> {
        let Some(pod) = &self.pod else { return Vec::new() };
        containers.filter(|name| pod.spec.all_containers().all(|own| own.name != *name)).unique().collect()
    }

    /// The message without the name of the pod, which differs with each try.
    fn reason(&self) -> &str {
        let starts = ["is forbidden: ", "\" is invalid: ", "failed error: ", "Error creating: "];
        starts.iter().find_map(|start| self.message.split_once(start)).map_or(self.message, |(_, reason)| reason)
    }
}
