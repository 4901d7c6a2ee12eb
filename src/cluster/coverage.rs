//! Which kinds were read. Not read is not absent.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::k8s::{Kind, Str};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Every object of the kind is in the model.
    Whole,
    /// The kind could be listed in this namespace alone.
    OnlyIn(Str),
    Forbidden,
    /// The server has no such API.
    NotServed,
    /// The server kept failing to list it.
    Failing,
    /// The files hold none, which may or may not mean that the cluster has none.
    NotInFile,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    kinds: BTreeMap<Kind, Access>,
    /// The pods come from files and are all of one namespace, so their neighbours may have been left out.
    pub may_lack_neighbours: bool,
    /// The objects come from a snapshot of format 1. The fields that it never held are unknown, not default.
    pub is_format_1: bool,
}

impl Coverage {
    pub fn of(&self, kind: Kind) -> &Access {
        self.kinds.get(&kind).unwrap_or(&Access::NotInFile)
    }

    /// Returns whether anything changed.
    pub fn set(&mut self, kind: Kind, access: Access) -> bool {
        self.kinds.insert(kind, access.clone()) != Some(access)
    }

    /// What keeps the kind's objects in `namespace` from being known, if anything does.
    pub fn lack(&self, kind: Kind, namespace: &str) -> Option<&Access> {
        match self.of(kind) {
            Access::Whole => None,
            Access::OnlyIn(only) if only == namespace => None,
            lacking => Some(lacking),
        }
    }
}
