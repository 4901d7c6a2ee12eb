//! The answer in 240 characters: the cause with its numbers, whether help is coming, and the best clue that fits.

use super::{Voice, text::clipped};
use crate::{
    api::{AutoscalerState, Cause, Outlook},
    diagnosis::{Analysis, Verdict, autoscaler::Evidence, finding::Finding},
};

const MAX_BYTES: usize = 240;
const MAX_PROSPECT_BYTES: usize = 120;

pub struct Summary {
    pub text: String,
    /// Whether the lead finding had to be cut short.
    pub is_clipped: bool,
}

impl Voice<'_> {
    pub fn summary(&self, analysis: &Analysis, verdict: &Verdict, lead: &Finding, findings: &[&Finding]) -> Summary {
        let prospect =
            self.prospect(analysis, verdict, lead).map(|text| format!(" {}", clipped(&text, MAX_PROSPECT_BYTES)));
        let prospect = prospect.unwrap_or_default();
        let whole = self.finding(lead);
        let mut text = clipped(&whole, MAX_BYTES - prospect.len());
        let is_clipped = text != whole;

        let clues = findings.iter().filter(|finding| is_clue(finding)).map(|finding| self.finding(finding));
        let is_short = |text: &str, more: &String| text.len() + 1 + more.len() + prospect.len() <= MAX_BYTES;
        let clue = clues.into_iter().find(|clue| is_short(&text, clue));
        let closing = closing(verdict).filter(|_| prospect.is_empty() && clue.is_none()).map(str::to_owned);
        if let Some(more) = clue.or(closing).filter(|more| is_short(&text, more)) {
            text = format!("{text} {more}");
        }
        Summary { text: text + &prospect, is_clipped }
    }

    /// What is on its way, or why no node comes.
    fn prospect(&self, analysis: &Analysis, verdict: &Verdict, lead: &Finding) -> Option<String> {
        if let Some(relief) = &analysis.relief {
            return (relief != lead).then(|| self.finding(relief));
        }
        let (state, scaling) = (verdict.state, &verdict.scaling);
        let is_news = match state.autoscaler {
            AutoscalerState::NotDetected => false,
            AutoscalerState::Unknown => scaling.evidence == Evidence::ClusterUnhealthy || scaling.may_surprise,
            // Where the pod has to change, that no new node would take it is no more than the cause restated.
            AutoscalerState::NoGroupFits | AutoscalerState::IgnoresPod => state.outlook != Outlook::NeedsChange,
            _ => true,
        };
        (is_news && analysis.needs_node()).then(|| self.scaling_in_short(scaling))
    }
}

/// Findings that explain the cause, and do not merely add to it.
fn is_clue(finding: &Finding) -> bool {
    match finding {
        Finding::UnitSlip { written, meant, .. } => meant < written,
        Finding::Provisioner { is_registered, .. } => *is_registered == Some(false),
        Finding::LargestNeighbours { allocatable, pods, .. } => {
            pods.first().is_some_and(|(_, taken)| *taken > allocatable / 2)
        }
        _ => matches!(
            finding,
            Finding::QueueHolds { .. }
                | Finding::SimilarScheduler { .. }
                | Finding::SchedulerViewStale
                | Finding::LimitRangeDefault { .. }
                | Finding::RequestFromLimit { .. }
                | Finding::NeighbourStuck { .. }
                | Finding::NearMiss { .. }
                | Finding::TolerationMisses { .. }
                | Finding::NodeCondition { .. }
                | Finding::RolloutBlocked { .. }
                | Finding::EmptyDomainUnusable { .. }
                | Finding::TooFewDomains { .. }
                | Finding::SimilarTopologyKey { .. }
                | Finding::NoCompanion { .. }
                | Finding::CompanionOutOfScope { .. }
                | Finding::CompanionWaiting { .. }
                | Finding::SimilarClaim { .. }
                | Finding::SimilarStorageClass { .. }
                | Finding::ConfinedByVolume(_)
                | Finding::SimilarResources { .. }
                | Finding::DevicePlugin { .. }
                | Finding::SimilarDeviceName { .. }
        ),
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
