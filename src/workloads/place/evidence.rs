//! Which node, zone or pool a fault keeps to.

use std::{collections::BTreeMap, sync::Arc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jiff::Timestamp;

use super::symptom::Symptom;
use crate::{
    cluster::{Cluster, NodeInfo, PodInfo, SharedPodInfo, WorkloadId},
    k8s::{Kind, Str},
    limits::{GRACE, WORKLOADS_COMPARED},
    workloads::{Context, counts::serves, revision::revision_of, running},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Node,
    Zone,
    Pool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub scope: Scope,
    pub name: Str,
}

/// The pods of one workload that fail in one way, and those of the same revision that run.
struct Case {
    workload: WorkloadId,
    failing: Vec<Arc<PodInfo>>,
    running: Vec<Arc<PodInfo>>,
    since: Option<Timestamp>,
}

/// Every workload whose placed pods fail, by the way in which they do.
pub struct Cases(HashMap<Symptom, Vec<Case>>);

impl Scope {
    fn name_of(self, node: &NodeInfo) -> Option<&Str> {
        match self {
            Self::Node => Some(&node.name),
            Self::Zone => node.zone(),
            Self::Pool => Some(&node.pool).filter(|pool| !pool.is_empty()),
        }
    }
}

impl Place {
    fn has(&self, cluster: &Cluster, pod: &PodInfo) -> bool {
        match self.scope {
            Scope::Node => pod.node == self.name,
            scope => cluster.nodes.named(&pod.node).and_then(|node| scope.name_of(node)) == Some(&self.name),
        }
    }

    fn size(&self, cluster: &Cluster) -> usize {
        cluster.nodes.iter().filter(|node| self.scope.name_of(node) == Some(&self.name)).count()
    }
}

impl Cases {
    pub fn of(cx: &Context<'_>) -> Self {
        let mut cases = HashMap::<Symptom, Vec<Case>>::default();
        cx.for_each_workload(|cx| {
            let mut by_symptom = BTreeMap::<Symptom, Vec<&PodInfo>>::new();
            for pod in cx.members.unwell_or_starting() {
                if let Some(symptom) = Symptom::of(cx, pod) {
                    by_symptom.entry(symptom).or_default().push(pod);
                }
            }
            for (symptom, pods) in by_symptom {
                let case = Case::of(cx, &symptom, &pods);
                cases.entry(symptom).or_default().push(case);
            }
        });
        Self(cases)
    }

    /// The place of the workload's pods that fail so, and whether its own pods that run elsewhere show it.
    pub fn place_of(&self, cx: &Context<'_>, symptom: &Symptom) -> Option<(Place, bool)> {
        let (cluster, cases) = (cx.cluster, self.0.get(symptom)?);
        let own = &cases[cases.binary_search_by(|case| case.workload.cmp(cx.id)).ok()?];
        let began_together =
            |other: &Case| own.since.zip(other.since).is_some_and(|(a, b)| a.duration_since(b).abs() < GRACE);
        let alike =
            cases.iter().take(WORKLOADS_COMPARED).filter(|other| symptom.is_specific() || began_together(other));
        let alike: Vec<&Case> = alike.chain([own]).unique_by(|case| &case.workload).collect();
        let witnesses: Vec<&Case> = alike.iter().copied().filter(|case| shown_by(cluster, &[case]).is_some()).collect();

        // All the witnesses together may show a zone where each shows only a node.
        let own_first = witnesses.iter().sorted_by_key(|case| case.workload != own.workload);
        let candidates = std::iter::once(witnesses.clone()).chain(own_first.map(|case| vec![*case]));
        for witnesses in candidates {
            let Some(place) = shown_by(cluster, &witnesses) else { continue };
            let is_within = |case: &Case| case.failing.iter().all(|pod| place.has(cluster, pod));
            // An error that new pods meet everywhere spares the old ones everywhere.
            let is_local = !symptom.is_specific()
                || alike.iter().all(|case| is_within(case))
                || witnesses.iter().any(|case| case.running.iter().any(|pod| case.started_since(pod)));
            if is_local && is_within(own) && !own.disproves(cluster, &place) {
                return Some((place, !own.running.is_empty()));
            }
        }
        None
    }
}

impl Case {
    fn of(cx: &Context<'_>, symptom: &Symptom, failing: &[&PodInfo]) -> Self {
        let placed = cx.live_pods();
        let first = &failing[0].shared;
        // A program with data or a role of its own can fail alone anywhere, and so can a volume of its own.
        let has_claim = first.spec.volumes.iter().any(|volume| volume.persistent_volume_claim.is_some());
        let has_role =
            cx.is(Kind::StatefulSet) || first.labels.contains_key("batch.kubernetes.io/job-completion-index");
        let is_of_operator = cx.subject().known_kind().is_none() && revision_of(&first.labels).is_none();
        let is_individual = (has_role && !symptom.is_specific()) || (has_claim && (has_role || is_of_operator));
        let runs = |pod: &&Arc<PodInfo>| {
            !is_individual && serves(cx, pod) && pod.has_recovered(cx.now) && is_same_revision(first, &pod.shared)
        };
        let names: HashSet<&Str> = failing.iter().map(|pod| &pod.name).collect();
        Self {
            workload: cx.id.clone(),
            failing: placed.iter().filter(|pod| names.contains(&pod.name)).cloned().collect(),
            running: placed.iter().filter(runs).cloned().collect(),
            since: failing.iter().filter_map(|pod| began(cx, pod)).min(),
        }
    }

    fn started_since(&self, pod: &PodInfo) -> bool {
        pod.started >= self.since
    }

    /// A pod that was running there before the fault proves nothing, once a later one has started elsewhere.
    fn disproves(&self, cluster: &Cluster, place: &Place) -> bool {
        let (inside, outside): (Vec<_>, Vec<_>) = self.running.iter().partition(|pod| place.has(cluster, pod));
        let has_later = |pods: &[&Arc<PodInfo>]| pods.iter().any(|pod| self.started_since(pod));
        has_later(&inside) || (!inside.is_empty() && !has_later(&outside))
    }
}

/// Pods with no label for their revision are compared by owner, requests and images.
fn is_same_revision(first: &SharedPodInfo, other: &SharedPodInfo) -> bool {
    if let Some(revision) = revision_of(&first.labels) {
        return revision_of(&other.labels) == Some(revision);
    }
    let images = |pod: &SharedPodInfo| pod.spec.all_containers().map(|it| it.image.clone()).collect_vec();
    other.owner == first.owner && other.requests == first.requests && images(other) == images(first)
}

fn began(cx: &Context<'_>, pod: &PodInfo) -> Option<Timestamp> {
    match running::looping_container(cx, pod) {
        Some(container) => running::crashing_since(pod, container),
        None => pod.detail.as_ref()?.since,
    }
}

/// The smallest place that has all the failing pods, while each case's other pods run outside it.
fn shown_by(cluster: &Cluster, cases: &[&Case]) -> Option<Place> {
    let first = cases.first()?.failing.first()?;
    let is_shown = |place: &Place| {
        cases.iter().all(|case| {
            case.failing.iter().all(|pod| place.has(cluster, pod))
                && case.running.iter().any(|pod| !place.has(cluster, pod))
                && !case.disproves(cluster, place)
        })
    };
    let own_node = Place { scope: Scope::Node, name: first.node.clone() };
    if cases.iter().flat_map(|case| &case.failing).all(|pod| own_node.has(cluster, pod)) {
        return Some(own_node).filter(is_shown);
    }
    let node = cluster.nodes.named(&first.node)?;
    let wider = [Scope::Zone, Scope::Pool].map(|scope| Some(Place { scope, name: scope.name_of(node)?.clone() }));
    let shown: Vec<Place> = wider.into_iter().flatten().filter(is_shown).collect();
    match shown.len() {
        0 | 1 => shown.into_iter().next(),
        _ => shown.into_iter().min_by_key(|place| place.size(cluster)),
    }
}
