//! Whether one name is a typo for another. A wrong "did you mean" does harm, so members of a series never are.

mod labels;

use std::collections::BTreeSet;

pub use self::labels::{label_meant, meant, node_key_meant};
use crate::k8s::Str;

/// Longer names are not typed by hand, and comparing them is quadratic.
const MAX_LENGTH: usize = 253;
/// Words that are a keystroke or two apart, and tell two real things from each other.
const COUNTERPARTS: [(&str, &str); 5] =
    [("east", "west"), ("north", "south"), ("internal", "external"), ("ingress", "egress"), ("large", "xlarge")];

/// The candidate that `typed` most likely stands for.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a Str>) -> Option<&'a Str> {
    let typos = candidates.into_iter().filter_map(|meant| Some((typo(typed, meant)?, meant)));
    typos.min().map(|(_, meant)| meant)
}

/// How many keystrokes apart the two are, if few enough to be an accident.
fn typo(typed: &str, meant: &str) -> Option<usize> {
    if typed == meant || typed.len().abs_diff(meant.len()) > 2 || typed.len() > MAX_LENGTH {
        return None;
    }
    // Members of a series differ in a number. This spares most candidates the costly tests.
    if !typed.bytes().filter(u8::is_ascii_digit).eq(meant.bytes().filter(u8::is_ascii_digit)) {
        return None;
    }
    let plain = |text: &str| text.to_lowercase().replace('_', "-");
    let (typed, meant) = (plain(typed), plain(meant));
    if typed == meant {
        return Some(0);
    }
    let distance = strsim::osa_distance(&typed, &meant);
    let length = typed.len().min(meant.len());
    let letters = |text: &str| text.chars().collect::<BTreeSet<_>>();
    let is_near = match distance {
        // In a short word another letter makes another word: `gpu` is no typo for `cpu`.
        1 => length >= 5 || (length >= 2 && (letters(&typed) == letters(&meant) || typed.len() != meant.len())),
        2 => length >= 10,
        _ => false,
    };
    (is_near && !are_of_one_series(&typed, &meant)).then_some(distance)
}

/// As `m5.large` and `c5.large`, or `zone-a` and `zone-b`: they differ in a short tag, or in a word and its counterpart.
fn are_of_one_series(a: &str, b: &str) -> bool {
    let is_tag = |part: &str| part.len() <= 1 || part.contains(|c: char| c.is_ascii_digit()) && part.len() <= 8;
    let mut parts = a.split(['-', '.']).zip(b.split(['-', '.']));
    parts.any(|(a, b)| a != b && is_tag(a) && is_tag(b))
        || COUNTERPARTS.iter().any(|(one, other)| a.replace(one, other) == b || b.replace(one, other) == a)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_are_told_from_neighbours_in_a_series() {
        for (typed, meant, is_typo) in [
            ("sdd", "ssd", true),
            ("sds", "ssd", true),
            ("Linux", "linux", true),
            ("ON_DEMAND", "on-demand", true),
            ("postgres-date", "postgres-data", true),
            ("default-schedular", "default-scheduler", true),
            ("hdd", "ssd", false),
            ("gpu", "cpu", false),
            ("zone-c", "zone-a", false),
            ("us-east-1c", "us-east-1a", false),
            ("m5.large", "m6.large", false),
            ("m5.xlarge", "c5.xlarge", false),
            ("data-db-2", "data-db-1", false),
            ("arm64", "amd64", false),
            ("us-west-1a", "us-east-1a", false),
            ("ap-northeast-1", "ap-southeast-1", false),
            ("ingress-internal", "ingress-external", false),
            ("m5.xlarge", "m5.large", false),
            ("us-eats-1a", "us-east-1a", true),
        ] {
            assert_eq!(typo(typed, meant).is_some(), is_typo, "{typed} for {meant}");
        }
    }
}
