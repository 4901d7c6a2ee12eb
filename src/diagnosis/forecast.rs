//! What lies ahead of one pod: whether waiting will do, and what its autoscaler has to do with that.

use jiff::Timestamp;

use super::{
    Analysis,
    autoscalers::{Evidence, Provider, Scaling, advice::advise, wording},
    rules::system_nodes,
};
use crate::{
    api::{Action, AutoscalerState, Cause, Outlook},
    cluster::Cluster,
    diagnosis::{
        finding::{Findings, Property, Recorder},
        suggestion::{Advice, Rank},
    },
    k8s::Pod,
    text::{Readers, Words},
};

#[derive(Debug)]
pub struct Forecast {
    pub outlook: Outlook,
    pub autoscaler: AutoscalerState,
    pub provider: &'static str,
    /// The autoscaler's position in full.
    pub position: Words,
    /// What the summary should say of it, the longest wording first. Empty if it is no news.
    pub news: Vec<Words>,
    /// In place of the cause's, while a node is on its way.
    pub headline: Option<Words>,
    pub(super) findings: Findings,
}

impl Forecast {
    pub(super) fn of(analysis: &Analysis, cluster: &Cluster, pod: &Pod, now: Timestamp) -> Self {
        let scaling = analysis.scale_up.scaling(cluster, pod, now);
        let cause = analysis.cause;
        let found = &analysis.findings;
        let needs_node = cause.is_about_nodes() && analysis.overview.rejections == Default::default();
        // A starting node is not for a pod that the autoscaler has refused since.
        let under_way = found
            .under_way
            .as_ref()
            .filter(|under_way| under_way.joined.is_none_or(|joined| scaling.refused_at < Some(joined)));

        let autoscaler = scaling.evidence.state();
        let outlook = if under_way.is_some() { Outlook::Resolving } else { outlook_of(&scaling, analysis, needs_node) };
        let matters = needs_node && matters(&scaling, analysis, outlook);

        let readers = Readers::of(pod);
        let mut out = Recorder::new(pod);
        if outlook == Outlook::Resolving {
            out.advise(Action::Wait, Rank::Wait, |_| "Wait: what is under way will place the pod.".into());
            out.remedy(under_way.and_then(|under_way| under_way.fallback.clone()));
        } else if matters && let Some(provider) = scaling.provider {
            advise_on_autoscaler(&mut out, provider, &scaling, analysis);
        }
        let is_news = matters && is_news(&scaling, cause, outlook, found);
        if is_news && found.has(Property::OnlySystemNodes) && !found.has(Property::HasOwnNodes) {
            system_nodes::no_worker(&mut out, |f| wording::headline(f, &scaling.evidence));
        }
        let is_node_coming = under_way.is_none_or(|under_way| under_way.joined.is_some());
        let in_short = |with_detail| readers.sentence(|f| wording::in_short(f, &scaling, with_detail));
        Self {
            outlook,
            autoscaler,
            provider: scaling.provider.map_or("", Provider::name),
            position: readers.sentence(|f| wording::in_full(f, &scaling)),
            news: if is_news { vec![in_short(true), in_short(false)] } else { Vec::new() },
            headline: (outlook == Outlook::Resolving && is_node_coming).then(|| {
                readers.words(|f| match autoscaler {
                    AutoscalerState::ScalingUp => wording::headline(f, &scaling.evidence),
                    _ => "waits for a node that is starting".into(),
                })
            }),
            findings: out.finish(),
        }
    }

    /// It goes before the analysis's remedies of the same rank or action.
    pub fn advice(&self) -> impl Iterator<Item = &Advice> {
        self.findings.advice()
    }

    /// Whether a remedy that the analysis found for all like pods may be offered to this one.
    pub fn allows(&self, action: Action) -> bool {
        self.outlook != Outlook::Resolving && !self.findings.forbids(action)
    }
}

/// For a pod that nothing but a scale-up could be about to place.
fn outlook_of(scaling: &Scaling, analysis: &Analysis, needs_node: bool) -> Outlook {
    let found = &analysis.findings;
    if needs_node && scaling.evidence.state() == AutoscalerState::ScalingUp {
        Outlook::Resolving
    } else if found.has(Property::AwaitsOthers) || matches!(analysis.cause, Cause::None | Cause::Undetermined) {
        Outlook::Unknown
    } else if matches!(scaling.evidence, Evidence::NodeStuck { .. }) || found.forbids(Action::AddNode) {
        Outlook::NeedsChange
    } else if needs_node && scaling.may_bring_node {
        Outlook::Unknown
    } else if analysis.scale_up.model.is_some() {
        Outlook::NeedsCapacity
    } else {
        Outlook::NeedsChange
    }
}

fn advise_on_autoscaler(out: &mut Recorder<'_>, provider: Provider, scaling: &Scaling, analysis: &Analysis) {
    let is_stuck = matches!(scaling.evidence, Evidence::NodeStuck { .. });
    // The rules may have followed a stuck node to the thing that is broken, which says more.
    let is_followed = analysis.findings.advice().any(|advice| advice.rank <= Rank::Mend);
    if !(is_stuck && is_followed) {
        advise(out, provider, &scaling.evidence);
    }
    if is_stuck {
        out.veto_all(&[Action::AddNode, Action::UseLargerNodes, Action::AddToleration]);
    } else if scaling.may_bring_node {
        out.veto_all(&[Action::ProvideMatchingNode]);
    } else if analysis.cause == Cause::NoMatchingNode && scaling.evidence.proves_selector() {
        out.veto_all(&[Action::ProvideMatchingNode, Action::FixSelector, Action::RelaxConstraint]);
    }
}

/// Whether a node from this autoscaler has any bearing on the pod.
fn matters(scaling: &Scaling, analysis: &Analysis, outlook: Outlook) -> bool {
    let (cause, found) = (analysis.cause, &analysis.findings);
    // cluster-autoscaler may be out of order, though no node like the ones that the pod is meant for would help.
    let is_beside_the_point = scaling.provider == Some(Provider::ClusterAutoscaler)
        && matches!(scaling.evidence.state(), AutoscalerState::Stale | AutoscalerState::NoNodeGroups)
        && outlook == Outlook::NeedsChange
        && (cause.leaves_node_eligible() || cause == Cause::UntoleratedTaint && !found.has(Property::OnlySystemNodes));
    outlook == Outlook::Resolving || !is_beside_the_point && !found.forbids(Action::FixAutoscaler)
}

fn is_news(scaling: &Scaling, cause: Cause, outlook: Outlook, found: &Findings) -> bool {
    // Where the pod has to change, that no new node would take it is no more than the cause restated.
    let adds_to_cause = outlook != Outlook::NeedsChange || found.has(Property::OnlySystemNodes);
    match &scaling.evidence {
        Evidence::NotDetected | Evidence::StatusForbidden | Evidence::Initializing => false,
        Evidence::Unexplained => scaling.may_bring_node,
        Evidence::NoGroupFits(Some(misfit)) if misfit.obstacle.is_of_group_at_zero() => true,
        // Karpenter is not bound to the nodes that exist, so its refusal does not follow from the cause.
        Evidence::NoGroupFits(_) if scaling.provider == Some(Provider::Karpenter) => {
            cause != Cause::UntoleratedTaint || adds_to_cause
        }
        Evidence::NoGroupFits(_) | Evidence::NotAutoscaled { .. } | Evidence::Ignores(_) => adds_to_cause,
        _ => true,
    }
}
