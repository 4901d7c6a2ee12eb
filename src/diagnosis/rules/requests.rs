//! Where a request comes from, and where the room went.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::{
    api::Cause,
    cluster::{CPU, MEMORY, NodeInfo, Part, Resource, parts_of},
    diagnosis::{AnalysisContext, finding::Finding},
    k8s::Container,
    k8s::Quantity,
    scheduler::{Blocker, Reason, Shortage},
};

const NEIGHBOURS_NAMED: usize = 3;
const MEBIBYTE: i64 = 1 << 20;

pub fn follow(cx: &AnalysisContext<'_>, cause: Cause, findings: &mut Vec<Finding>) {
    let Some(node) = cx.closest else { return };
    let shortages: Vec<_> = cx.blockers.iter().filter_map(Blocker::shortage).collect();
    for shortage in &shortages {
        let containers = cx.pod.spec.all_containers();
        findings.extend(containers.filter_map(|container| oversized_by_typo(container, shortage)));
    }
    for shortage in &shortages {
        if !shortage.is_too_large() {
            findings.extend(neighbours(node, shortage));
        }
        origin(cx, shortage, findings);
        let taken = shortage.allocatable - shortage.room;
        // Worth a line where it is what keeps the pod out, or is a real share of the node.
        if taken > 0 && (shortage.is_too_large() || taken > shortage.allocatable / 5) {
            let (resource, allocatable) = (shortage.resource.clone(), shortage.allocatable);
            findings.push(Finding::DaemonSetOverhead { resource, taken, allocatable });
        }
        findings.extend(fragmentation(cx, shortage).filter(|_| cause == Cause::NodesFull));
    }
    let elsewhere =
        cx.results.short.iter().filter(|(resource, _)| shortages.iter().all(|each| each.resource != *resource));
    findings
        .extend(elsewhere.map(|(resource, nodes)| Finding::AlsoShort { resource: resource.clone(), nodes: *nodes }));
    if let Some(crowded) = cx.filters.with_nominees(node) {
        let pods = crowded.pods.into_iter().filter(|pod| pod.is_nominee).collect();
        findings.push(Finding::RoomPromised { node: node.name.clone(), pods });
    }
}

/// `400m` of memory is less than a byte. It never keeps a pod Pending, but it is never what was meant.
pub fn side_warnings(cx: &AnalysisContext<'_>, findings: &mut Vec<Finding>) {
    for container in cx.pod.spec.all_containers() {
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
fn oversized_by_typo(container: &Container, shortage: &Shortage) -> Option<Finding> {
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

fn neighbours(node: &NodeInfo, shortage: &Shortage) -> Option<Finding> {
    let resource = &shortage.resource;
    let takers = node.pods.iter().map(|pod| (pod, pod.shared.requests.get(resource))).filter(|(_, amount)| *amount > 0);
    let largest = takers.sorted_by_key(|(_, amount)| Reverse(*amount)).take(NEIGHBOURS_NAMED);
    let pods: Vec<_> = largest.map(|(pod, amount)| (pod.clone(), amount)).collect();
    (!pods.is_empty() && !resource.is_pod_slots()).then(|| Finding::LargestNeighbours {
        node: node.name.clone(),
        resource: resource.clone(),
        allocatable: shortage.allocatable,
        pods,
    })
}

fn fragmentation(cx: &AnalysisContext<'_>, shortage: &Shortage) -> Option<Finding> {
    let open = cx
        .results
        .unranked_nodes_where(|row| row.is_eligible() && row.reasons.are_only(&[Reason::InsufficientResource]));
    let (mut total, mut largest, mut nodes) = (0_i64, 0, 0);
    for free in open.map(|node| node.free(&shortage.resource)).filter(|free| *free > 0) {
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
fn origin(cx: &AnalysisContext<'_>, shortage: &Shortage, findings: &mut Vec<Finding>) {
    let (spec, resource) = (&cx.pod.spec, &shortage.resource);
    let parts = parts_of(spec, resource);
    let is_obvious = matches!(parts.as_slice(), [] | [(Part::Container(_), _)]) && spec.all_containers().count() == 1;
    if !is_obvious && !parts.is_empty() {
        let (resource, runtime_class) = (resource.clone(), spec.runtime_class_name.clone());
        findings.push(Finding::RequestParts { resource, total: shortage.requested, parts, runtime_class });
    }

    let owner = cx.cluster.owners_of(cx.pod).into_iter().next();
    let template = owner.as_ref().and_then(|owner| cx.cluster.workload(owner)?.template());
    let default = cx.cluster.limit_ranges.within(&cx.pod.metadata.namespace).find_map(|range| {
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
