//! The answer in 240 characters: the cause with its numbers, whether help is coming, and the best clue that fits.

use super::{Formatter, text::clipped};
use crate::{
    api::{AutoscalerState, Cause, Outlook},
    cluster::Part,
    diagnosis::{
        Analysis, Verdict,
        autoscalers::{Evidence, Provider},
        finding::Finding,
    },
};

const MAX_BYTES: usize = 240;
const MAX_PROSPECT_BYTES: usize = 120;
/// Less of a clue than this would tell nothing.
const MIN_CLUE_BYTES: usize = 70;

pub struct Summary {
    pub text: String,
    /// Whether the lead finding had to be cut short.
    pub is_clipped: bool,
}

impl Formatter<'_> {
    pub fn summary(&self, analysis: &Analysis, verdict: &Verdict, lead: &Finding, findings: &[&Finding]) -> Summary {
        let prospect_within = |bytes: usize| {
            let prospect = self.prospect(analysis, verdict, lead, bytes);
            prospect.map(|text| format!(" {}", clipped(&text, bytes.max(MAX_PROSPECT_BYTES)))).unwrap_or_default()
        };
        let prospect = prospect_within(0);
        let whole = self.finding(lead);
        let mut text = clipped(&whole, MAX_BYTES - prospect.len());
        let is_clipped = text != whole;

        let room = MAX_BYTES.saturating_sub(text.len() + prospect.len() + 1);
        let clues = findings
            .iter()
            .filter(|_| analysis.relief.is_none())
            .filter_map(|finding| Some((weight(finding)?, finding)));
        let clue = clues.min_by_key(|(weight, _)| *weight).map(|(_, finding)| self.clue(finding));
        let clue = clue.filter(|clue| clue.len() <= room || room >= MIN_CLUE_BYTES).map(|clue| shortened(&clue, room));
        let closing = closing(verdict).filter(|closing| prospect.is_empty() && closing.len() <= room);
        if let Some(more) = clue.as_deref().or(closing) {
            text = format!("{text} {more}");
        }
        let prospect = prospect_within(MAX_BYTES.saturating_sub(text.len() + 1));
        Summary { text: text + &prospect, is_clipped }
    }

    /// Of the neighbours, only the largest is a clue.
    fn clue(&self, finding: &Finding) -> String {
        let mut clue = finding.clone();
        if let Finding::LargestNeighbours { pods, .. } = &mut clue {
            pods.truncate(1);
        }
        self.finding(&clue)
    }

    /// What is on its way, or why no node comes; in more detail if that fits in `bytes`.
    fn prospect(&self, analysis: &Analysis, verdict: &Verdict, lead: &Finding, bytes: usize) -> Option<String> {
        if let Some(relief) = &analysis.relief {
            return (relief != lead).then(|| self.finding(relief));
        }
        let (state, scaling) = (verdict.state, &verdict.scaling);
        let is_news = match state.autoscaler {
            AutoscalerState::NotDetected => false,
            AutoscalerState::Unknown => scaling.evidence == Evidence::ClusterUnhealthy || scaling.may_surprise,
            // Karpenter is not bound to the nodes that exist, so its refusal does not follow from the cause.
            AutoscalerState::NoGroupFits if scaling.provider == Some(Provider::Karpenter) => {
                state.cause != Cause::UntoleratedTaint
            }
            // Where the pod has to change, that no new node would take it is no more than the cause restated.
            AutoscalerState::NoGroupFits | AutoscalerState::IgnoresPod => state.outlook != Outlook::NeedsChange,
            _ => !verdict.is_autoscaler_fault_irrelevant(),
        };
        (is_news && analysis.needs_node()).then(|| self.scaling_in_short(scaling, bytes))
    }
}

/// Its first sentence, if that is all that fits.
fn shortened(clue: &str, bytes: usize) -> String {
    let first = clue.split_inclusive(". ").next().filter(|_| clue.len() > bytes);
    clipped(first.unwrap_or(clue), bytes)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    ExplainsCause,
    ShowsWayOut,
    AddsNumbers,
}

/// `None` for a finding that does not belong in a summary.
fn weight(finding: &Finding) -> Option<Weight> {
    match finding {
        Finding::UnitSlip { written, meant, .. } if meant < written => Some(Weight::ExplainsCause),
        Finding::ClaimEvent { reason, .. } if reason.contains("Failed") => Some(Weight::ExplainsCause),
        Finding::Provisioner { is_registered: Some(false), .. }
        | Finding::QueueHolds { .. }
        | Finding::SimilarScheduler { .. }
        | Finding::SchedulerViewStale
        | Finding::LimitRangeDefault { .. }
        | Finding::RequestFromLimit { .. }
        | Finding::DiffersFromTemplate { .. }
        | Finding::InjectedContainer { .. }
        | Finding::RoomPromised { .. }
        | Finding::NeighbourStuck { .. }
        | Finding::NearMiss { .. }
        | Finding::TolerationMisses { .. }
        | Finding::NodeCondition { .. }
        | Finding::RolloutBlocked { .. }
        | Finding::EmptyDomainUnusable { .. }
        | Finding::TooFewDomains { .. }
        | Finding::SimilarTopologyKey { .. }
        | Finding::NoCompanion { .. }
        | Finding::SimilarCompanion { .. }
        | Finding::CompanionOutOfScope { .. }
        | Finding::CompanionWaiting { .. }
        | Finding::SimilarClaim { .. }
        | Finding::ClaimInOtherNamespace { .. }
        | Finding::SimilarStorageClass { .. }
        | Finding::VolumeUnsuited { .. }
        | Finding::VolumeOutOfReach { .. }
        | Finding::VolumeWantedTwice { .. }
        | Finding::VolumesOnOffer { .. }
        | Finding::AllowedTopologies { .. }
        | Finding::ConfinedByVolume(_)
        | Finding::SimilarResources { .. }
        | Finding::DevicePlugin { .. }
        | Finding::SimilarDeviceName { .. } => Some(Weight::ExplainsCause),
        Finding::RoomElsewhere { .. } => Some(Weight::ShowsWayOut),
        Finding::LargestNeighbours { allocatable, pods, .. } => {
            pods.first().filter(|(_, taken)| *taken > allocatable / 5 * 4).map(|_| Weight::AddsNumbers)
        }
        Finding::RequestParts { parts, .. }
            if parts.iter().any(|(part, _)| matches!(part, Part::Init(_) | Part::Overhead)) =>
        {
            Some(Weight::AddsNumbers)
        }
        Finding::Fragmented { .. } | Finding::AlsoShort { .. } | Finding::DevicesOnOffer { .. } => {
            Some(Weight::AddsNumbers)
        }
        _ => None,
    }
}

fn closing(verdict: &Verdict) -> Option<&'static str> {
    match (verdict.state.outlook, verdict.state.cause) {
        (Outlook::NeedsCapacity, _) => Some("One more node would place it."),
        (Outlook::NeedsChange, Cause::RequestTooLarge) => Some("More of these nodes will not help."),
        (Outlook::NeedsChange, Cause::NodesFull) => Some("A new node would not help."),
        _ => None,
    }
}
