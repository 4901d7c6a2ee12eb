//! What a release, a drain, an outage, an upgrade or a peak would do, and one set of actions for it. Pure.
//!
//! A [`Situation`] is the proof's forecast with a [`Problem`] for each workload that fails, which the rules in
//! [`failures`] explain. [`Actions`] are chosen for the problems and proved together. What they leave gets advice.

mod actions;
mod advice;
mod failures;
mod notes;
mod pools;
mod problem;
mod purchases;
mod quotas;
mod report;
mod situation;
mod summary;
mod targets;
mod what_if;

use jiff::Timestamp;

use self::situation::Situation;
pub use self::{
    actions::Actions,
    advice::{advice_for, full_diagnosis},
    failures::Failing,
    notes::{in_words, unread_for_admission},
    problem::Problem,
    purchases::Goal,
    situation::start,
    targets::{Target, UnknownNodes},
    what_if::what_if,
};
use crate::{api::Plan, cluster::Cluster, k8s::Str, simulation::Change};

/// Pods that wait already count if they are in `namespace`. What the changes do counts wherever it happens.
pub fn make(cluster: &Cluster, changes: Vec<Change>, namespace: Option<&Str>, now: Timestamp) -> Plan {
    let situation = Situation::of(cluster, changes, namespace, now);
    let counts = |fork: &_, pod: &_| situation.counts(fork, pod);
    report::plan(&situation, &Actions::choose(&situation.goal(&counts)))
}

/// The codes of a forecast's rules, for the page of findings.
#[cfg(test)]
pub fn codes() -> Vec<(&'static str, Vec<crate::findings::Code>)> {
    use crate::findings::codes_of;
    vec![("Why a workload fails", codes_of(failures::RULES)), ("Notes", codes_of(notes::RULES))]
}
