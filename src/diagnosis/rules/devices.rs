//! Why a resource is not offered, and which part of a device claim cannot be met.

use itertools::Itertools;

use crate::{
    api::Cause,
    cluster::{PodInfo, Resource},
    diagnosis::{
        AnalysisContext,
        finding::{Finding, PluginState},
        similar,
    },
    k8s::{Key, Kind, OwnerReference, ResourceSliceSpec, Str, Workload},
    scheduler::{Blocker, DeviceProblem},
};

const NAMES_SHOWN: usize = 4;

pub fn follow(cx: &AnalysisContext<'_>, findings: &mut Vec<Finding>) {
    let (cluster, namespace) = (cx.cluster, &cx.pod.metadata.namespace);
    let similar_to = |name: &Str, candidates: Vec<&Str>| {
        similar::closest(name, candidates)
            .map(|meant| Finding::SimilarDeviceName { name: name.clone(), meant: meant.clone() })
    };
    for blocker in cx.filters.rejections.iter().chain(&cx.blockers) {
        match blocker {
            Blocker::Resource(shortage) if shortage.is_not_offered() => not_offered(cx, &shortage.resource, findings),
            Blocker::Devices { claim, problem } => match problem {
                DeviceProblem::Missing => {
                    findings.extend(similar_to(
                        claim,
                        cluster.resource_claims.within(namespace).map(|each| &each.metadata.name).collect(),
                    ));
                }
                DeviceProblem::NotCreated { template } => {
                    let templates = cluster.resource_claim_templates.within(namespace);
                    findings.extend(similar_to(template, templates.map(|each| &each.metadata.name).collect()));
                }
                DeviceProblem::ClassMissing { class } => {
                    findings.extend(similar_to(
                        class,
                        cluster.device_classes.iter().map(|each| &each.metadata.name).collect(),
                    ));
                }
                DeviceProblem::Short { in_class, suitable, free, wanted, .. } => {
                    if suitable < in_class.min(wanted) {
                        findings.extend(selectors(cx, claim));
                        findings.extend(on_offer(cx));
                    }
                    findings.extend(holders(cx).filter(|_| free < suitable));
                }
                DeviceProblem::SelectorFails { .. } => findings.extend(selectors(cx, claim)),
                _ => {}
            },
            _ => {}
        }
    }
}

fn not_offered(cx: &AnalysisContext<'_>, resource: &Resource, findings: &mut Vec<Finding>) {
    let family = |name: &str| name.split(['/', '-']).next().map(str::to_owned);
    let offered = cx.results.nodes().flat_map(|node| node.allocatable.iter()).filter(|(each, _)| each.is_special());
    let offered = offered.map(|(each, _)| each).unique().map(|each| Str::new(each.name())).sorted();
    let is_alike =
        |name: &Str| family(name) == family(resource.name()) || similar::closest(resource.name(), [name]).is_some();
    let offered: Vec<_> = offered.filter(is_alike).collect();
    if offered.iter().any(|name| resource.is(name)) {
        return;
    }
    if !offered.is_empty() {
        findings.push(Finding::SimilarResources { offered: offered.into_iter().take(NAMES_SHOWN).collect() });
        // Some plugin is at work, so there is no missing one to look for.
        if !resource.is_huge_pages() {
            return;
        }
    }
    let resource = resource.clone();
    findings.push(match resource.is_huge_pages() {
        true => Finding::HugePagesUnreserved { resource },
        false => Finding::DevicePlugin { state: plugin_state(cx, &resource), resource },
    });
}

/// Nothing links a resource to its plugin, so this goes by name: the vendor's or the device's, and "plugin".
fn plugin_state(cx: &AnalysisContext<'_>, resource: &Resource) -> PluginState {
    let cluster = cx.cluster;
    let (domain, device) = resource.name().split_once('/').unwrap_or_default();
    let vendor = domain.rsplit('.').nth(1).unwrap_or(domain);
    let names = |set: &Workload| {
        let images = set.template().into_iter().flat_map(|template| &template.spec.containers).map(|each| &each.image);
        images.chain([&set.metadata.name]).join(" ")
    };
    let plugins = || cluster.workloads_of_kind(Kind::DaemonSet).filter(|set| names(set).contains("plugin"));
    let Some(set) =
        plugins().find(|set| names(set).contains(vendor)).or_else(|| plugins().find(|set| names(set).contains(device)))
    else {
        return PluginState::NotFound;
    };
    let is_its = |namespace: &Str, owner: Option<&OwnerReference>| {
        *namespace == set.metadata.namespace
            && owner.is_some_and(|owner| owner.kind == "DaemonSet" && owner.name == set.metadata.name)
    };
    let pods = cx.results.nodes_where(|row| row.hardest == Cause::ResourceNotOffered).flat_map(|node| &node.pods);
    let is_healthy = |pod: &PodInfo| pod.trouble.is_none();
    let placed =
        pods.filter(|pod| is_its(&pod.shared.namespace, pod.shared.owner.as_ref())).min_by_key(|pod| is_healthy(pod));
    let waiting = cluster.waiting.values().find(|pod| is_its(&pod.metadata.namespace, pod.metadata.controller()));
    match (placed, waiting) {
        (Some(pod), _) if !is_healthy(pod) => PluginState::Failing(pod.clone()),
        (_, Some(pod)) => PluginState::Unscheduled(pod.metadata.key()),
        (Some(pod), None) => PluginState::Running(pod.clone()),
        (None, None) => PluginState::NotOnNodes(set.metadata.key()),
    }
}

fn selectors(cx: &AnalysisContext<'_>, name: &Str) -> Option<Finding> {
    let claim = cx.cluster.resource_claims.get(&Key::new(&cx.pod.metadata.namespace, name))?;
    let asks = claim.spec.devices.requests.iter().flat_map(|request| request.alternatives());
    let expressions: Vec<_> =
        asks.flat_map(|ask| &ask.selectors).map(|each| each.cel.expression.clone()).take(NAMES_SHOWN).collect();
    (!expressions.is_empty()).then(|| Finding::DeviceSelectors { claim: name.clone(), expressions })
}

fn local_slices<'a>(cx: &AnalysisContext<'a>) -> impl Iterator<Item = &'a ResourceSliceSpec> {
    let slices = cx.cluster.resource_slices.iter().map(|slice| &slice.spec);
    slices.filter(|slice| slice.node_name.is_empty() || cx.closest.is_some_and(|node| node.name == slice.node_name))
}

/// The largest of each capacity among the closest node's devices.
fn on_offer(cx: &AnalysisContext<'_>) -> Option<Finding> {
    let all = local_slices(cx).flat_map(|slice| &slice.devices).flat_map(|device| device.capacity.iter());
    let largest = all.map(|(name, capacity)| (name.clone(), capacity.value)).into_grouping_map().max();
    let capacities: Vec<_> = largest.into_iter().sorted().take(NAMES_SHOWN).collect();
    (!capacities.is_empty()).then_some(Finding::DevicesOnOffer { capacities })
}

fn holders(cx: &AnalysisContext<'_>) -> Option<Finding> {
    let pools: Vec<_> = local_slices(cx).map(|slice| (&slice.driver, &slice.pool.name)).collect();
    let holding = cx.cluster.resource_claims.iter().filter(|claim| {
        let mut held = claim.status.allocation.iter().flat_map(|allocation| &allocation.devices.results);
        held.any(|device| pools.contains(&(&device.driver, &device.pool)))
    });
    let claims: Vec<_> = holding.map(|claim| claim.metadata.key()).take(NAMES_SHOWN).collect();
    (!claims.is_empty()).then_some(Finding::DevicesHeld { claims })
}
