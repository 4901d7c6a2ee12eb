//! What an analysis means for one pod, given what the scheduler and the autoscalers have said about it.

use jiff::Timestamp;

use super::{
    Analysis,
    filter_results::Overview,
    finding::{Findings, Recorder},
    forecast::Forecast,
    rules::{gates, profile, scheduler, uncertainty},
    scheduler_message::{Message, Reported},
};
use crate::{
    api::{Agreement, AutoscalerState, Cause, Outlook},
    cluster::{Access, Cluster},
    k8s::{DEFAULT_SCHEDULER, Event, Kind, Pod, Str},
    scheduler::{Reason, Uncertainty},
};

/// What a reader is told about at once, and what an event announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub cause: Cause,
    pub outlook: Outlook,
    pub autoscaler: AutoscalerState,
}

#[derive(Debug)]
pub struct Verdict {
    pub state: State,
    pub agreement: Agreement,
    /// What the scheduler's silence or its message shows. For a pod that fits, one of these states the cause.
    pub(super) findings: Findings,
    pub(super) attempt: Option<Attempt>,
    pub(super) forecast: Forecast,
}

/// The scheduler's last failed attempt.
#[derive(Debug)]
pub(super) struct Attempt {
    pub text: Str,
    /// `None` if the attempt ended in an error.
    pub message: Option<Message>,
}

impl Attempt {
    /// The condition is always current. An event can lag, and serves only if the condition could not be written.
    fn last(cluster: &Cluster, pod: &Pod) -> Option<Self> {
        let (text, has_failed) = match pod.refusal() {
            Some(condition) => (&condition.message, condition.reason == "SchedulerError"),
            None => {
                let text = &cluster.events.newest(Kind::Pod, &pod.metadata, Event::is_from_scheduler)?.message;
                (text, text.starts_with("running "))
            }
        };
        Some(Self { text: text.clone(), message: (!has_failed).then(|| Message::read(text)) })
    }
}

impl Verdict {
    /// For a simulation, which knows how an autoscaler's next steps turn out.
    pub fn leave_autoscaler_out_of_summary(&mut self) {
        (self.forecast.headline, self.forecast.news) = Default::default();
    }
}

impl Analysis {
    /// Whether the cause is left to the scheduler, which gets time to settle before it is blamed.
    pub fn fits(&self) -> bool {
        self.cause == Cause::None
    }

    pub fn verdict(&self, cluster: &Cluster, pod: &Pod, now: Timestamp, has_settled: bool) -> Verdict {
        let attempt = Attempt::last(cluster, pod);
        let message = attempt.as_ref().and_then(|attempt| attempt.message.as_ref());
        let mut cause = self.cause;
        let mut out = Recorder::new(pod);
        let is_confirmed = !self.fits() && message.is_some_and(|message| agrees(message, &self.overview));
        let is_cause_open = self.fits() && has_settled && !pod.is_hypothetical();
        // On a release that podfit does not know, a difference is more likely its own fault than the scheduler's.
        let is_outdated = cluster.version.is_newer_than_known() && !is_confirmed;
        if is_outdated && message.is_some() {
            uncertainty::outdated(&mut out, cluster.version, is_cause_open);
            if is_cause_open {
                cause = Cause::Undetermined;
            }
        } else if is_cause_open {
            cause = self.blame(cluster, pod, attempt.as_ref(), &mut out);
        } else if let Some(attempt) = &attempt {
            // The words of a gang's scheduler are about the gang, which the cause accounts for.
            if !matches!(cause, Cause::GangIncomplete | Cause::GangDoesNotFit) {
                unusual(attempt, false, &mut out);
            }
        } else if cause == Cause::SchedulingGated {
            gates::queue_reason(cluster, pod, &mut out);
        } else if pod.spec.scheduler() != DEFAULT_SCHEDULER && !pod.is_hypothetical() {
            scheduler::silent(&mut out, pod.spec.scheduler(), false);
        }
        if is_outdated && message.is_none() {
            uncertainty::unconfirmed(&mut out, cluster.version);
        }
        let said_added_affinity = message
            .is_some_and(|message| message.reasons().contains(&&Reported::Reason(Reason::AddedAffinityMismatch)));
        if said_added_affinity && cluster.profiles.of(&pod.spec).added_affinity.is_none() {
            profile::not_given(&mut out);
        }
        let agreement = match message {
            _ if cause == Cause::Undetermined || is_outdated => Agreement::Unknown,
            Some(_) if self.fits() => Agreement::Disagrees,
            Some(_) if is_confirmed => Agreement::Agrees,
            _ => Agreement::Unknown,
        };
        let forecast = Forecast::of(self, cluster, pod, now);
        let state = State { cause, outlook: forecast.outlook, autoscaler: forecast.autoscaler };
        Verdict { state, agreement, findings: out.finish(), attempt, forecast }
    }

    /// Why a pod that fits is not placed.
    fn blame(&self, cluster: &Cluster, pod: &Pod, attempt: Option<&Attempt>, out: &mut Recorder<'_>) -> Cause {
        let Some(attempt) = attempt else {
            scheduler::silent(out, pod.spec.scheduler(), true);
            return Cause::SchedulerNotResponding;
        };
        if let Some(cause) = unusual(attempt, true, out) {
            return cause;
        }
        let reasons = attempt.message.as_ref().map(Message::reasons).unwrap_or_default();
        let mut kinds = reasons.iter().flat_map(|reason| kinds_behind(reason));
        let is_served = |kind: &&Kind| **kind != Kind::DeviceTaintRule || cluster.version.has_device_taint_rules();
        let unread = kinds.find(|kind| is_served(kind) && *cluster.coverage.of(**kind) == Access::NotInFile);
        let unread = unread.map(|kind| Uncertainty::Unread { kind: *kind, access: Access::NotInFile });
        if let Some(lack) = unread.or(cluster.coverage.may_lack_neighbours.then_some(Uncertainty::Neighbours)) {
            uncertainty::undetermined(out, &lack);
            return Cause::Undetermined;
        }
        let node = self.overview.closest.first().map_or("", |view| &view.place.node);
        let disputed = self.sums.iter().find(|sum| reasons.contains(&&Reported::Insufficient(sum.resource.clone())));
        scheduler::refuses(out, node, disputed);
        Cause::SchedulerDisagrees
    }
}

/// An attempt that no default filter accounts for.
fn unusual(attempt: &Attempt, is_cause: bool, out: &mut Recorder<'_>) -> Option<Cause> {
    let Some(message) = &attempt.message else {
        scheduler::failed(out, &attempt.text, is_cause);
        return Some(Cause::SchedulerError);
    };
    let reasons = message.foreign_reasons();
    if reasons.is_empty() {
        return None;
    }
    scheduler::foreign_reasons(out, &reasons, is_cause);
    Some(Cause::ExternalConstraint)
}

/// The kinds that a file may leave out unnoticed, and that the scheduler's reason shows to matter.
fn kinds_behind(reason: &Reported) -> &'static [Kind] {
    match reason {
        Reported::Reason(Reason::VolumeLimitReached) => {
            &[Kind::CSINode, Kind::PersistentVolume, Kind::VolumeAttachment]
        }
        Reported::Reason(Reason::CsiDriverMissing) => &[Kind::CSIDriver, Kind::CSINode],
        Reported::Reason(Reason::DevicesUnavailable) => &[Kind::DeviceTaintRule, Kind::DeviceClass],
        Reported::Reason(Reason::InsufficientStorage) => &[Kind::CSIDriver, Kind::CSIStorageCapacity],
        _ => &[],
    }
}

fn agrees(message: &Message, overview: &Overview) -> bool {
    let is_rejected = overview.rejections != Default::default();
    match message {
        Message::NoNodes => overview.total == 0,
        Message::Rejected(Reported::Reason(Reason::SelectorMismatch)) => overview.eligible == 0,
        Message::Rejected(Reported::Reason(reason)) => overview.rejections.has(*reason),
        Message::Rejected(_) => false,
        Message::Counted { nodes, reasons } => {
            !is_rejected && nodes.is_none_or(|nodes| nodes == overview.total) && *reasons == overview.expected
        }
    }
}
