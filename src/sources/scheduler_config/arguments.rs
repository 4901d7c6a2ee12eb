//! A profile's `pluginConfig`: the arguments that change what a filter passes, or how resources are scored.

use itertools::Itertools;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Fields, decode};
use crate::{
    cluster::{Plugin, Profile, Resource},
    k8s::{NodeSelector, Rules, SpreadConstraint, Str},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping of `name` and `args`")]
pub struct PluginConfig {
    name: Str,
    #[serde(default)]
    args: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct NodeAffinityArgs {
    added_affinity: Rules<Option<NodeSelector>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct NodeResourcesFitArgs {
    ignored_resources: Vec<Str>,
    ignored_resource_groups: Vec<Str>,
    scoring_strategy: ScoringArgs,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScoringArgs {
    r#type: ScoringType,
    resources: Vec<WeightedResource>,
    requested_to_capacity_ratio: Shape,
}

#[derive(Default, Deserialize)]
enum ScoringType {
    #[default]
    LeastAllocated,
    MostAllocated,
    RequestedToCapacityRatio,
}

#[derive(Deserialize)]
struct WeightedResource {
    name: Str,
    weight: Option<f64>,
}

#[derive(Default, Deserialize)]
struct Shape {
    shape: Vec<ShapePoint>,
}

/// Its score is from 0 to 10.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ShapePoint {
    utilization: f64,
    score: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct PodTopologySpreadArgs {
    defaulting_type: DefaultingType,
    default_constraints: Vec<SpreadConstraint>,
}

#[derive(Default, PartialEq, Deserialize)]
enum DefaultingType {
    #[default]
    System,
    List,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct DynamicResourcesArgs {
    binding_timeout: Option<jiff::SignedDuration>,
}

pub fn apply(configs: Vec<PluginConfig>, profile: &mut Profile) -> Result<(), String> {
    if let Some(twice) = configs.iter().map(|config| &config.name).duplicates().next() {
        return Err(format!("pluginConfig has {twice:?} twice"));
    }
    for PluginConfig { name, args } in configs {
        let applied = match name.parse() {
            Ok(Plugin::NodeAffinity) => read(args, &[]).and_then(|args| node_affinity(args, profile)),
            Ok(Plugin::NodeResourcesFit) => read(args, &[]).and_then(|args| resources(args, profile)),
            Ok(Plugin::PodTopologySpread) => read(args, &[]).and_then(|args| spread(args, profile)),
            Ok(Plugin::DynamicResources) => read(args, &["filterTimeout"]).map(|args: DynamicResourcesArgs| {
                profile.binding_timeout = args.binding_timeout.unwrap_or(profile.binding_timeout);
            }),
            _ => Ok(()),
        };
        applied.map_err(|fault| format!("the args of {name}: {fault}"))?;
    }
    Ok(())
}

/// Refuses an unknown field. The lean types inside would pass over one, so they are checked by writing them back.
fn read<T: DeserializeOwned>(mut args: Fields, unread: &[&str]) -> Result<T, String> {
    args.retain(|name, _| !matches!(name.as_str(), "apiVersion" | "kind") && !unread.contains(&name.as_str()));
    if let Some(added) = args.get("addedAffinity") {
        refuse_unknown_fields::<Rules<Option<NodeSelector>>>("addedAffinity", added)?;
    }
    if let Some(constraints) = args.get("defaultConstraints") {
        refuse_unknown_fields::<Vec<SpreadConstraint>>("defaultConstraints", constraints)?;
    }
    decode(Value::Object(args))
}

fn refuse_unknown_fields<T: DeserializeOwned + serde::Serialize>(name: &str, written: &Value) -> Result<(), String> {
    let kept: T = decode(written.clone()).map_err(|fault| format!("{name}: {fault}"))?;
    let lost = json_patch::diff(&serde_json::to_value(kept).unwrap_or_default(), written);
    // Empty values are not written back either.
    let says_something = |value: &Value| !matches!(value.to_string().as_str(), "null" | "0" | "\"\"" | "[]" | "{}");
    let unknown =
        lost.iter().find(|change| matches!(change, json_patch::PatchOperation::Add(add) if says_something(&add.value)));
    unknown.map_or(Ok(()), |change| Err(format!("unknown field {name}{}", change.path())))
}

fn node_affinity(args: NodeAffinityArgs, profile: &mut Profile) -> Result<(), String> {
    let added = args.added_affinity.required;
    let terms = added.iter().flat_map(|selector| &selector.node_selector_terms);
    if let Some(malformed) = terms.flat_map(|term| &term.match_expressions).find(|each| !each.is_well_formed()) {
        return Err(format!("the values of {:?} do not suit the operator {:?}", malformed.key, malformed.operator));
    }
    profile.added_affinity = added;
    Ok(())
}

fn resources(args: NodeResourcesFitArgs, profile: &mut Profile) -> Result<(), String> {
    if let Some(group) = args.ignored_resource_groups.iter().find(|group| group.contains('/')) {
        return Err(format!("{group:?} is no resource group: give the part before the /, or use ignoredResources"));
    }
    (profile.ignored_resources, profile.ignored_resource_groups) =
        (args.ignored_resources, args.ignored_resource_groups);
    let ScoringArgs { r#type, resources, requested_to_capacity_ratio: Shape { shape } } = args.scoring_strategy;
    if !resources.is_empty() {
        let weighted = |each: WeightedResource| (Resource::named(&each.name), each.weight.unwrap_or(1.0).max(1.0));
        profile.scoring.resources = resources.into_iter().map(weighted).collect();
    }
    match r#type {
        ScoringType::LeastAllocated => {}
        ScoringType::MostAllocated => profile.scoring.shape = vec![(0.0, 0.0), (100.0, 100.0)],
        ScoringType::RequestedToCapacityRatio => {
            profile.scoring.shape = shape.iter().map(|point| (point.utilization, 10.0 * point.score)).collect();
        }
    }
    Ok(())
}

fn spread(args: PodTopologySpreadArgs, profile: &mut Profile) -> Result<(), String> {
    if args.defaulting_type == DefaultingType::System && !args.default_constraints.is_empty() {
        return Err("defaultConstraints need `defaultingType: List`".to_owned());
    }
    for (index, rule) in args.default_constraints.iter().enumerate() {
        let fault = match rule.when_unsatisfiable.as_str() {
            _ if rule.max_skew < 1 => "needs a maxSkew of 1 or more",
            _ if rule.topology_key.is_empty() => "needs a topologyKey",
            _ if rule.label_selector.is_some() => "may have no labelSelector: the scheduler works one out for each pod",
            "DoNotSchedule" | "ScheduleAnyway" => continue,
            _ => "needs a whenUnsatisfiable of DoNotSchedule or ScheduleAnyway",
        };
        return Err(format!("defaultConstraints[{index}] {fault}"));
    }
    profile.default_constraints = args.default_constraints.into_iter().filter(SpreadConstraint::is_required).collect();
    Ok(())
}
