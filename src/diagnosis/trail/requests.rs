//! Where a request comes from, and where the room went.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    api::Cause,
    cluster::{CPU, MEMORY, Part, Resource, Site, parts_of},
    diagnosis::{Case, finding::Finding},
    filters::{Blocker, Reason, Shortage},
    objects::Container,
    quantity::Quantity,
};

const NEIGHBOURS_NAMED: usize = 3;
const MEBIBYTE: i64 = 1 << 20;

pub fn follow(case: &Case<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    let Some(site) = case.closest else { return };
    let shortages: Vec<_> = case.blockers.iter().filter_map(Blocker::shortage).collect();
    for shortage in &shortages {
        let containers = case.pod.spec.all_containers();
        findings.extend(containers.filter_map(|container| oversized_by_slip(container, shortage)));
    }
    for shortage in &shortages {
        if !shortage.is_too_large() {
            findings.extend(neighbours(site, shortage));
        }
        origin(case, shortage, findings);
        let taken = shortage.allocatable - shortage.room;
        // Worth a line where it is what keeps the pod out, or is a real share of the node.
        if taken > 0 && (shortage.is_too_large() || taken > shortage.allocatable / 5) {
            let (resource, allocatable) = (shortage.resource.clone(), shortage.allocatable);
            findings.push(Finding::DaemonSetOverhead { resource, taken, allocatable });
        }
        findings.extend(fragmentation(case, shortage).filter(|_| cause == Cause::NodesFull));
    }
    let elsewhere =
        case.survey.short.iter().filter(|(resource, _)| shortages.iter().all(|each| each.resource != *resource));
    findings
        .extend(elsewhere.map(|(resource, nodes)| Finding::AlsoShort { resource: resource.clone(), nodes: *nodes }));
    if let Some(crowded) = case.filters.with_nominees(site) {
        let pods = crowded.pods.into_iter().filter(|pod| pod.is_nominee).collect();
        findings.push(Finding::RoomPromised { node: site.name.clone(), pods });
    }
}

/// `400m` of memory is less than a byte. It never keeps a pod Pending, but it is never what was meant.
pub fn side_warnings(case: &Case<'_>, findings: &mut Vec<Finding>) {
    for container in case.pod.spec.all_containers() {
        let Some(written) = container.resources.requests.get(MEMORY).copied() else { continue };
        if written > Quantity::default() && written.units() < 64 && !written.is_whole() {
            let meant = Quantity::from_units(written.millis() * MEBIBYTE);
            findings.push(Finding::UnitSlip {
                container: container.name.clone(),
                resource: Resource::named(MEMORY),
                written,
                meant,
            });
        }
    }
}

/// `250M` or a bare `500` for millicores, and `512Gi` for `512Mi`.
fn oversized_by_slip(container: &Container, shortage: &Shortage) -> Option<Finding> {
    let resource = &shortage.resource;
    let written = *container.resources.requests.get(resource.name())?;
    let units = written.units();
    if !written.is_whole() || resource.amount(written) / 4 < shortage.allocatable {
        return None;
    }
    let meant = match resource.name() {
        CPU if units % 1_000_000 == 0 => Quantity::from_millis(units / 1_000_000),
        CPU if units % MEBIBYTE == 0 => Quantity::from_millis(units / MEBIBYTE),
        CPU if (100..100_000).contains(&units) => Quantity::from_millis(units),
        MEMORY if units % (1 << 30) == 0 && units >= 256 << 30 => Quantity::from_units(units >> 10),
        _ => return None,
    };
    Some(Finding::UnitSlip { container: container.name.clone(), resource: resource.clone(), written, meant })
}

fn neighbours(site: &Site, shortage: &Shortage) -> Option<Finding> {
    let resource = &shortage.resource;
    let takers =
        site.pods.iter().map(|pod| (pod, pod.profile.requests.get(resource))).filter(|(_, amount)| *amount > 0);
    let largest = takers.sorted_by_key(|(_, amount)| Reverse(*amount)).take(NEIGHBOURS_NAMED);
    let pods: Vec<_> = largest.map(|(pod, amount)| (pod.clone(), amount)).collect();
    (!pods.is_empty() && !resource.is_pod_slots()).then(|| Finding::LargestNeighbours {
        node: site.name.clone(),
        resource: resource.clone(),
        allocatable: shortage.allocatable,
        pods,
    })
}

fn fragmentation(case: &Case<'_>, shortage: &Shortage) -> Option<Finding> {
    let open = case
        .survey
        .unranked_sites_where(|row| row.is_eligible() && row.reasons.are_only(&[Reason::InsufficientResource]));
    let (mut total, mut largest, mut nodes) = (0_i64, 0, 0);
    for free in open.map(|site| site.free(&shortage.resource)).filter(|free| *free > 0) {
        (total, largest, nodes) = (total.saturating_add(free), largest.max(free), nodes + 1);
    }
    (total >= shortage.requested && largest < shortage.requested).then(|| Finding::Fragmented {
        resource: shortage.resource.clone(),
        total,
        largest,
        nodes,
    })
}

/// Which containers make the number, and who put it there if the user did not.
fn origin(case: &Case<'_>, shortage: &Shortage, findings: &mut Vec<Finding>) {
    let (spec, resource) = (&case.pod.spec, &shortage.resource);
    let parts = parts_of(spec, resource);
    let is_obvious = matches!(parts.as_slice(), [] | [(Part::Container(_), _)]) && spec.all_containers().count() == 1;
    if !is_obvious && !parts.is_empty() {
        let (resource, runtime_class) = (resource.clone(), spec.runtime_class_name.clone());
        findings.push(Finding::RequestParts { resource, total: shortage.requested, parts, runtime_class });
    }

    let owner = case.cluster.owners_of(case.pod).into_iter().next();
    let template = owner.as_ref().and_then(|owner| case.cluster.workload(owner)?.template());
    let default = case.cluster.limit_ranges.within(&case.pod.metadata.namespace).find_map(|range| {
        Some((
            &range.metadata.name,
            *range.for_containers().find_map(|limits| limits.default_request.get(resource.name()))?,
        ))
    });
    let mut defaulted = Vec::new();
    for container in spec.all_containers() {
        let Some(amount) = container.resources.requests.get(resource.name()).copied() else { continue };
        let written = template.map(|template| template.spec.all_containers().find(|each| each.name == container.name));
        let asked = written.flatten().and_then(|written| written.resources.requests.get(resource.name())).copied();
        let limit = written.flatten().and_then(|written| written.resources.limits.get(resource.name())).copied();
        let (container, resource) = (container.name.clone(), resource.clone());
        match (written, &owner) {
            _ if asked == Some(amount) => {}
            (Some(None), _) => findings.push(Finding::InjectedContainer { container, resource, amount }),
            _ if asked.is_none() && limit == Some(amount) => {
                findings.extend((!resource.is_special()).then_some(Finding::RequestFromLimit {
                    container,
                    resource,
                    amount,
                }));
            }
            _ if asked.is_none() && default.is_some_and(|(_, default)| default == amount) => defaulted.push(container),
            (Some(_), Some(owner)) => {
                let owner = owner.clone();
                findings.push(Finding::DiffersFromTemplate {
                    container,
                    resource,
                    actual: amount,
                    template: asked,
                    owner,
                });
            }
            _ => {}
        }
    }
    if let Some((range, amount)) = default.filter(|_| !defaulted.is_empty()) {
        findings.push(Finding::LimitRangeDefault {
            range: range.clone(),
            resource: resource.clone(),
            containers: defaulted,
            amount,
        });
    }
}
