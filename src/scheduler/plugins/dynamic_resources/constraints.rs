//! `matchAttribute` and `distinctAttribute`. A single value counts as a list of one.

use crate::k8s::{DeviceAttribute, DeviceConstraint, Str};

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Int(i64),
    Bool(bool),
    String(Str),
    Version(Str),
}

pub fn members(attribute: &DeviceAttribute) -> Vec<Scalar> {
    let ints = attribute.int.iter().chain(&attribute.ints).copied().map(Scalar::Int);
    let bools = attribute.bool.iter().chain(&attribute.bools).copied().map(Scalar::Bool);
    let strings = attribute.string.iter().chain(&attribute.strings).cloned().map(Scalar::String);
    let versions = attribute.version.iter().chain(&attribute.versions).cloned().map(Scalar::Version);
    ints.chain(bools).chain(strings).chain(versions).collect()
}

pub fn attribute_of(constraint: &DeviceConstraint) -> &Str {
    if constraint.match_attribute.is_empty() { &constraint.distinct_attribute } else { &constraint.match_attribute }
}

pub fn covers(constraint: &DeviceConstraint, request: &str, alternative: &str) -> bool {
    let names_it = |name: &Str| name == request || name.split_once('/') == Some((request, alternative));
    constraint.requests.is_empty() || constraint.requests.iter().any(names_it)
}

/// Whether a device with these values may join the others under the constraint. It has none if it lacks the attribute.
pub fn admits<'v>(
    constraint: &DeviceConstraint,
    own: &[Scalar],
    mut others: impl Iterator<Item = &'v [Scalar]> + Clone,
) -> bool {
    if constraint.match_attribute.is_empty() {
        !own.is_empty() && others.all(|other| !own.iter().any(|value| other.contains(value)))
    } else {
        own.iter().any(|value| others.clone().all(|other| other.contains(value)))
    }
}
