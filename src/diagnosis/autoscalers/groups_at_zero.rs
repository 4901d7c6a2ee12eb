//! Why cluster-autoscaler refuses a group that has no node. It judges such a group by a template that podfit cannot
//! read, so the evidence is what is left of its refusal once the other groups are accounted for.

use itertools::Itertools;

use super::{
    evidence::{Misfit, Obstacle},
    group_names::pool_name,
    refusal::Refusal,
};
use crate::{
    api::Cause,
    cluster::{CPU, MEMORY, Resource, platforms},
    diagnosis::{context::AnalysisContext, scheduler_message::Reported, volume_places::volume_places},
    k8s::{Requirement, Str, ZONE_LABEL},
    scheduler::{NodeAffinity, Reason},
};

/// What the pod asks of a node, by which to read a refusal.
#[derive(Debug, Default)]
pub struct Demands {
    /// The requirements of its selector, those that no node meets first.
    labels: Vec<Requirement>,
    zones: Vec<Requirement>,
    /// Of its selector and tolerations. A pool is often named after one of them.
    words: Vec<Str>,
    devices: Vec<Resource>,
}

impl Demands {
    pub fn of(cx: &AnalysisContext<'_>) -> Self {
        let selector = cx.filters.node_affinity.alternatives().into_iter().next().unwrap_or_default();
        let is_met = |wanted: &Requirement| cx.closest.is_some_and(|node| NodeAffinity::meets(node, wanted));
        let labels = selector.iter().map(|wanted| Requirement::clone(wanted)).sorted_by_key(is_met).collect_vec();
        let tolerated = cx.pod.spec.tolerations.iter().flat_map(|each| [&each.key, &each.value]);
        let selected = labels.iter().flat_map(|wanted| wanted.values.iter().chain([&wanted.key]));
        Self {
            words: selected.chain(tolerated).filter(|word| word.len() > 2).cloned().collect(),
            labels,
            zones: volume_places(cx).into_iter().flat_map(|(_, place)| place).filter(is_zone).collect(),
            devices: cx.requested_resources().filter(Resource::is_special).collect(),
        }
    }

    /// The misfit of the group at zero that came closest, if it says more than `known`, the cause on the closest of the
    /// other groups. `at_zero` names the groups, and is empty where only the event was read.
    pub fn misfit(&self, rest: &Refusal, at_zero: &[&Str], known: Option<Cause>) -> Option<Misfit> {
        let obstacles = rest.misfits.iter().filter_map(|(reason, _)| self.obstacle(reason));
        // The group that passed most filters is the one that the pod was meant for.
        let (cause, obstacle) = obstacles.min_by_key(|(_, obstacle)| match obstacle {
            Obstacle::TemplateLacks(resource) => usize::from(is_machine_size(resource)),
            Obstacle::TemplateZone(_) => 2,
            Obstacle::TemplateLabel(_) => 3,
            _ => 4,
        })?;
        let hinted = at_zero.iter().filter(|group| self.hints_at(pool_name(group))).exactly_one().ok();
        let group = hinted.or(at_zero.iter().exactly_one().ok());
        let says_more = match (&obstacle, known) {
            (_, None) => true,
            // Another group's nodes show the same, with their numbers.
            (Obstacle::TemplateLacks(resource), Some(known)) if is_machine_size(resource) => cause < known,
            (Obstacle::UnnamedTaint, _) if group.is_some() => true,
            (_, Some(known)) => cause <= known || hinted.is_some(),
        };
        says_more.then(|| Misfit::new(group.copied().unwrap_or(&Str::default()), obstacle))
    }

    fn obstacle(&self, reason: &Reported) -> Option<(Cause, Obstacle)> {
        Some(match reason {
            Reported::Insufficient(resource) if resource.is_special() => {
                (Cause::ResourceNotOffered, Obstacle::TemplateLacks(resource.clone()))
            }
            Reported::Insufficient(resource) => (Cause::RequestTooLarge, Obstacle::TemplateLacks(resource.clone())),
            Reported::Reason(Reason::VolumeNodeConflict | Reason::VolumeZoneConflict) => {
                (Cause::VolumeTopologyConflict, Obstacle::TemplateZone(self.zones.first()?.clone()))
            }
            Reported::Reason(Reason::SelectorMismatch) => {
                (Cause::NoMatchingNode, Obstacle::TemplateLabel(self.labels.first()?.clone()))
            }
            Reported::Reason(Reason::UntoleratedTaint) => (Cause::UntoleratedTaint, Obstacle::UnnamedTaint),
            _ => return None,
        })
    }

    fn hints_at(&self, pool: &str) -> bool {
        self.words.iter().any(|word| pool.contains(word.as_str()))
            || self.devices.iter().any(|device| platforms::suggests_device(pool, device.name()))
    }
}

/// The cloud tells the autoscaler these for every machine type. All else must be declared in the template.
pub fn is_machine_size(resource: &Resource) -> bool {
    resource.is(CPU) || resource.is(MEMORY)
}

fn is_zone(wanted: &Requirement) -> bool {
    platforms::standard_label(&wanted.key) == ZONE_LABEL
}
