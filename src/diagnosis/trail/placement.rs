//! Ports, affinity and spread: whose rule it is, who is in the way, and which domain holds the minimum down.

use std::sync::Arc;

use itertools::Itertools;

use super::selectors::{key_meant, label_keys, label_meant};
use crate::{
    api::Cause,
    cluster::{Owner, Placed, Profile},
    diagnosis::{Case, finding::Finding, survey::cause_of},
    filters::{Blocker, Reason, TermScope},
    objects::{Kind, Pod, PodAffinityTerm, Str, annotation},
};

const DOMAINS_SHOWN: usize = 6;
const OLD_PODS_TRIED: usize = 32;
const NODES_EXAMINED: usize = 8;

pub fn follow(case: &Case<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    let spec = &case.pod.spec;
    match case.blockers.iter().find(|blocker| cause_of(blocker) == cause) {
        Some(Blocker::Port { .. }) if spec.host_network => findings.push(Finding::HostNetwork),
        Some(Blocker::AntiAffinity { term, key, .. }) => {
            let selector =
                spec.affinity.pod_anti_affinity.required.get(*term).and_then(|term| term.label_selector.clone());
            findings.push(Finding::WhoseRule { owner: None, selector, key: key.clone() });
        }
        Some(Blocker::Repelled { key, holder }) => {
            let profile = &holder.profile;
            let selectors =
                profile.spec.affinity.pod_anti_affinity.required.iter().filter_map(|term| term.label_selector.as_ref());
            let selector = selectors.into_iter().find(|selector| selector.matches(&case.pod.metadata.labels)).cloned();
            findings.push(Finding::WhoseRule {
                owner: Some(case.cluster.workload_of(&holder.to_pod())),
                selector,
                key: key.clone(),
            });
        }
        Some(Blocker::Skew { constraint, key, fewest, .. }) => skew(case, *constraint, key, *fewest, findings),
        Some(Blocker::SpreadLabelMissing { key, .. } | Blocker::Affinity { key, domain: None, .. }) => {
            let meant = key_meant(key, &label_keys(case)).filter(|_| case.cluster.sites.domains(key).values.is_empty());
            findings.extend(meant.map(|meant| Finding::SimilarTopologyKey { key: key.clone(), meant: meant.clone() }));
        }
        Some(Blocker::Affinity { .. }) => companions(case, findings),
        _ => {}
    }
}

fn skew(case: &Case<'_>, constraint: usize, key: &Str, fewest: usize, findings: &mut Vec<Finding>) {
    let spread = &case.filters.spread;
    let domains = spread.counts(constraint).count();
    let wanted =
        case.pod.spec.topology_spread_constraints.get(constraint).and_then(|rule| rule.min_domains).unwrap_or(1);
    if (domains as i64) < wanted.into() {
        findings.push(Finding::TooFewDomains { key: key.clone(), domains, wanted });
    }
    let emptiest = spread.participants(constraint).filter(|(_, count)| *count == fewest).take(NODES_EXAMINED);
    let blocked = emptiest.filter_map(|(site, _)| {
        let own = case.filters.blockers_on(site).into_iter().filter(|blocker| blocker.reason() != Reason::SpreadSkew);
        Some((site, own.max_by_key(cause_of)?))
    });
    if let Some((site, blocker)) = blocked.min_by_key(|(_, blocker)| cause_of(blocker)) {
        let domain = site.labels().get(key).cloned().unwrap_or_default();
        findings.push(Finding::EmptyDomainUnusable { key: key.clone(), domain, node: site.name.clone(), blocker });
    }
    let counts = spread.counts(constraint).k_smallest_by_key(DOMAINS_SHOWN, |(domain, count)| (*count, *domain));
    findings.push(Finding::DomainCounts {
        key: key.clone(),
        counts: counts.map(|(domain, count)| (domain.clone(), count)).collect(),
        domains,
    });
}

/// Where the pods that the affinity asks for are, if anywhere.
fn companions(case: &Case<'_>, findings: &mut Vec<Finding>) {
    let (cluster, terms) = (case.cluster, &case.pod.spec.affinity.pod_affinity.required);
    let mut placed_for_each = Vec::new();
    for (position, term) in terms.iter().enumerate().take(NODES_EXAMINED) {
        let scope = TermScope::of_incoming(cluster, case.pod, term);
        let cohorts = cluster.placed.namespaces().flat_map(|namespace| cluster.placed.cohorts_in(namespace));
        let matching = cohorts.filter(|(profile, _)| scope.matches(&profile.labels)).flat_map(|(_, pods)| pods);
        let is_in_scope = |pod: &Placed| scope.covers(&pod.profile.namespace);
        let is_wanted = |other: &&Arc<Pod>| {
            other.metadata.key() != case.pod.metadata.key()
                && scope.covers(&other.metadata.namespace)
                && scope.matches(&other.metadata.labels)
        };
        match matching.min_by_key(|pod| (!is_in_scope(pod), &pod.profile.namespace, &pod.name)) {
            Some(pod) if is_in_scope(pod) => placed_for_each.push(pod),
            Some(pod) => return findings.push(Finding::CompanionOutOfScope { pod: pod.clone(), term: position }),
            None => {
                return findings.push(match cluster.waiting.values().find(is_wanted) {
                    Some(other) => Finding::CompanionWaiting { pod: other.metadata.key() },
                    None => similar_companion(case, position, term)
                        .unwrap_or_else(|| Finding::NoCompanion { selector: term.label_selector.clone(), terms: 1 }),
                });
            }
        }
    }
    let is_met_somewhere = case.survey.rows.iter().any(|row| !row.reasons.has(Reason::PodAffinityUnmet));
    findings.push(match placed_for_each.first() {
        Some(pod) if is_met_somewhere || terms.len() == 1 => Finding::CompanionElsewhere { pod: Arc::clone(pod) },
        _ => Finding::NoCompanion { selector: None, terms: terms.len() },
    });
}

/// Another namespace's pod with nearly that label is more likely a coincidence than what was meant.
fn similar_companion(case: &Case<'_>, position: usize, term: &PodAffinityTerm) -> Option<Finding> {
    let (home, selector) = (&case.pod.metadata.namespace, term.label_selector.as_ref()?);
    if !TermScope::of_incoming(case.cluster, case.pod, term).covers(home) {
        return None;
    }
    let slips = case.cluster.placed.cohorts_in(home).filter_map(|(profile, pods)| {
        let typed = selector.requirements().filter(|wanted| !wanted.matches(&profile.labels)).exactly_one().ok()?;
        Some((label_meant(&typed, &profile.labels)?, typed, pods.iter().min_by_key(|pod| &pod.name)?))
    });
    let (meant, typed, pod) = slips.min_by_key(|(_, _, pod)| &pod.name)?;
    Some(Finding::SimilarCompanion { pod: pod.clone(), term: position, typed, meant })
}

/// A rolling update that lets no old pod leave, and waits for the room which one of them holds.
pub fn rollout(case: &Case<'_>, cause: Cause) -> Option<Finding> {
    let (cluster, owners) = (case.cluster, case.cluster.owners_of(case.pod));
    let [own, top] = owners.as_slice() else { return None };
    let deployment = cluster.workload(top).filter(|_| top.known_kind() == Some(Kind::Deployment))?;
    if !(Cause::NodesFull..Cause::RequestTooLarge).contains(&cause) || deployment.pods_allowed_to_leave() > 0 {
        return None;
    }
    let revision =
        |set: &Owner| cluster.workload(set)?.metadata.annotations.get(annotation::REVISION)?.parse::<u64>().ok();
    let is_old = |profile: &Profile| {
        profile.owner.as_ref().is_some_and(|set| set.name.starts_with(top.key.name.as_str()))
            && matches!(
                cluster.owners(&profile.namespace, &profile.labels, profile.owner.as_ref()).as_slice(),
                [set, above] if above == top && set != own && revision(set) <= revision(own)
            )
    };
    let old =
        cluster.placed.cohorts_in(&top.key.namespace).filter(|(profile, _)| is_old(profile)).flat_map(|(_, pods)| pods);
    let frees_room = |old: &&Arc<Placed>| {
        let site = cluster.sites.named(&old.node);
        site.is_some_and(|site| case.filters.fits(&site.without(|other| other == &***old)))
    };
    let old =
        old.filter(|old| old.leaves.is_none()).k_smallest_by_key(OLD_PODS_TRIED, |old| &old.name).find(frees_room)?;
    Some(Finding::RolloutBlocked {
        deployment: top.key.name.clone(),
        old: old.clone(),
        replicas: deployment.wanted_pods(),
    })
}
