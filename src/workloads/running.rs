//! The stage `Running`: pods that have started, and do not serve.
//!
//! podfit reads no log, so it tells how a program fails and never why.

mod crash;
mod exit;
mod failing_job;
mod node;
mod not_ready;

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;

pub use self::crash::{crashing_since, looping_container};
use super::{BlockedPods, Context, Recorder, rules_about};
use crate::{api::Stage, cluster::PodInfo, k8s::Str, limits};

const RULES: &[Rule] = &[node::RULE, crash::RULE, not_ready::RULE];

/// Why a pod does not serve. Pods with equal faults are told as one.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// With the first node of the outage, if the nodes were read.
    NodeDown(Option<Str>),
    /// Its node has turned not ready, as its network plugin no longer works.
    NodeLacksNetwork,
    /// With the container.
    Crashing(Str),
    NotReady,
}

/// The pods that have one fault, by name.
pub struct Failing<'a> {
    cx: &'a Context<'a>,
    fault: Fault,
    first: &'a PodInfo,
    pods: Vec<&'a PodInfo>,
}

rules_about!(Failing);

#[cfg(test)]
pub fn codes() -> Vec<crate::findings::Code> {
    [crate::findings::codes_of(RULES), crate::findings::codes_of(&[failing_job::RULE])].concat()
}

/// `earlier` has the pods that an earlier stage has told of.
pub fn blocked_pods(cx: &Context<'_>, earlier: &[BlockedPods]) -> Vec<BlockedPods> {
    let is_told = |pod: &PodInfo| pod.is_starting() && earlier.iter().any(|it| it.pod_names.contains(&pod.name));
    let mut groups = BTreeMap::<Fault, Vec<&PodInfo>>::new();
    for pod in cx.members.unwell_or_starting() {
        if let Some(fault) = fault_of(cx, pod)
            && !is_told(pod)
        {
            groups.entry(fault).or_default().push(pod);
        }
    }
    let mut largest_first = groups.into_iter().sorted_by_key(|(_, pods)| Reverse(pods.len()));
    let mut all = Vec::new();
    for (fault, mut pods) in largest_first.by_ref().take(limits::FAULTS_EXPLAINED) {
        pods.sort_by_key(|pod| &pod.name);
        let mut out = Recorder::at(Stage::Running, cx.namespace);
        out.found.facts.pod_names = pods.iter().map(|pod| pod.name.clone()).collect();
        out.decide(RULES, &Failing { cx, fault, first: pods[0], pods });
        all.extend(out.blocked());
    }
    if let Some(last) = all.last_mut() {
        last.facts.other_pods = largest_first.map(|(_, pods)| pods.len()).sum();
    }
    if all.is_empty() {
        all.extend(cx.decide(Stage::Running, &[failing_job::RULE]));
    }
    all
}

/// `None` for a pod that serves, or is within its grace.
pub fn fault_of(cx: &Context<'_>, pod: &PodInfo) -> Option<Fault> {
    if pod.is_starting() {
        return not_ready::sidecar_is_overdue(cx, pod).then_some(Fault::NotReady);
    }
    if let Some(outage) = cx.outages().of_node(&pod.node) {
        return Some(Fault::NodeDown(outage.nodes.first().cloned()));
    }
    if node::report_of_outage(cx, pod).is_some() {
        return Some(Fault::NodeDown(None));
    }
    let lacks_network = cx.cluster.nodes.named(&pod.node).is_some_and(|node| node.lacks_network());
    match looping_container(cx, pod) {
        Some(container) => Some(Fault::Crashing(container.name.clone())),
        None if lacks_network && !pod.is_ready && !pod.shared.spec.host_network => Some(Fault::NodeLacksNetwork),
        None => not_ready::is_overdue(cx, pod).then_some(Fault::NotReady),
    }
}
