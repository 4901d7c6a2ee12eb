//! Ports, affinity and spread: whose rule it is, who is in the way, and which domain holds the minimum down.

use std::sync::Arc;

use itertools::Itertools;

use super::selectors::{key_meant, label_keys, label_meant};
use crate::{
    api::Cause,
    cluster::{Owner, PodInfo, SharedPodInfo},
    diagnosis::{AnalysisContext, filter_results::cause_of, finding::Finding},
    k8s::{Kind, Pod, PodAffinityTerm, Str, annotation},
    scheduler::{Blocker, Reason, TermScope},
};

const DOMAINS_SHOWN: usize = 6;
const OLD_PODS_TRIED: usize = 32;
const NODES_EXAMINED: usize = 8;

pub fn follow(cx: &AnalysisContext<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    let spec = &cx.pod.spec;
    match cx.blockers.iter().find(|blocker| cause_of(blocker) == cause) {
        Some(Blocker::Port { .. }) if spec.host_network => findings.push(Finding::HostNetwork),
        Some(Blocker::AntiAffinity { term, key, .. }) => {
            let selector =
                spec.affinity.pod_anti_affinity.required.get(*term).and_then(|term| term.label_selector.clone());
            findings.push(Finding::WhoseRule { owner: None, selector, key: key.clone() });
        }
        Some(Blocker::Repelled { key, holder }) => {
            let shared = &holder.shared;
            let selectors =
                shared.spec.affinity.pod_anti_affinity.required.iter().filter_map(|term| term.label_selector.as_ref());
            let selector = selectors.into_iter().find(|selector| selector.matches(&cx.pod.metadata.labels)).cloned();
            findings.push(Finding::WhoseRule {
                owner: Some(cx.cluster.workload_of(&holder.to_pod())),
                selector,
                key: key.clone(),
            });
        }
        Some(Blocker::Skew { constraint, key, fewest, .. }) => skew(cx, *constraint, key, *fewest, findings),
        Some(Blocker::SpreadLabelMissing { key, .. } | Blocker::Affinity { key, domain: None, .. }) => {
            let meant = key_meant(key, &label_keys(cx)).filter(|_| cx.cluster.nodes.domains(key).values.is_empty());
            findings.extend(meant.map(|meant| Finding::SimilarTopologyKey { key: key.clone(), meant: meant.clone() }));
        }
        Some(Blocker::Affinity { .. }) => companions(cx, findings),
        _ => {}
    }
}

fn skew(cx: &AnalysisContext<'_>, constraint: usize, key: &Str, fewest: usize, findings: &mut Vec<Finding>) {
    let spread = &cx.filters.spread;
    let domains = spread.counts(constraint).count();
    let wanted = cx.pod.spec.topology_spread_constraints.get(constraint).and_then(|rule| rule.min_domains).unwrap_or(1);
    if (domains as i64) < wanted.into() {
        findings.push(Finding::TooFewDomains { key: key.clone(), domains, wanted });
    }
    let emptiest = spread.participants(constraint).filter(|(_, count)| *count == fewest).take(NODES_EXAMINED);
    let blocked = emptiest.filter_map(|(node, _)| {
        let own = cx.filters.blockers_on(node).into_iter().filter(|blocker| blocker.reason() != Reason::SpreadSkew);
        Some((node, own.max_by_key(cause_of)?))
    });
    if let Some((node, blocker)) = blocked.min_by_key(|(_, blocker)| cause_of(blocker)) {
        let domain = node.labels().get(key).cloned().unwrap_or_default();
        findings.push(Finding::EmptyDomainUnusable { key: key.clone(), domain, node: node.name.clone(), blocker });
    }
    let counts = spread.counts(constraint).k_smallest_by_key(DOMAINS_SHOWN, |(domain, count)| (*count, *domain));
    findings.push(Finding::DomainCounts {
        key: key.clone(),
        counts: counts.map(|(domain, count)| (domain.clone(), count)).collect(),
        domains,
    });
}

/// Where the pods that the affinity asks for are, if anywhere.
fn companions(cx: &AnalysisContext<'_>, findings: &mut Vec<Finding>) {
    let (cluster, terms) = (cx.cluster, &cx.pod.spec.affinity.pod_affinity.required);
    let mut placed_for_each = Vec::new();
    for (position, term) in terms.iter().enumerate().take(NODES_EXAMINED) {
        let scope = TermScope::of_incoming(cluster, cx.pod, term);
        let replicas = cluster.placed.namespaces().flat_map(|namespace| cluster.placed.replicas_in(namespace));
        let matching = replicas.filter(|(shared, _)| scope.matches(&shared.labels)).flat_map(|(_, pods)| pods);
        let is_in_scope = |pod: &PodInfo| scope.covers(&pod.shared.namespace);
        let is_wanted = |other: &&Arc<Pod>| {
            other.metadata.key() != cx.pod.metadata.key()
                && scope.covers(&other.metadata.namespace)
                && scope.matches(&other.metadata.labels)
        };
        match matching.min_by_key(|pod| (!is_in_scope(pod), &pod.shared.namespace, &pod.name)) {
            Some(pod) if is_in_scope(pod) => placed_for_each.push(pod),
            Some(pod) => return findings.push(Finding::CompanionOutOfScope { pod: pod.clone(), term: position }),
            None => {
                return findings.push(match cluster.waiting.values().find(is_wanted) {
                    Some(other) => Finding::CompanionWaiting { pod: other.metadata.key() },
                    None => similar_companion(cx, position, term)
                        .unwrap_or_else(|| Finding::NoCompanion { selector: term.label_selector.clone(), terms: 1 }),
                });
            }
        }
    }
    let is_met_somewhere = cx.results.rows.iter().any(|row| !row.reasons.has(Reason::PodAffinityUnmet));
    findings.push(match placed_for_each.first() {
        Some(pod) if is_met_somewhere || terms.len() == 1 => Finding::CompanionElsewhere { pod: Arc::clone(pod) },
        _ => Finding::NoCompanion { selector: None, terms: terms.len() },
    });
}

/// Another namespace's pod with nearly that label is more likely a coincidence than what was meant.
fn similar_companion(cx: &AnalysisContext<'_>, position: usize, term: &PodAffinityTerm) -> Option<Finding> {
    let (home, selector) = (&cx.pod.metadata.namespace, term.label_selector.as_ref()?);
    if !TermScope::of_incoming(cx.cluster, cx.pod, term).covers(home) {
        return None;
    }
    let typos = cx.cluster.placed.replicas_in(home).filter_map(|(shared, pods)| {
        let typed = selector.requirements().filter(|wanted| !wanted.matches(&shared.labels)).exactly_one().ok()?;
        Some((label_meant(&typed, &shared.labels)?, typed, pods.iter().min_by_key(|pod| &pod.name)?))
    });
    let (meant, typed, pod) = typos.min_by_key(|(_, _, pod)| &pod.name)?;
    Some(Finding::SimilarCompanion { pod: pod.clone(), term: position, typed, meant })
}

/// A rolling update that lets no old pod leave, and waits for the room which one of them holds.
pub fn rollout(cx: &AnalysisContext<'_>, cause: Cause) -> Option<Finding> {
    let (cluster, owners) = (cx.cluster, cx.cluster.owners_of(cx.pod));
    let [own, top] = owners.as_slice() else { return None };
    let deployment = cluster.workload(top).filter(|_| top.known_kind() == Some(Kind::Deployment))?;
    if !(Cause::NodesFull..Cause::RequestTooLarge).contains(&cause) || deployment.pods_allowed_to_leave() > 0 {
        return None;
    }
    let revision =
        |set: &Owner| cluster.workload(set)?.metadata.annotations.get(annotation::REVISION)?.parse::<u64>().ok();
    let is_old = |shared: &SharedPodInfo| {
        shared.owner.as_ref().is_some_and(|set| set.name.starts_with(top.key.name.as_str()))
            && matches!(
                cluster.owners(&shared.namespace, &shared.labels, shared.owner.as_ref()).as_slice(),
                [set, above] if above == top && set != own && revision(set) <= revision(own)
            )
    };
    let old =
        cluster.placed.replicas_in(&top.key.namespace).filter(|(shared, _)| is_old(shared)).flat_map(|(_, pods)| pods);
    let frees_room = |old: &&Arc<PodInfo>| {
        let node = cluster.nodes.named(&old.node);
        node.is_some_and(|node| cx.filters.fits(&node.without(|other| other == &***old)))
    };
    let old = old
        .filter(|old| old.deletion_timestamp.is_none())
        .k_smallest_by_key(OLD_PODS_TRIED, |old| &old.name)
        .find(frees_room)?;
    Some(Finding::RolloutBlocked {
        deployment: top.key.name.clone(),
        old: old.clone(),
        replicas: deployment.wanted_pods(),
    })
}
