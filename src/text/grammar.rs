//! Grammar, and bounds on length.

use std::fmt::Display;

use itertools::Itertools;

use super::Text;

const ITEMS_LISTED: usize = 6;

/// The first of several wordings that is short enough.
pub fn first_within(bytes: usize, wordings: impl IntoIterator<Item = Text>) -> Option<Text> {
    wordings.into_iter().find(|wording| wording.len() <= bytes)
}

/// `1 node`, `2 nodes`.
pub fn counted(count: impl TryInto<u8> + Display + Copy, noun: &'static str) -> Text {
    Text(format!("{count} {noun}{}", if matches!(count.try_into(), Ok(1)) { "" } else { "s" }))
}

/// `1 node has`, `2 nodes have`.
pub fn nodes_that(count: usize, singular: &'static str, plural: &'static str) -> Text {
    Text(format!("{} {}", counted(count, "node"), if count == 1 { singular } else { plural }))
}

/// `both`, `all 3`.
pub fn all(count: usize) -> Text {
    if count == 2 { "both".into() } else { Text(format!("all {count}")) }
}

/// `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl Into<Text>>) -> Text {
    joined(items, "and")
}

pub fn joined(items: impl IntoIterator<Item = impl Into<Text>>, conjunction: &'static str) -> Text {
    let mut items = items.into_iter();
    let mut shown = items.by_ref().take(ITEMS_LISTED).map(|item| item.into().0).collect_vec();
    let rest = items.count();
    if rest > 0 {
        shown.push(format!("{rest} more"));
    }
    Text(match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => shown.concat(),
    })
}

/// Every item, with no conjunction.
pub fn separated(items: impl IntoIterator<Item = Text>, separator: &'static str) -> Text {
    Text(items.into_iter().join(separator))
}

/// The text if the condition holds.
pub fn when(condition: bool, text: impl Into<Text>) -> Text {
    if condition { text.into() } else { Text::default() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::clipped;

    #[test]
    fn clipping_keeps_whole_characters_and_drops_control_characters() {
        assert_eq!(clipped("a\u{1b}[2J\n b", 20), "a [2J b");
        assert_eq!(clipped("ééééé", 8), "éé...");
    }

    #[test]
    fn a_long_list_says_how_much_it_leaves_out() {
        assert_eq!(&*listed(1..=1), "1");
        assert_eq!(&*listed(1..=3), "1, 2 and 3");
        assert_eq!(&*listed(1..=9), "1, 2, 3, 4, 5, 6 and 3 more");
    }
}
