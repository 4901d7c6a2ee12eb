//! Keeps a resource under 16 KiB, whatever the cluster holds.

use serde::Serialize;

use crate::api::Remedy;

/// Leaves room for the metadata and the spec, with names of the greatest length.
const MAX_STATUS_BYTES: usize = 13_000;
/// A remedy larger than this is no use at a terminal, and would crowd out all the others.
const MAX_REMEDY_BYTES: usize = 5_000;

/// The name of a list, and a function that shortens it and returns whether there was anything to cut.
pub type Cut<Status> = (&'static str, fn(&mut Status) -> bool);

/// Returns the names of the lists that were cut. In `while_too_large`, what is missed least comes first.
pub fn bound<S: Serialize>(status: &mut S, always: &[Cut<S>], while_too_large: &[Cut<S>]) -> Vec<String> {
    let mut cut_lists: Vec<_> = always.iter().filter(|(_, cut)| cut(status)).map(|(list, _)| *list).collect();
    while bytes(status) > MAX_STATUS_BYTES
        && let Some((list, _)) = while_too_large.iter().find(|(_, cut)| cut(status))
    {
        cut_lists.push(list);
    }
    cut_lists.sort_unstable();
    cut_lists.dedup();
    cut_lists.into_iter().map(str::to_owned).collect()
}

pub fn drop_large_remedies(remedies: &mut Vec<Remedy>) -> bool {
    remedies.extract_if(.., |remedy| bytes(remedy) > MAX_REMEDY_BYTES).count() > 0
}

fn bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

pub fn keep<T>(list: &mut Vec<T>, count: usize) -> bool {
    let is_longer = list.len() > count;
    list.truncate(count);
    is_longer
}

pub fn halve<T>(list: &mut Vec<T>, least: usize) -> bool {
    keep(list, least.max(list.len() / 2))
}
