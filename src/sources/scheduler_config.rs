//! Reads a `KubeSchedulerConfiguration`, and refuses what kube-scheduler itself would refuse.

mod arguments;
mod plugins;
#[cfg(test)]
mod tests;

use std::{fs::File, io::Read, sync::Arc};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use self::{arguments::PluginConfig, plugins::Plugins};
use super::documents::{self, Fields, Piece};
use crate::{
    cluster::{Profile, Profiles},
    k8s::{DEFAULT_SCHEDULER, Str, drop_nulls},
};

const KIND: &str = "KubeSchedulerConfiguration";
const API_VERSION: &str = "kubescheduler.config.k8s.io/v1";
/// The fields that have no say in whether a pod fits.
const UNREAD_FIELDS: [&str; 11] = [
    "apiVersion",
    "kind",
    "clientConnection",
    "delayCacheUntilActive",
    "enableContentionProfiling",
    "enableProfiling",
    "leaderElection",
    "parallelism",
    "percentageOfNodesToScore",
    "podInitialBackoffSeconds",
    "podMaxBackoffSeconds",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Configuration {
    profiles: Vec<WrittenProfile>,
    extenders: Vec<Extender>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping")]
struct WrittenProfile {
    scheduler_name: Option<Str>,
    plugins: Plugins,
    plugin_config: Vec<PluginConfig>,
    #[serde(rename = "percentageOfNodesToScore")]
    _unread: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a mapping")]
struct Extender {
    filter_verb: Str,
    managed_resources: Vec<ManagedResource>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase", expecting = "a mapping")]
struct ManagedResource {
    name: Str,
    ignored_by_scheduler: bool,
}

/// The value of `--scheduler-config`.
pub fn read(path: &str) -> Result<Arc<Profiles>, String> {
    parse(File::open(path).map_err(|error| error.to_string())?).map(Arc::new)
}

pub fn parse(input: impl Read + Send) -> Result<Profiles, String> {
    let mut fields = find(input)?;
    let version = fields.get("apiVersion").and_then(Value::as_str).unwrap_or_default();
    if version != API_VERSION {
        return Err(format!("its apiVersion is {version:?}, and podfit reads only {API_VERSION}"));
    }
    fields.retain(|name, _| !UNREAD_FIELDS.contains(&name.as_str()));
    let Configuration { mut profiles, extenders } = decode(Value::Object(fields))?;
    if profiles.is_empty() {
        profiles.push(WrittenProfile::default());
    }
    let only_name = (profiles.len() == 1).then(|| Str::new_static(DEFAULT_SCHEDULER));
    let mut read = Profiles::default();
    for (index, written) in profiles.into_iter().enumerate() {
        let name = written.scheduler_name.clone().or(only_name.clone()).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| format!("profiles[{index}] needs a schedulerName"))?;
        let profile = written.resolve(&extenders).map_err(|fault| format!("profile {name:?}: {fault}"))?;
        if read.0.insert(name.clone(), profile).is_some() {
            return Err(format!("two profiles have the schedulerName {name:?}"));
        }
    }
    Ok(read)
}

/// The one configuration in the input. It may be inside the ConfigMap that the scheduler mounts.
fn find(input: impl Read + Send) -> Result<Fields, String> {
    let mut found = Vec::new();
    for document in documents_in(input)? {
        match document.get("kind").and_then(Value::as_str) {
            Some(KIND) => found.push(document),
            Some("ConfigMap") => {
                let texts = document.get("data").and_then(Value::as_object).into_iter().flat_map(Fields::values);
                for text in texts.filter_map(Value::as_str).filter(|text| text.contains(KIND)) {
                    found.extend(documents_in(text.as_bytes())?);
                }
            }
            _ => {}
        }
    }
    match <[Fields; 1]>::try_from(found) {
        Ok([only]) => Ok(only),
        Err(found) if found.is_empty() => {
            Err(format!("it holds no {KIND}. Give the file of kube-scheduler's --config"))
        }
        Err(found) => Err(format!("it holds {} of kind {KIND}. Put their profiles into one", found.len())),
    }
}

fn documents_in(input: impl Read + Send) -> Result<Vec<Fields>, String> {
    let mut all = Vec::new();
    let take = |piece| {
        let document = match piece {
            Piece::Object(fields) => fields.into(),
            Piece::Item(item) => item.into_value()?,
            Piece::ListStart(_) | Piece::ListEnd(_) => Value::Null,
        };
        if let Value::Object(fields) = document {
            all.push(fields);
        }
        Ok(())
    };
    documents::split(documents::as_utf8(input), take).map_err(|fault| fault.to_string())?;
    Ok(all)
}

fn decode<T: DeserializeOwned>(mut value: Value) -> Result<T, String> {
    drop_nulls(&mut value);
    serde_path_to_error::deserialize(value).map_err(|error| {
        match error.to_string().split_once(", expected `profiles`") {
            Some((unknown, _)) => unknown.to_owned(),
            None => error.to_string(),
        }
    })
}

impl WrittenProfile {
    fn resolve(self, extenders: &[Extender]) -> Result<Profile, String> {
        let mut profile = self.plugins.resolve()?;
        arguments::apply(self.plugin_config, &mut profile)?;
        let managed = extenders.iter().flat_map(|extender| &extender.managed_resources);
        let ignored: Vec<_> = managed.filter(|each| each.ignored_by_scheduler).map(|each| each.name.clone()).collect();
        if !ignored.is_empty() {
            profile.ignored_resources = ignored;
        }
        let filtering = extenders.iter().filter(|extender| !extender.filter_verb.is_empty());
        let names = |extender: &Extender| extender.managed_resources.iter().map(|each| each.name.clone()).collect();
        profile.extenders = filtering.map(names).collect();
        Ok(profile)
    }
}
