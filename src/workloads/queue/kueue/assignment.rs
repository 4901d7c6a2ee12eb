//! Which flavor would supply each pod set, as Kueue assigns them: one flavor for all of a group's resources and pods.

use std::collections::BTreeMap;

use super::ledger::{Item, Ledger, Name, Room, share};
use crate::{
    cluster::{Resource, requests_of},
    k8s::{ClusterQueue, Pod, PodSet, PodSpec, QueuedWorkload, Requirement, ResourceFlavor, ResourceGroup, Str, Taint},
    workloads::Context,
};

pub struct Assignment<'a> {
    pub queue: Name,
    /// One for each pod set and each resource group that it draws on.
    pub demands: Vec<Demand<'a>>,
    /// What is requested, and no group covers.
    pub uncovered: Vec<Resource>,
}

pub struct Demand<'a> {
    pub set: &'a PodSet,
    /// The fewest pods that it would start with.
    pub count: u32,
    pub pod: Pod,
    /// The flavors that its selector and tolerations allow, in order.
    pub offers: Vec<Offer<'a>>,
    pub passed_over: Vec<(&'a ResourceFlavor, Mismatch)>,
}

pub struct Offer<'a> {
    pub flavor: &'a ResourceFlavor,
    pub sums: Vec<Sum>,
}

pub struct Sum {
    pub item: Item,
    pub requested: i64,
    /// With what earlier pod sets take of the flavor now, and what they would take of an idle queue.
    pub needed_now: i64,
    pub needed_ever: i64,
    pub free: Room,
    pub most: Room,
}

pub enum Mismatch {
    Taint(Taint),
    /// What the pod requires, which the flavor's labels contradict.
    Selector(Requirement),
}

impl<'a> Assignment<'a> {
    /// `None` if a template or a flavor was not read.
    pub fn of(
        cx: &Context<'a>,
        workload: &'a QueuedWorkload,
        queue: &'a ClusterQueue,
        ledger: &Ledger,
    ) -> Option<Self> {
        let name = Name::Queue(queue.metadata.name.clone());
        let (mut demands, mut uncovered) = (Vec::new(), Vec::new());
        let mut taken_now = BTreeMap::<Item, i64>::new();
        let mut taken_ever = BTreeMap::<Item, i64>::new();
        for set in &workload.spec.pod_sets {
            let pod = cx.pod_of(set.template.as_deref()?);
            let count =
                set.count.saturating_sub(workload.reclaimable(&set.name)).min(set.min_count.unwrap_or(u32::MAX));
            let requests = requests(workload, set, &pod, count);
            let is_uncovered = |resource: &&Resource| {
                !resource.is_pod_slots() && !queue.spec.resource_groups.iter().any(|group| covers(group, resource))
            };
            uncovered.extend(requests.keys().filter(is_uncovered).cloned());
            for group in queue.spec.resource_groups.iter().filter(|group| requests.keys().any(|it| covers(group, it))) {
                let mut demand = Demand { set, count, pod: pod.clone(), offers: Vec::new(), passed_over: Vec::new() };
                for quotas in &group.flavors {
                    let flavor = cx.cluster.kueue.flavors.named(&quotas.name)?;
                    if let Some(mismatch) = mismatch(&pod.spec, flavor) {
                        demand.passed_over.push((flavor, mismatch));
                        continue;
                    }
                    let mut sums = Vec::new();
                    for (resource, &requested) in requests.iter().filter(|(resource, _)| covers(group, resource)) {
                        let item = (quotas.name.clone(), resource.clone());
                        let needed_now = requested.saturating_add(*taken_now.get(&item).unwrap_or(&0));
                        let needed_ever = requested.saturating_add(*taken_ever.get(&item).unwrap_or(&0));
                        let (free, most) = (ledger.free(&name, &item), ledger.most(&name, &item));
                        sums.push(Sum { item, requested, needed_now, needed_ever, free, most });
                    }
                    demand.offers.push(Offer { flavor, sums });
                }
                if let Some(offer) = demand.now() {
                    taken_now.extend(offer.sums.iter().map(|sum| (sum.item.clone(), sum.needed_now)));
                }
                if let Some(offer) = demand.ever() {
                    taken_ever.extend(offer.sums.iter().map(|sum| (sum.item.clone(), sum.needed_ever)));
                }
                demands.push(demand);
            }
        }
        (!workload.spec.pod_sets.is_empty()).then_some(Self { queue: name, demands, uncovered })
    }

    pub fn fits_now(&self) -> bool {
        self.uncovered.is_empty() && self.demands.iter().all(|demand| demand.now().is_some())
    }

    /// The first demand that has flavors, of which none could ever supply it.
    pub fn too_large(&self) -> Option<&Demand<'a>> {
        self.demands.iter().find(|demand| !self.fits_now() && !demand.offers.is_empty() && demand.ever().is_none())
    }
}

impl<'a> Demand<'a> {
    /// The flavor that supplies it now.
    pub fn now(&self) -> Option<&Offer<'a>> {
        self.offers.iter().find(|offer| offer.sums.iter().all(|sum| sum.needed_now <= sum.free.amount))
    }

    /// The flavor that would supply it if nothing ran.
    pub fn ever(&self) -> Option<&Offer<'a>> {
        self.offers.iter().find(|offer| offer.could_supply())
    }
}

impl Offer<'_> {
    pub fn could_supply(&self) -> bool {
        self.sums.iter().all(|sum| sum.needed_ever <= sum.most.amount)
    }
}

fn covers(group: &ResourceGroup, resource: &Resource) -> bool {
    group.covered_resources.iter().any(|covered| resource.is(covered))
}

/// The totals above zero for `count` pods. Kueue's own are better, as its configuration can drop or convert resources.
fn requests(workload: &QueuedWorkload, set: &PodSet, pod: &Pod, count: u32) -> BTreeMap<Resource, i64> {
    let stated = workload.status.resource_requests.iter().find(|stated| stated.name == set.name);
    let stated_count = set.count.saturating_sub(workload.reclaimable(&set.name));
    let of_pod = requests_of(&pod.spec);
    let mut totals: BTreeMap<_, _> = of_pod
        .iter()
        .filter(|(resource, _)| stated.is_none() || resource.is_pod_slots())
        .map(|(resource, each)| (resource, share(each, count, 1)))
        .collect();
    for (name, total) in stated.iter().flat_map(|stated| stated.resources.iter()) {
        let resource = Resource::named(name);
        totals.insert(resource.clone(), share(resource.amount(*total), count, stated_count));
    }
    totals.retain(|_, total| *total > 0);
    totals
}

/// Only the keys that the flavor has are compared.
fn mismatch(pod: &PodSpec, flavor: &ResourceFlavor) -> Option<Mismatch> {
    let spec = &flavor.spec;
    let is_tolerated =
        |taint: &Taint| pod.tolerates(taint) || spec.tolerations.iter().any(|toleration| toleration.covers(taint));
    if let Some(taint) = spec.node_taints.iter().find(|taint| taint.blocks() && !is_tolerated(taint)) {
        return Some(Mismatch::Taint(taint.clone()));
    }
    let contradicts =
        |wanted: &Requirement| spec.node_labels.contains_key(&wanted.key) && !wanted.matches(&spec.node_labels);
    let selected = |(key, value): (&Str, &Str)| Requirement::equals(key, value);
    let terms = pod.affinity.node_affinity.required.iter().flat_map(|required| &required.node_selector_terms);
    let unmet: Option<Vec<_>> =
        terms.map(|term| term.match_expressions.iter().find(|wanted| contradicts(wanted))).collect();
    let of_affinity = unmet.and_then(|unmet| unmet.first().copied().cloned());
    pod.node_selector.iter().map(selected).find(contradicts).or(of_affinity).map(Mismatch::Selector)
}
