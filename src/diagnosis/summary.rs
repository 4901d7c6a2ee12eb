//! A pod's summary: which finding leads, what lies ahead, and what a tenant should ask its operator.

use itertools::Itertools;

use super::{Analysis, Verdict};
use crate::{
    api::{Action, Cause, Outlook},
    diagnosis::finding::{Finding, Findings},
    findings::summary::{self, MAX_ANSWER_BYTES, MAX_SUMMARY_BYTES, wordings},
    text::{Formatter, Text, own, text},
};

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
        let under_way = match &analysis.findings.under_way {
            Some(under_way) if outlook == Outlook::Resolving => Some(&under_way.finding),
            _ => None,
        };
        let is_lead = |finding: &Finding| lead.is_some_and(|lead| lead.message == finding.message);
        let others =
            under_way.into_iter().chain(sources.into_iter().flat_map(|found| &found.all)).filter(|each| !is_lead(each));
        let others = others.unique_by(|each| each.message.to(f)).collect_vec();

        let headline =
            summary::headline(f, forecast.headline.iter().chain(lead.iter().flat_map(|lead| &lead.headlines)));
        let headline = headline.unwrap_or_else(|| plain_headline(cause).into());

        let prospects = match under_way {
            Some(under_way) if is_lead(under_way) => Vec::new(),
            Some(under_way) => wordings(f, under_way),
            None => {
                forecast.news.iter().map(|words| words.to(f).clone()).filter(|each| !each.has_hidden_name()).collect()
            }
        };
        let clues = if under_way.is_none() { others.as_slice() } else { &[] };
        let mut text = summary::compose(f, &headline, lead, clues, &prospects);
        let is_lead_alone = lead.is_some_and(|lead| wordings(f, lead).contains(&text));
        let question =
            if forecast.findings.lead().is_some() { Some("for a worker node") } else { question_for_operator(cause) };
        let is_awaited = forecast.advice().any(|advice| advice.action == Action::Wait);
        let closing = match question {
            Some(question) if f.is_redacted() && !is_awaited => {
                Some(text!(f, "Ask the cluster's operator {}.", question))
            }
            _ if is_lead_alone => prognosis(f, cause, outlook, new_nodes),
            _ => None,
        };
        if let Some(longer) = closing.map(|closing| text.then(&closing))
            && longer.len() <= MAX_SUMMARY_BYTES
        {
            text = longer;
        }

        let lead = lead.filter(|lead| !text.starts_with(&**lead.message.to(f)));
        Self { headline, findings: lead.into_iter().chain(others).collect(), text, cause }
    }

    /// `remedy` describes the best one. `sibling` is the pod whose diagnosis stands for this one, which has none.
    pub fn event_note(&self, f: &Formatter<'_>, remedy: Option<Text>, sibling: Option<&str>) -> String {
        let opening = text!(f, "{}: {}", <&'static str>::from(self.cause), self.text);
        let pointer = f.say(sibling.map(|name| text!(f, "See the SchedulingDiagnosis {}.", own(name))));
        let room = MAX_ANSWER_BYTES.saturating_sub(opening.len() + pointer.len() + 2);
        let remedy = remedy.filter(|remedy| !remedy.has_hidden_name()).and_then(|remedy| remedy.sentences_within(room));
        opening.then(&f.say(remedy)).then(&pointer).clipped(MAX_ANSWER_BYTES).into()
    }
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
