//! The answer in a line, and in 240 characters: the cause with its numbers, the best clue, and whether help is coming.
//!
//! A part that does not fit gives way to a shorter wording or is left out. No sentence is ever cut.

use itertools::{Itertools, iproduct};

use super::{Analysis, Verdict};
use crate::{
    api::{Action, Cause, Outlook},
    diagnosis::finding::{Finding, Findings, Weight},
    text::{Formatter, Text, first_within, own, text},
};

const MAX_HEADLINE_BYTES: usize = 60;
const MAX_SUMMARY_BYTES: usize = 240;
/// The API server's limit on the note of an event.
const MAX_NOTE_BYTES: usize = 1024;

pub struct Summary<'a> {
    pub headline: Text,
    pub text: Text,
    /// Each once, most important first. The one that states the cause is left out if the summary has it whole.
    pub findings: Vec<&'a Finding>,
    cause: Cause,
}

impl<'a> Summary<'a> {
    /// `new_nodes` is how many nodes the best remedy that only adds nodes takes, if there is one.
    pub fn of(f: &Formatter<'_>, analysis: &'a Analysis, verdict: &'a Verdict, new_nodes: Option<usize>) -> Self {
        let (cause, outlook, forecast) = (verdict.state.cause, verdict.state.outlook, &verdict.forecast);
        let sources = [&verdict.findings, &forecast.findings, &analysis.findings];
        let lead = sources.into_iter().find_map(Findings::lead);
        let relief =
            analysis.findings.relief.as_ref().filter(|_| outlook == Outlook::Resolving).map(|relief| &relief.finding);
        let is_lead = |finding: &Finding| lead.is_some_and(|lead| lead.message == finding.message);
        let others =
            relief.into_iter().chain(sources.into_iter().flat_map(|found| &found.all)).filter(|each| !is_lead(each));
        let others = others.unique_by(|each| each.message.to(f)).collect_vec();

        let headline = forecast
            .headline
            .as_ref()
            .or(lead.and_then(|lead| lead.headline.as_ref()))
            .map(|words| words.to(f).clone());
        let headline =
            headline.filter(|line| (1..=MAX_HEADLINE_BYTES).contains(&line.len()) && !line.has_hidden_name());
        let headline = headline.unwrap_or_else(|| plain_headline(cause).into());

        let prospects = match relief {
            Some(relief) if is_lead(relief) => Vec::new(),
            Some(relief) => wordings(f, relief),
            None => {
                forecast.news.iter().map(|words| words.to(f).clone()).filter(|each| !each.has_hidden_name()).collect()
            }
        };
        let clues =
            others.iter().filter(|_| relief.is_none()).filter_map(|each| Some((each.weight?, wordings(f, each))));
        let clue = clues.filter(|(_, wordings)| !wordings.is_empty()).min_by_key(|(weight, _)| *weight);
        let leads = lead.map(|lead| wordings(f, lead)).unwrap_or_default();
        let mut text = compose(&leads, clue, &prospects).unwrap_or_else(|| {
            let line = text!(f, "{}.", headline).sentence();
            compose(std::slice::from_ref(&line), None, &prospects).unwrap_or(line)
        });
        let question = forecast.findings.lead().map_or(question_for_operator(cause), |_| Some("for a worker node"));
        let is_awaited = forecast.advice().any(|advice| advice.action == Action::Wait);
        let question = question.filter(|_| f.is_redacted() && !is_awaited);
        let closing = question.map(|question| text!(f, "Ask the cluster's operator {}.", question));
        let closing =
            closing.or_else(|| leads.contains(&text).then(|| prognosis(f, cause, outlook, new_nodes)).flatten());
        text = closing.map(|closing| text.then(&closing)).filter(|all| all.len() <= MAX_SUMMARY_BYTES).unwrap_or(text);

        let lead = lead.filter(|lead| !text.starts_with(&**lead.message.to(f)));
        Self { headline, findings: lead.into_iter().chain(others).collect(), text, cause }
    }

    /// `remedy` describes the best one. `sibling` is the pod whose diagnosis stands for this one, which has none.
    pub fn event_note(&self, f: &Formatter<'_>, remedy: Option<Text>, sibling: Option<&str>) -> String {
        let opening = text!(f, "{}: {}", <&'static str>::from(self.cause), self.text);
        let pointer = f.say(sibling.map(|name| text!(f, "See the SchedulingDiagnosis {}.", own(name))));
        let room = MAX_NOTE_BYTES.saturating_sub(opening.len() + pointer.len() + 2);
        let remedy = remedy.filter(|remedy| !remedy.has_hidden_name()).and_then(|remedy| remedy.sentences_within(room));
        opening.then(&f.say(remedy)).then(&pointer).clipped(MAX_NOTE_BYTES).into()
    }
}

/// From the longest to the shortest.
fn wordings(f: &Formatter<'_>, finding: &Finding) -> Vec<Text> {
    let whole = finding.message.to(f);
    let shorter = finding
        .brief
        .as_ref()
        .map(|brief| brief.to(f).clone())
        .or_else(|| whole.sentences_within(whole.len().saturating_sub(1)));
    [whole.clone()]
        .into_iter()
        .chain(shorter)
        .filter(|each| !each.has_hidden_name() && !each.ends_with("..."))
        .collect()
}

/// The prospect is kept at any price, and a clue that explains the cause at the price of a shorter lead.
fn compose(leads: &[Text], clue: Option<(Weight, Vec<Text>)>, prospects: &[Text]) -> Option<Text> {
    let nothing = [Text::default()];
    let prospects = if prospects.is_empty() { &nothing } else { prospects };
    let first_fit = |leads: &[Text], clues: &[Text]| {
        let whole = iproduct!(prospects, clues, leads).map(|(prospect, clue, lead)| lead.then(clue).then(prospect));
        first_within(MAX_SUMMARY_BYTES, whole)
    };
    let with_clue = clue.and_then(|(weight, clues)| {
        first_fit(if weight == Weight::ExplainsCause { leads } else { leads.get(..1)? }, &clues)
    });
    with_clue.or_else(|| first_fit(leads, &nothing))
}

fn prognosis(f: &Formatter<'_>, cause: Cause, outlook: Outlook, new_nodes: Option<usize>) -> Option<Text> {
    Some(match (outlook, cause, new_nodes) {
        (Outlook::NeedsCapacity, _, Some(1)) => "One more node would place it.".into(),
        (Outlook::NeedsCapacity, _, Some(count)) => text!(f, "The workload needs {} more nodes.", count),
        (Outlook::NeedsCapacity, _, None) => "A new node would have room for it.".into(),
        (Outlook::NeedsChange, Cause::RequestTooLarge, _) => "More of these nodes will not help.".into(),
        (Outlook::NeedsChange, Cause::NodesFull, _) => "A new node would not help.".into(),
        _ => return None,
    })
}

/// For the causes that lie in what a tenant may not see.
fn question_for_operator(cause: Cause) -> Option<&'static str> {
    Some(match cause {
        Cause::UntoleratedTaint => "which toleration the pod needs",
        Cause::NoMatchingNode => "which node labels to select",
        Cause::NodesUnhealthy | Cause::NodesCordoned => "when the nodes will be back",
        Cause::VolumeTopologyConflict => "for a node that reaches the volume",
        Cause::ResourceNotOffered => "for a node that offers it",
        Cause::SchedulerError | Cause::ExternalConstraint => "for the scheduler's message",
        _ => return None,
    })
}

/// For a lead whose own headline is too long, or names what the audience may not see.
fn plain_headline(cause: Cause) -> &'static str {
    match cause {
        Cause::None => "fits",
        Cause::Undetermined => "cannot tell from what podfit could read",
        Cause::NodesFull => "the nodes are full",
        Cause::NodesCordoned => "the nodes are cordoned",
        Cause::NodesUnhealthy => "the nodes are unhealthy",
        Cause::DeviceClaimUnmet => "a device claim cannot be met",
        Cause::VolumeLimitReached => "the nodes can attach no more volumes",
        Cause::CsiDriverMissing => "the nodes lack its CSI driver",
        Cause::NodeFeatureMissing => "no kubelet has a feature that it needs",
        Cause::VolumeInUse => "another pod has its volume",
        Cause::VolumeClaimUnbound => "a claim has no volume",
        Cause::HostPortConflict => "its host port is taken",
        Cause::PodAntiAffinityConflict => "anti-affinity leaves no node",
        Cause::TopologySpreadUnmet => "its spread constraint leaves no node",
        Cause::PodAffinityUnmet => "no node has the pod that it must run near",
        Cause::RequestTooLarge => "too large for any node",
        Cause::UntoleratedTaint => "does not tolerate the nodes' taints",
        Cause::ResourceNotOffered => "no node offers a resource that it needs",
        Cause::VolumeTopologyConflict => "no node can reach its volume",
        Cause::NoMatchingNode => "no node matches its selector",
        Cause::SchedulingGated => "held by a scheduling gate",
        Cause::VolumeClaimMissing => "a volume claim is missing",
        Cause::AwaitingPreemption => "waits for preempted pods to leave",
        Cause::NoNodes => "the cluster has no nodes",
        Cause::RejectedAtAdmission => "the API server would refuse it",
        Cause::ResourceQuotaExceeded => "over its namespace's quota",
        Cause::GangIncomplete => "its gang lacks members",
        Cause::GangDoesNotFit => "its gang does not fit together",
        Cause::SchedulerNotResponding => "no verdict from its scheduler",
        Cause::SchedulerError => "the scheduler's attempt ended in an error",
        Cause::ExternalConstraint => "an extender or a custom plugin refuses it",
        Cause::SchedulerDisagrees => "fits, but the scheduler refuses it",
    }
}
