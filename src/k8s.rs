//! Kubernetes objects, cut down to the fields that podfit reads.
//!
//! These types are an allow-list. What they leave out (env values, most annotations and arguments) is skipped while
//! parsing, so it costs no memory and cannot reach a snapshot. Field names and list positions match the API's, so a
//! difference between two values is a valid JSON patch for the stored object.

/// Declares structs whose fields are all optional on the wire and left out when empty.
macro_rules! lean {
    ($($(#[$outer:meta])* pub struct $name:ident { $($(#[$inner:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        $(#[$outer])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "a mapping")]
        pub struct $name {
            $($(#[$inner])* #[serde(skip_serializing_if = "crate::k8s::is_default")] pub $field: $type,)*
        }
    )*};
}

mod autoscaling;
mod devices;
mod event;
mod gang;
mod int_or_percent;
mod kind;
mod kueue;
mod meta;
mod node;
mod pod;
mod pod_security;
mod pod_status;
mod policy;
mod quantity;
mod quota;
mod selector;
mod storage;
mod time;
mod toleration;
mod webhook;
mod workload;

use serde_json::Value;

pub use self::{
    autoscaling::*, devices::*, event::*, gang::*, int_or_percent::IntOrPercent, kind::*, kueue::*, meta::*, node::*,
    pod::*, pod_security::*, pod_status::*, policy::*, quantity::Quantity, quota::*, selector::*, storage::*,
    toleration::*, webhook::*, workload::*,
};

/// A string that is inline when short and shared when long, so cloning never allocates.
pub type Str = smol_str::SmolStr;
/// A small sorted map.
pub type Map<V> = litemap::LiteMap<Str, V>;
pub type Labels = Map<Str>;
pub type ResourceList = Map<Quantity>;

/// Reads a null as Go does: as an absent field, or among labels as an empty value.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            if let ("labels" | "matchLabels" | "nodeSelector", Value::Object(labels)) = (name.as_str(), &mut *field) {
                let is_unset = |(key, label): &(&String, &mut Value)| label.is_null() && *key != "nodeSelectorTerms";
                labels.iter_mut().filter(is_unset).for_each(|(_, label)| *label = "".into());
            }
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
