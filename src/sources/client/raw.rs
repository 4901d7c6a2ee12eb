//! An object of any kind, still as text, so that one which cannot be decoded never fails the page it came in.

use std::{borrow::Cow, sync::OnceLock};

use kube::{
    Resource,
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
};
use serde::{Deserialize, Deserializer};
use serde_json::value::{RawValue, to_raw_value};

use crate::k8s::{Key, Kind, Object, drop_nulls};

#[derive(Clone, Debug)]
pub struct Raw {
    json: Box<RawValue>,
    /// Only the name, namespace and resource version. Read on first use: most of a list's objects need none.
    identity: OnceLock<Box<ObjectMeta>>,
}

pub fn key_of(metadata: &ObjectMeta) -> Key {
    let text = |field: &Option<String>| field.as_deref().unwrap_or_default().into();
    Key { namespace: text(&metadata.namespace), name: text(&metadata.name) }
}

impl Raw {
    pub fn json(&self) -> &str {
        self.json.get()
    }

    pub fn key(&self) -> Key {
        key_of(self.meta())
    }

    pub fn decode(&self, kind: Kind) -> serde_json::Result<Object> {
        // Go writes an empty list as `null` in a few places, too few to slow every field down for.
        Object::decode(kind, &*self.json).or_else(|_| {
            let mut value = serde_json::from_str(self.json())?;
            drop_nulls(&mut value);
            Object::decode(kind, &*to_raw_value(&value)?)
        })
    }

    fn read_identity(&self) -> Box<ObjectMeta> {
        #[derive(Default, Deserialize)]
        struct Head {
            metadata: Identity,
        }

        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            name: Option<String>,
            namespace: Option<String>,
            resource_version: Option<String>,
        }

        let Identity { name, namespace, resource_version } =
            serde_json::from_str::<Head>(self.json()).unwrap_or_default().metadata;
        Box::new(ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() })
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self { json: Deserialize::deserialize(from)?, identity: OnceLock::new() })
    }
}

impl Resource for Raw {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.group)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.version)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }

    fn meta(&self) -> &ObjectMeta {
        self.identity.get_or_init(|| self.read_identity())
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.meta();
        self.identity.get_mut().expect("the line above has set it")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn raw(json: &str) -> Raw {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn a_null_is_read_as_an_absent_field() {
        let decoded = |json| raw(json).decode(Kind::CSINode).unwrap();
        assert_eq!(
            decoded(r#"{"metadata": {"name": "a", "labels": null}, "spec": {"drivers": null}}"#),
            decoded(r#"{"metadata": {"name": "a"}}"#)
        );
    }

    #[test]
    fn an_undecodable_object_still_has_a_name() {
        let broken = raw(r#"{"metadata": {"name": "web", "namespace": "shop"}, "spec": {"containers": 7}}"#);
        assert!(broken.decode(Kind::Pod).is_err());
        assert_eq!(broken.key().to_string(), "shop/web");
    }
}
