//! A pod's effective request, and the containers that make it.

#[cfg(test)]
mod tests;

use foldhash::HashMap;

use super::{PODS, Resource, Resources, Version};
use crate::k8s::{
    Condition, Container, ContainerStatus, NodeAllocatableClaimStatus, Pod, PodSpec, Quantity, ResourceList, Str,
};

type Amounts<'a> = std::collections::BTreeMap<&'a str, Quantity>;

/// One summand of an effective request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Container(Str),
    Sidecar(Str),
    Init(Str),
    PodLevel,
    Overhead,
}

/// What the scheduler counts for a pod that it is placing.
pub fn requests_of(spec: &PodSpec) -> Resources {
    requests_with_devices(spec, &[])
}

/// The same, with what the pod's devices take of the node's own resources.
pub fn requests_with_devices(spec: &PodSpec, claims: &[NodeAllocatableClaimStatus]) -> Resources {
    finish(spec, containers_total(spec, wanted), claims, amounts(&spec.resources.requests))
}

/// The same sum over the limits.
pub fn limits_of(spec: &PodSpec) -> Resources {
    let mut spec = spec.clone();
    spec.resources.requests = spec.resources.limits.clone();
    spec.all_containers_mut().for_each(|each| each.resources.requests = each.resources.limits.clone());
    requests_of(&spec)
}

/// What the scheduler counts for a pod on a node, where a resize may be under way.
pub fn requests_held(pod: &Pod, version: Version) -> Resources {
    let (spec, status) = (&pod.spec, &pod.status);
    let claims = &status.node_allocatable_resource_claim_statuses;
    if !version.counts_resizes() {
        return requests_with_devices(spec, claims);
    }
    let resize = Resize::of(pod);
    let containers =
        if version.compares_resizes_by_pod_totals() { resize.by_totals(version) } else { resize.by_container() };
    finish(spec, containers, claims, resize.pod_level(version))
}

/// The summands of the request for one resource: those of the phase in which the pod needs the most.
pub fn parts_of(spec: &PodSpec, resource: &Resource) -> Vec<(Part, Quantity)> {
    let name = resource.name();
    let mut parts = match spec.resources.requests.get(name) {
        Some(whole) => vec![(Part::PodLevel, whole.as_stored())],
        None => busiest_phase(spec, |container| requested(&container.resources.requests, name)),
    };
    parts.push((Part::Overhead, requested(&spec.overhead, name)));
    parts.retain(|(_, amount)| *amount > Quantity::default());
    parts
}

fn requested(list: &ResourceList, name: &str) -> Quantity {
    list.get(name).map_or_else(Quantity::default, |quantity| quantity.as_stored())
}

fn amounts(list: &ResourceList) -> Amounts<'_> {
    list.iter().map(|(name, amount)| (name.as_str(), amount.as_stored().max(Quantity::default()))).collect()
}

fn wanted(container: &Container) -> Amounts<'_> {
    amounts(&container.resources.requests)
}

fn combine<'a>(
    into: &mut Amounts<'a>,
    more: impl IntoIterator<Item = (&'a str, Quantity)>,
    by: fn(Quantity, Quantity) -> Quantity,
) {
    for (name, amount) in more {
        into.entry(name).and_modify(|own| *own = by(*own, amount)).or_insert(amount);
    }
}

fn largest<'a>(all: impl IntoIterator<Item = Amounts<'a>>) -> Amounts<'a> {
    let larger = |mut most, next| {
        combine(&mut most, next, Quantity::max);
        most
    };
    all.into_iter().reduce(larger).unwrap_or_default()
}

/// Each init container runs beside the sidecars listed before it; then all sidecars run beside the containers.
fn containers_total<'a>(spec: &'a PodSpec, of: impl Fn(&'a Container) -> Amounts<'a>) -> Amounts<'a> {
    let (mut running, mut peak) = (Amounts::new(), Amounts::new());
    for init in &spec.init_containers {
        if init.is_sidecar() {
            combine(&mut running, of(init), Quantity::plus);
        } else {
            let beside_sidecars =
                |(name, own): (&'a str, Quantity)| (name, own.plus(running.get(name).copied().unwrap_or_default()));
            combine(&mut peak, of(init).into_iter().map(beside_sidecars), Quantity::max);
        }
    }
    spec.containers.iter().for_each(|main| combine(&mut running, of(main), Quantity::plus));
    largest([running, peak])
}

/// A pod-level request replaces what the containers and devices ask. The overhead comes on top.
fn finish<'a>(
    spec: &'a PodSpec,
    mut total: Amounts<'a>,
    claims: &'a [NodeAllocatableClaimStatus],
    pod_level: Amounts<'a>,
) -> Resources {
    let of_devices = claims.iter().flat_map(NodeAllocatableClaimStatus::amounts);
    combine(&mut total, of_devices.map(|(name, amount)| (name.as_str(), amount)), Quantity::plus);
    total.extend(pod_level);
    combine(&mut total, amounts(&spec.overhead), Quantity::plus);
    let mut total = Resources::from_list(&total.into_iter().map(|(name, amount)| (Str::new(name), amount)).collect());
    total.set(&Resource::named(PODS), 1);
    total
}

/// A placed pod has three sizes: what it wants, what the kubelet has allocated, and what it actually runs with.
struct Resize<'a> {
    pod: &'a Pod,
    statuses: HashMap<&'a str, &'a ContainerStatus>,
    is_infeasible: bool,
}

impl<'a> Resize<'a> {
    fn of(pod: &'a Pod) -> Self {
        let status = &pod.status;
        let statuses = status.init_container_statuses.iter().chain(&status.container_statuses);
        let pending = Condition::find(&status.conditions, "PodResizePending");
        Self {
            pod,
            statuses: statuses.map(|seen| (seen.name.as_str(), seen)).collect(),
            is_infeasible: pending.is_some_and(|condition| condition.reason == "Infeasible"),
        }
    }

    fn unless_infeasible(&self, wanted: Amounts<'a>) -> Amounts<'a> {
        if self.is_infeasible { Amounts::new() } else { wanted }
    }

    fn by_container(&self) -> Amounts<'a> {
        let spec = &self.pod.spec;
        containers_total(spec, |container| {
            let is_resizable =
                container.is_sidecar() || !spec.init_containers.as_ptr_range().contains(&std::ptr::from_ref(container));
            let seen = self.statuses.get(container.name.as_str()).filter(|_| is_resizable);
            let Some((seen, actual)) = seen.and_then(|seen| Some((seen, seen.resources.as_ref()?))) else {
                return wanted(container);
            };
            largest([
                self.unless_infeasible(wanted(container)),
                amounts(&seen.allocated_resources),
                amounts(&actual.requests),
            ])
        })
    }

    fn by_totals(&self, version: Version) -> Amounts<'a> {
        let (spec, status) = (&self.pod.spec, &self.pod.status);
        let seen = |container: &Container| self.statuses.get(container.name.as_str()).copied();
        let allocated = |container: &'a Container| match seen(container).map(|seen| &seen.allocated_resources) {
            Some(list) if !list.is_empty() => amounts(list),
            _ => self.unless_infeasible(wanted(container)),
        };
        let actual = |container: &'a Container| match seen(container).and_then(|seen| seen.resources.as_ref()) {
            Some(actual) if !actual.requests.is_empty() => amounts(&actual.requests),
            _ => allocated(container),
        };
        let own = status.resources.as_ref().filter(|actual| {
            version.counts_pod_level_resizes() && !actual.requests.is_empty() && !status.allocated_resources.is_empty()
        });
        let [allocated, actual] = match own {
            Some(actual) => [amounts(&status.allocated_resources), amounts(&actual.requests)],
            None => [containers_total(spec, allocated), containers_total(spec, actual)],
        };
        largest([self.unless_infeasible(containers_total(spec, wanted)), allocated, actual])
    }

    /// Only the resources that the spec names.
    fn pod_level(&self, version: Version) -> Amounts<'a> {
        let (status, mut named) = (&self.pod.status, amounts(&self.pod.spec.resources.requests));
        if let Some(actual) = status.resources.as_ref().filter(|_| version.counts_pod_level_resizes()) {
            for (name, amount) in &mut named {
                let held = requested(&actual.requests, name).max(requested(&status.allocated_resources, name));
                *amount = if self.is_infeasible { held } else { held.max(*amount) };
            }
        }
        named
    }
}

/// The summands of [`containers_total`] for one resource.
fn busiest_phase(spec: &PodSpec, amount: impl Fn(&Container) -> Quantity) -> Vec<(Part, Quantity)> {
    let (mut sidecars, mut running, mut peak) =
        (Vec::new(), Quantity::default(), None::<(Quantity, &Container, usize)>);
    for init in &spec.init_containers {
        let with_it = running.plus(amount(init));
        if init.is_sidecar() {
            sidecars.push((Part::Sidecar(init.name.clone()), amount(init)));
            running = with_it;
        } else if peak.is_none_or(|(most, ..)| with_it > most) {
            peak = Some((with_it, init, sidecars.len()));
        }
    }
    let at_last = spec.containers.iter().map(&amount).fold(running, Quantity::plus);
    match peak.filter(|(most, ..)| *most > at_last) {
        Some((_, init, before)) => [&[(Part::Init(init.name.clone()), amount(init))], &sidecars[..before]].concat(),
        None => spec
            .containers
            .iter()
            .map(|main| (Part::Container(main.name.clone()), amount(main)))
            .chain(sidecars)
            .collect(),
    }
}
