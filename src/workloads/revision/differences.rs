//! What differs between two pod specs, among the fields that podfit holds.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    k8s::{Container, PodSpec, ResourceList, Str},
    text::{Formatter, Text, own, text},
};

/// These are told container by container, follow from another field, or differ among the pods of one template.
const NOT_COMPARED: [&str; 6] = ["containers", "initContainers", "volumes", "priority", "overhead", "podfitViolations"];

/// Each reads like `image web:2 (was web:1)`.
pub fn of_containers(f: &Formatter<'_>, old: &PodSpec, new: &PodSpec) -> Vec<Text> {
    let mut all = Vec::new();
    for container in new.all_containers() {
        match old.all_containers().find(|before| before.name == container.name) {
            Some(before) => all.extend(of_container(f, before, container)),
            None => all.push(text!(f, "container {}", own(&container.name))),
        }
    }
    let is_gone = |before: &&Container| new.all_containers().all(|container| container.name != before.name);
    all.extend(old.all_containers().filter(is_gone).map(|gone| text!(f, "no container {}", own(&gone.name))));
    all
}

pub fn differences(f: &Formatter<'_>, old: &PodSpec, new: &PodSpec) -> Vec<Text> {
    let mut all = of_containers(f, old, new);
    let added = new.volumes.iter().filter(|volume| old.volumes.iter().all(|before| before.name != volume.name));
    all.extend(added.map(|volume| text!(f, "volume {}", own(&volume.name))));

    let [old, new] = [old, new].map(|spec| serde_json::to_value(spec).unwrap_or_default());
    let fields: BTreeSet<&String> =
        [&old, &new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
    for field in fields.into_iter().filter(|field| !NOT_COMPARED.contains(&field.as_str())) {
        match (&old[field], &new[field]) {
            (before, now) if before == now => {}
            (before, Value::String(now)) => all.push(changed(f, own(field), before.as_str().map(own), Some(own(now)))),
            (_, Value::Null) => all.push(text!(f, "no {}", own(field))),
            _ => all.push(text!(f, "a change in {}", own(field))),
        }
    }
    all
}

fn of_container(f: &Formatter<'_>, old: &Container, new: &Container) -> Vec<Text> {
    let image =
        (old.image != new.image).then(|| changed(f, "image".into(), Some(own(&old.image)), Some(own(&new.image))));
    let requests = of_amounts(f, "request", &old.resources.requests, &new.resources.requests);
    let limits = of_amounts(f, "limit", &old.resources.limits, &new.resources.limits);
    let ports = (old.ports != new.ports).then(|| "a change in ports".into());
    image.into_iter().chain(requests).chain(limits).chain(ports).collect()
}

fn of_amounts(f: &Formatter<'_>, noun: &'static str, old: &ResourceList, new: &ResourceList) -> Vec<Text> {
    let names: BTreeSet<&Str> = old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
    let amount = |list: &ResourceList, name: &Str| list.get(name).map(|amount| Text::from(*amount));
    names
        .into_iter()
        .map(|name| changed(f, text!(f, "{} {}", own(name), noun), amount(old, name), amount(new, name)))
        .collect()
}

fn changed(f: &Formatter<'_>, field: Text, before: Option<Text>, now: Option<Text>) -> Text {
    let before = before.map(|before| text!(f, " (was {})", before));
    match now {
        Some(now) => text!(f, "{} {}{}", field, now, before),
        None => text!(f, "no {}{}", field, before),
    }
}
