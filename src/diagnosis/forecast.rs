//! What lies ahead of one pod: whether waiting will do, and what its autoscaler has to do with that.

use jiff::Timestamp;

use super::{
    Analysis,
    autoscalers::{Evidence, Ignored, Obstacle, Provider, Scaling},
};
use crate::{
    api::{Action, AutoscalerState, Cause, Outlook},
    cluster::Cluster,
    diagnosis::{
        finding::{Findings, Property, Recorder},
        suggestion::{Advice, Rank, Suggestion, Veto},
    },
    k8s::Pod,
    text::{Readers, Words, text},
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
    pub(super) findings: Findings,
}

impl Forecast {
    pub(super) fn of(analysis: &Analysis, cluster: &Cluster, pod: &Pod, now: Timestamp) -> Self {
        let (scaling, cause, relief) =
            (analysis.scale_up.scaling(cluster, pod, now), analysis.cause, &analysis.findings.relief);
        let needs_node = cause.is_about_nodes() && analysis.overview.rejections == Default::default();
        let autoscaler = scaling.evidence.state();
        let is_open =
            analysis.findings.has(Property::AwaitsOthers) || matches!(cause, Cause::None | Cause::Undetermined);
        let outlook = match () {
            _ if relief.is_some() || (needs_node && autoscaler == AutoscalerState::ScalingUp) => Outlook::Resolving,
            _ if is_open || (needs_node && scaling.may_surprise) => Outlook::Unknown,
            _ if analysis.scale_up.model.is_some() => Outlook::NeedsCapacity,
            _ => Outlook::NeedsChange,
        };
        // cluster-autoscaler may be out of order, though no node like the ones that the pod is meant for would help.
        let is_irrelevant = scaling.provider == Some(Provider::ClusterAutoscaler)
            && matches!(autoscaler, AutoscalerState::Stale | AutoscalerState::NoNodeGroups)
            && outlook == Outlook::NeedsChange
            && (cause.leaves_node_eligible() || cause == Cause::UntoleratedTaint);
        let is_news = match autoscaler {
            AutoscalerState::NotDetected => false,
            AutoscalerState::Unknown => scaling.evidence == Evidence::ClusterUnhealthy || scaling.may_surprise,
            AutoscalerState::NoGroupFits if scaling.provider == Some(Provider::Karpenter) => {
                cause != Cause::UntoleratedTaint
            }
            AutoscalerState::NoGroupFits | AutoscalerState::IgnoresPod => outlook != Outlook::NeedsChange,
            _ => !is_irrelevant,
        };
        let (readers, mut out) = (Readers::of(pod), Recorder::new(pod));
        if outlook == Outlook::Resolving {
            out.advise(Action::Wait, Rank::Wait, |_| "Wait: what is under way will place the pod.".into());
            relief
                .iter()
                .flat_map(|relief| &relief.fallback)
                .for_each(|each| out.suggest(Suggestion::Advice(each.clone())));
        } else if cause.is_about_nodes() && !is_irrelevant {
            advise(&mut out, &scaling);
        }
        let news = [true, false].into_iter().filter(|_| is_news && needs_node);
        Self {
            outlook,
            autoscaler,
            provider: scaling.provider.map_or("", Provider::name),
            position: readers.sentence(|f| f.scaling(&scaling)),
            news: news.map(|with_reason| readers.sentence(|f| f.scaling_in_short(&scaling, with_reason))).collect(),
            findings: out.finish(),
        }
    }

    /// It goes before the analysis's remedies of the same rank or action.
    pub fn advice(&self) -> impl Iterator<Item = &Advice> {
        self.findings.advice()
    }

    /// Whether a remedy that the analysis found for all like pods may be offered to this one.
    pub fn allows(&self, action: Action) -> bool {
        self.outlook != Outlook::Resolving && self.findings.vetoes().all(|veto| *veto != Veto::Action(action))
    }
}

fn advise(out: &mut Recorder<'_>, scaling: &Scaling) {
    let (Some(provider), evidence) = (scaling.provider, &scaling.evidence) else { return };
    let can_be_fixed = match evidence {
        Evidence::CouldGrow { group } | Evidence::ShapeUnknown { group } => {
            return out.advise(Action::Wait, Rank::Wait, |f| {
                text!(
                    f,
                    "See whether {} grows {} within a minute or two. If it does not, its log says why.",
                    provider.subject(),
                    f.group(provider.group_noun(), group)
                )
            });
        }
        Evidence::NotAutoscaled { .. } | Evidence::ClusterUnhealthy | Evidence::Ignores(Ignored::Priority { .. }) => {
            true
        }
        Evidence::NoGroupFits(Some((pool, Obstacle::Taint(taint)))) if !taint.is_off_limits() => {
            return out.advise(Action::AddToleration, Rank::Mend, |f| {
                text!(f, "Tolerate {}, if the pod belongs in {}.", f.taint(taint), f.group("NodePool", pool))
            });
        }
        Evidence::NoGroupFits(_) => provider == Provider::Karpenter,
        _ => matches!(
            evidence.state(),
            AutoscalerState::Stale
                | AutoscalerState::NoNodeGroups
                | AutoscalerState::AtLimit
                | AutoscalerState::Backoff
        ),
    };
    if can_be_fixed {
        out.advise(Action::FixAutoscaler, Rank::Mend, |f| f.autoscaler_advice(provider, evidence));
    }
}
