//! The parts of findings that take some assembling.

use itertools::Itertools;

use super::{
    Formatter,
    amounts::{against, amount, amount_of, noun},
    text::{all, listed},
};
use crate::{
    cluster::{Part, Refusal, Resource},
    diagnosis::finding::{PluginState, Sum},
    k8s::{Requirement, Str, TaintPurpose},
    scheduler::{Blocker, Mismatch, Shortage},
};

impl Formatter<'_> {
    /// ` (name)` where the audience may know the node.
    pub(super) fn aside(&self, node: &str) -> String {
        if self.may_name(node) { format!(" ({node})") } else { String::new() }
    }

    pub(super) fn blocked(&self, blocker: &Blocker, node: &str, count: usize, eligible: usize) -> String {
        let which = match eligible {
            1 => format!("the only eligible node{}", self.aside(node)),
            _ if count == eligible => format!("{} eligible nodes", all(eligible)),
            _ if count == 1 => format!("the closest of {eligible} eligible nodes{}", self.aside(node)),
            _ => format!("the {count} closest of {eligible} eligible nodes"),
        };
        let is = if count == 1 { "is" } else { "are" };
        let example = if count > 1 && self.may_name(node) { format!(" (such as {node})") } else { String::new() };
        match blocker {
            Blocker::Cordoned | Blocker::Taint(_, TaintPurpose::Cordon) => format!("{which}{example} {is} cordoned."),
            Blocker::Taint(taint, purpose) => {
                let state = match purpose {
                    TaintPurpose::Startup => "not fully started",
                    TaintPurpose::Removal => "being removed",
                    _ => "unhealthy",
                };
                format!("{which}{example} {is} {state}, with {}.", self.taint(taint))
            }
            _ => format!("On {which}{example}: {}.", self.blocker(blocker)),
        }
    }

    pub(super) fn volume_places(&self, places: &[(Str, Vec<Requirement>)]) -> String {
        listed(places.iter().map(|(claim, place)| format!("claim {claim} is tied to {}", self.volume_place(place))))
    }

    pub(super) fn volume_place(&self, place: &[Requirement]) -> String {
        let each = place.iter().map(|wanted| match wanted.values.as_slice() {
            [only] => self.domain(&wanted.key, only),
            _ => self.requirement(wanted),
        });
        each.format(", ").to_string()
    }

    pub(super) fn device_plugin(&self, resource: &Resource, state: &PluginState) -> String {
        match state {
            PluginState::NotFound => format!("No DaemonSet looks like a device plugin for {}.", resource.name()),
            PluginState::NotOnNodes(set) => format!(
                "Its device plugin, {}, has no pod on these nodes: check its selector and tolerations.",
                self.object("DaemonSet", set)
            ),
            PluginState::Unscheduled(pod) => {
                format!("Its device plugin, {}, is itself unscheduled.", self.object("pod", pod))
            }
            PluginState::Failing(pod) => {
                let waiting = pod.trouble.as_ref().and_then(|trouble| trouble.waiting.as_ref());
                let why = waiting.map(|(_, why)| format!(" ({}{})", why.reason, self.quote(&why.message)));
                format!("Its device plugin, {}, is not running{}.", self.other_pod(pod), why.unwrap_or_default())
            }
            PluginState::Running(pod) => format!(
                "Its device plugin, {}, runs but offers nothing: the node lacks the hardware or the driver.",
                self.other_pod(pod)
            ),
        }
    }
}

pub(super) fn needs(shortages: &[Shortage], available: fn(&Shortage) -> i64) -> String {
    listed(shortages.iter().map(|each| match each.resource.is_pod_slots() {
        true => "a pod slot".to_owned(),
        false => format!("{} {}", against(&each.resource, each.requested, available(each)), noun(&each.resource)),
    }))
}

pub(super) fn offers(shortages: &[Shortage], available: fn(&Shortage) -> i64) -> String {
    listed(shortages.iter().map(|each| match available(each) {
        ..=0 if shortages.len() == 1 => "none".to_owned(),
        ..=0 => format!("no {}", noun(&each.resource)),
        some => against(&each.resource, some, each.requested),
    }))
}

pub(super) fn sum(Sum { resource, requested, used, allocatable }: &Sum) -> String {
    let [requested, used] = [requested, used].map(|each| amount(resource, *each));
    format!("{used} in use + {requested} is within {}", amount_of(resource, *allocatable))
}

pub(super) fn part_name(part: &Part, runtime_class: &str) -> String {
    match part {
        Part::Container(name) => format!("container {name}"),
        Part::Sidecar(name) => format!("sidecar {name}"),
        Part::Init(name) => format!("init container {name}"),
        Part::PodLevel => "the pod as a whole (spec.resources)".to_owned(),
        Part::Overhead => format!("the overhead of RuntimeClass {runtime_class}"),
    }
}

pub(super) fn gate_owner(gates: &[Str]) -> &'static str {
    match gates.first().and_then(|gate| gate.split_once('/')) {
        Some(("kueue.x-k8s.io", _)) => "Kueue",
        Some(("scheduling.volcano.sh", _)) => "Volcano",
        _ => "the controller that set it",
    }
}

pub(super) fn refusal(refusal: &Refusal) -> String {
    match refusal {
        Refusal::NoSuch { kind, name } => format!("there is no {} {name}", kind.api().name),
        Refusal::RequestAboveLimit { container, resource } => {
            format!("container {container} requests more {resource} than its limit")
        }
        Refusal::OutsideLimitRange { range, resource } => {
            format!("its {resource} is outside the bounds of LimitRange {range}")
        }
        Refusal::QuotaExceeded(excess) => format!(
            "ResourceQuota {} allows {} of {}, {} is in use, and it needs {} more",
            excess.quota, excess.hard, excess.entry, excess.used, excess.requested
        ),
        Refusal::QuotaNeedsValue { quota, entry } => {
            format!("ResourceQuota {quota} needs every container to set {entry}")
        }
        Refusal::SelectorConflict { runtime_class, key } => {
            format!("its selector on {key} contradicts RuntimeClass {runtime_class}")
        }
    }
}

pub(super) fn unsuited(mismatch: &Mismatch) -> String {
    match mismatch {
        Mismatch::TooSmall => "is too small".to_owned(),
        Mismatch::Taken => "belongs to another claim".to_owned(),
        Mismatch::Released => "is Released: it keeps its old claim's data and claimRef".to_owned(),
        Mismatch::Terminating => "is being deleted".to_owned(),
        Mismatch::NotAvailable { phase } => format!("is {phase}"),
        Mismatch::VolumeMode { is_block: true } => "has volumeMode Block, not Filesystem".to_owned(),
        Mismatch::VolumeMode { is_block: false } => "has volumeMode Filesystem, not Block".to_owned(),
        Mismatch::AttributesClass => "has another volumeAttributesClassName".to_owned(),
        Mismatch::Selector => "does not match the claim's selector".to_owned(),
        Mismatch::LacksAccessMode(mode) => format!("lacks the access mode {mode}"),
    }
}
