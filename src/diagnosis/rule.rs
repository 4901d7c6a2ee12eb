//! What a rule of scheduling may look at.

use std::ops::Deref;

use super::{
    autoscalers::ScaleUpOptions, cause::Basis, context::AnalysisContext, filter_results::NodeResult, finding::Facts,
};
use crate::{
    api::Cause,
    cluster::NodeInfo,
    findings::{self, Subject},
    k8s::Str,
    scheduler::{Blocker, Shortage},
};

/// A pod can have thousands of claims, and nobody reads about more than a few.
const BLOCKERS_FOLLOWED: usize = 32;

/// It runs once for all pods of one signature, so it must not read a pod's name, age or events.
pub type Rule = findings::Rule<RuleContext<'static>>;

impl Subject for RuleContext<'static> {
    type Context<'a> = RuleContext<'a>;
    type Facts = Facts;
}

/// An analysis that has its cause.
pub struct RuleContext<'a> {
    pub analysis: &'a AnalysisContext<'a>,
    pub cause: Cause,
    pub basis: Basis<'a>,
    pub scale_up: &'a ScaleUpOptions,
}

impl<'a> Deref for RuleContext<'a> {
    type Target = AnalysisContext<'a>;

    fn deref(&self) -> &Self::Target {
        self.analysis
    }
}

impl<'a> RuleContext<'a> {
    /// The blocker that decides the cause, on the closest node or on all.
    pub fn deciding(&self) -> Option<&'a Blocker> {
        match self.basis {
            Basis::Rejection(blocker) | Basis::Blocker(_, blocker) => Some(blocker),
            _ => None,
        }
    }

    /// What blocks every node, then what blocks the closest.
    pub fn all_blockers(&self) -> impl Iterator<Item = &'a Blocker> + use<'a> {
        let first = |blockers: &'a [Blocker]| blockers.iter().take(BLOCKERS_FOLLOWED);
        first(&self.analysis.filters.rejections).chain(first(&self.analysis.blockers))
    }

    /// What the closest node is short of, if a shortage is the cause.
    pub fn shortages(&self) -> impl Iterator<Item = (&'a NodeInfo, &'a Shortage)> + use<'a> {
        let node = self.closest.filter(|_| self.cause.is_shortage());
        let analysis = self.analysis;
        let shortages = analysis.blockers.iter().take(BLOCKERS_FOLLOWED).filter_map(Blocker::shortage);
        shortages.filter_map(move |shortage| Some((node?, shortage)))
    }

    pub fn eligible(&self) -> usize {
        self.results.easier_than(Cause::UntoleratedTaint)
    }

    /// A few of the wanted nodes, to try a suggestion on.
    pub fn nodes_to_try(&self, wanted: impl Fn(&NodeResult) -> bool) -> Vec<Str> {
        self.results.distinct(wanted).take(2).map(|node| node.name.clone()).collect()
    }
}
