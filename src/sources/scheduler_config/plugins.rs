//! A profile's `plugins`: which of them run at each extension point, and in which order.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Deserialize;
use strum::VariantArray;

use crate::{
    cluster::{Plugin, Profile},
    k8s::Str,
};

const PREEMPTION: &str = "DefaultPreemption";
/// The scheduler's own plugins that are no filter which podfit must follow.
const OTHER_PLUGINS: [&str; 12] = [
    PREEMPTION,
    "AzureDiskLimits",
    "CinderLimits",
    "DefaultBinder",
    "EBSLimits",
    "GCEPDLimits",
    "GangScheduling",
    "ImageLocality",
    "NodeName",
    "NodeResourcesBalancedAllocation",
    "PrioritySort",
    "SchedulingGates",
];
/// These filters need nothing from their PreFilter.
const SELF_SUFFICIENT: [Plugin; 5] = [
    Plugin::NodeUnschedulable,
    Plugin::TaintToleration,
    Plugin::NodeAffinity,
    Plugin::NodeVolumeLimits,
    Plugin::VolumeZone,
];

#[derive(Clone, Copy, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "camelCase")]
enum Point {
    #[strum(serialize = "multiPoint")]
    Multi,
    PreEnqueue,
    QueueSort,
    PreFilter,
    Filter,
    PostFilter,
    PreScore,
    Score,
    Reserve,
    Permit,
    PreBind,
    Bind,
    PostBind,
    PlacementGenerate,
    PlacementScore,
    PodGroupPostFilter,
}

#[derive(Default, Deserialize)]
pub struct Plugins(BTreeMap<String, PluginSet>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a mapping of `enabled` and `disabled`")]
struct PluginSet {
    enabled: Vec<Entry>,
    disabled: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping such as `name: NodePorts`")]
struct Entry {
    name: Str,
    weight: Option<i32>,
}

fn filter_names() -> impl Iterator<Item = &'static str> {
    Plugin::VARIANTS.iter().map(Into::into)
}

impl Plugins {
    pub fn resolve(&self) -> Result<Profile, String> {
        if let Some(unknown) = self.0.keys().find(|name| name.parse::<Point>().is_err()) {
            return Err(format!("plugins has {unknown:?}, which is no extension point such as multiPoint or filter"));
        }
        let plugins = |point| -> Vec<Plugin> { self.at(point).iter().filter_map(|name| name.parse().ok()).collect() };
        let (filters, pre_filters) = (plugins(Point::Filter), plugins(Point::PreFilter));
        if let Some(broken) = filters.iter().find(|each| !pre_filters.contains(each) && !SELF_SUFFICIENT.contains(each))
        {
            return Err(format!(
                "{broken:?} runs at filter but not at preFilter, so the scheduler fails on every pod. Enable or disable both"
            ));
        }
        Ok(Profile {
            filters,
            pre_filters,
            awaits_device_claims: plugins(Point::PreEnqueue).contains(&Plugin::DynamicResources),
            preempts: self.at(Point::PostFilter).contains(&PREEMPTION),
            foreign_plugins: self.foreign()?,
            has_own_scores: self.changes_scores(),
            ..Profile::default()
        })
    }

    fn changes_scores(&self) -> bool {
        let is_reweighed =
            self.written_at(Point::Multi).is_some_and(|set| set.enabled.iter().any(|entry| entry.weight.is_some()));
        is_reweighed
            || self.enabled(Point::Score).next().is_some()
            || [Point::Multi, Point::Score]
                .into_iter()
                .filter_map(|point| self.written_at(point))
                .any(|set| !set.disabled.is_empty())
    }

    fn written_at(&self, point: Point) -> Option<&PluginSet> {
        self.0.get(<&str>::from(point))
    }

    fn enabled(&self, point: Point) -> impl Iterator<Item = &str> {
        self.written_at(point).into_iter().flat_map(|set| &set.enabled).map(|entry| entry.name.as_str())
    }

    fn is_disabled(&self, point: Point, name: &str) -> bool {
        self.written_at(point)
            .is_some_and(|set| set.disabled.iter().any(|entry| entry.name == "*" || entry.name == name))
    }

    /// Those that the point names and `multiPoint` has too come first, then the rest of `multiPoint`, then the others.
    fn at(&self, point: Point) -> Vec<&str> {
        let defaults = filter_names().chain([PREEMPTION]).filter(|name| !self.is_disabled(Point::Multi, name));
        let mut inherited: Vec<&str> = defaults.collect();
        inherited.extend(self.enabled(Point::Multi));
        inherited.retain(|name| !self.is_disabled(point, name));
        let (first, last): (Vec<_>, Vec<_>) = self.enabled(point).partition(|name| inherited.contains(name));
        first.into_iter().chain(inherited).chain(last).unique().collect()
    }

    /// A scheduler that is built with more plugins may have any name, but one this close to a known name is a typo.
    fn foreign(&self) -> Result<Vec<Str>, String> {
        let known = || filter_names().chain(OTHER_PLUGINS);
        let points = [Point::PreEnqueue, Point::PreFilter, Point::Filter, Point::Reserve, Point::Permit];
        let names = points.into_iter().flat_map(|point| self.at(point)).unique();
        let check = |name: &str| match known().find(|known| strsim::levenshtein(known, name) <= 2) {
            Some(meant) => Err(format!("the scheduler has no plugin {name:?}. Did you mean {meant}?")),
            None => Ok(Str::new(name)),
        };
        names.filter(|name| !known().any(|known| known == *name)).map(check).collect()
    }
}
