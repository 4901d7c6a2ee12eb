//! What an analysis means for one pod, given what the scheduler and the autoscalers have said about it.

use jiff::Timestamp;

use super::{
    Analysis,
    autoscalers::{Provider, Scaling, is_about_nodes},
    filter_results::Overview,
    finding::Finding,
    rules::queue_reason,
    scheduler_message::{Message, Said},
};
use crate::{
    api::{Agreement, AutoscalerState, Cause, Outlook},
    cluster::{Access, Cluster},
    k8s::{DEFAULT_SCHEDULER, Event, Kind, Pod, Str},
    scheduler::{Reason, Uncertainty},
};

/// What a reader is told about at once, and what an event announces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    pub cause: Cause,
    pub outlook: Outlook,
    pub autoscaler: AutoscalerState,
}

#[derive(Debug)]
pub struct Verdict {
    pub state: State,
    pub agreement: Agreement,
    /// In place of the analysis's lead, for a pod that fits.
    pub(super) lead: Option<Finding>,
    pub(super) findings: Vec<Finding>,
    pub(super) attempt: Option<Attempt>,
    pub(super) scaling: Scaling,
}

impl Verdict {
    /// Whether cluster-autoscaler is out of order, though no node like the ones that the pod is meant for would help.
    pub(super) fn is_autoscaler_fault_irrelevant(&self) -> bool {
        let State { cause, outlook, autoscaler } = self.state;
        self.scaling.provider == Some(Provider::ClusterAutoscaler)
            && matches!(autoscaler, AutoscalerState::Stale | AutoscalerState::NoNodeGroups)
            && outlook == Outlook::NeedsChange
            && cause <= Cause::UntoleratedTaint
    }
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

impl Analysis {
    /// Whether the cause is left to the scheduler, which gets time to settle before it is blamed.
    pub fn fits(&self) -> bool {
        self.cause == Cause::None
    }

    /// Whether a suitable new node would end the wait.
    pub(super) fn needs_node(&self) -> bool {
        is_about_nodes(self.cause) && self.overview.rejections == Default::default()
    }

    pub fn verdict(&self, cluster: &Cluster, pod: &Pod, now: Timestamp, has_settled: bool) -> Verdict {
        let attempt = Attempt::last(cluster, pod);
        let message = attempt.as_ref().and_then(|attempt| attempt.message.as_ref());
        let (mut cause, mut lead, mut findings) = (self.cause, None, Vec::new());
        if self.fits() && has_settled && !pod.is_hypothetical() {
            let (blamed, finding) = self.blame(cluster, pod, attempt.as_ref());
            findings.push(self.lead.clone());
            findings.extend((blamed == Cause::SchedulerDisagrees).then_some(Finding::SchedulerViewStale));
            (cause, lead) = (blamed, Some(finding));
        } else if let Some(attempt) = &attempt {
            findings.extend(unusual(attempt).map(|(_, finding)| finding));
        } else if cause == Cause::SchedulingGated {
            findings.extend(queue_reason(cluster, pod));
        } else if pod.spec.scheduler() != DEFAULT_SCHEDULER && !pod.is_hypothetical() {
            findings.push(Finding::SchedulerSilent { name: pod.spec.scheduler().into() });
        }
        let agreement = match message {
            Some(_) if self.fits() && cause != Cause::Undetermined => Agreement::Disagrees,
            Some(message) if cause != Cause::Undetermined && agrees(message, &self.overview) => Agreement::Agrees,
            _ => Agreement::Unknown,
        };
        let scaling = self.scale_up.scaling(cluster, pod, now);
        let state = State { cause, outlook: self.outlook(&scaling), autoscaler: scaling.evidence.state() };
        Verdict { state, agreement, lead, findings, attempt, scaling }
    }

    /// Why a pod that fits is not placed.
    fn blame(&self, cluster: &Cluster, pod: &Pod, attempt: Option<&Attempt>) -> (Cause, Finding) {
        let Some(attempt) = attempt else {
            return (Cause::SchedulerNotResponding, Finding::SchedulerSilent { name: pod.spec.scheduler().into() });
        };
        if let Some(unusual) = unusual(attempt) {
            return unusual;
        }
        let reasons = attempt.message.as_ref().map(Message::reasons).unwrap_or_default();
        let mut kinds = reasons.iter().flat_map(|said| kinds_behind(said));
        let unread = kinds.find(|kind| *cluster.coverage.of(**kind) == Access::NotInFile);
        let unread = unread.map(|kind| Uncertainty::Unread { kind: *kind, access: Access::NotInFile });
        if let Some(uncertainty) = unread.or(cluster.coverage.may_lack_neighbours.then_some(Uncertainty::Neighbours)) {
            return (Cause::Undetermined, Finding::Unverifiable(uncertainty));
        }
        let Finding::Fits { node, sums, .. } = &self.lead else {
            return (Cause::SchedulerDisagrees, self.lead.clone());
        };
        let disputed = sums.iter().find(|sum| reasons.contains(&&Said::Insufficient(sum.resource.clone())));
        (Cause::SchedulerDisagrees, Finding::SchedulerRefuses { node: node.clone(), sum: disputed.cloned() })
    }

    fn outlook(&self, scaling: &Scaling) -> Outlook {
        let needs_node = self.needs_node();
        if self.relief.is_some() || (needs_node && scaling.evidence.state() == AutoscalerState::ScalingUp) {
            Outlook::Resolving
        } else if self.awaits_others || self.cause <= Cause::Undetermined || (needs_node && scaling.may_surprise) {
            Outlook::Unknown
        } else if self.scale_up.model.is_some() {
            Outlook::NeedsCapacity
        } else {
            Outlook::NeedsChange
        }
    }
}

/// An attempt that no default filter accounts for.
fn unusual(attempt: &Attempt) -> Option<(Cause, Finding)> {
    let Some(message) = &attempt.message else {
        return Some((Cause::SchedulerError, Finding::SchedulerFailed { message: attempt.text.clone() }));
    };
    let reasons = message.foreign_reasons();
    (!reasons.is_empty()).then_some((Cause::ExternalConstraint, Finding::ForeignReasons { reasons }))
}

/// The kinds that a file may leave out unnoticed, and that the scheduler's reason shows to matter.
fn kinds_behind(said: &Said) -> &'static [Kind] {
    match said {
        Said::Reason(Reason::VolumeLimitReached) => &[Kind::CSINode, Kind::PersistentVolume, Kind::VolumeAttachment],
        Said::Reason(Reason::InsufficientStorage) => &[Kind::CSIDriver, Kind::CSIStorageCapacity],
        _ => &[],
    }
}

fn agrees(message: &Message, overview: &Overview) -> bool {
    let is_rejected = overview.rejections != Default::default();
    match message {
        Message::NoNodes => overview.total == 0,
        Message::Rejected(Said::Reason(Reason::SelectorMismatch)) => overview.eligible == 0,
        Message::Rejected(Said::Reason(reason)) => overview.rejections.has(*reason),
        Message::Rejected(_) => false,
        Message::Counted { nodes, reasons } => {
            !is_rejected && nodes.is_none_or(|nodes| nodes == overview.total) && *reasons == overview.expected
        }
    }
}
