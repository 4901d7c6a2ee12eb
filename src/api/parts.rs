//! How the parts of a resource are written and read.

use std::collections::BTreeMap;

use super::Target;

/// Declares structs whose fields may all be absent, so that a later release can read what an earlier one stored.
macro_rules! resource_parts {
    ($(pub struct $name:ident { $($(#[$attribute:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$attribute])* #[serde(skip_serializing_if = "crate::api::parts::Blank::is_blank")] pub $field: $type,)*
        }
    )*};
}

pub(super) use resource_parts;

/// Empty text and lists are left out. Numbers and flags are always written, since zero and false are answers.
pub trait Blank {
    fn is_blank(&self) -> bool {
        false
    }
}

impl Blank for i64 {}
impl Blank for bool {}
impl Blank for Target {}

impl Blank for String {
    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl<T> Blank for Vec<T> {
    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl<T> Blank for Option<T> {
    fn is_blank(&self) -> bool {
        self.is_none()
    }
}

impl Blank for BTreeMap<String, String> {
    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}
