//! Grammar, and bounds on length.

use std::fmt::Display;

use itertools::Itertools;

const ELLIPSIS: &str = "...";
const ITEMS_LISTED: usize = 6;
const MAX_SENTENCE_BYTES: usize = 700;

/// One line of at most `bytes` bytes.
pub fn clipped(text: &str, bytes: usize) -> String {
    let mut line = text.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty()).join(" ");
    if line.len() > bytes {
        line.truncate(line.floor_char_boundary(bytes.saturating_sub(ELLIPSIS.len())));
        line.push_str(ELLIPSIS);
    }
    line
}

/// Bounds the text and gives it a capital, so it must not begin with a name.
pub fn sentence(text: &str) -> String {
    let mut line = clipped(text, MAX_SENTENCE_BYTES);
    line.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    line
}

/// `1 node`, `2 nodes`.
pub fn counted(count: impl TryInto<u8> + Display + Copy, noun: &str) -> String {
    format!("{count} {noun}{}", if matches!(count.try_into(), Ok(1)) { "" } else { "s" })
}

/// `1 node has`, `2 nodes have`.
pub fn nodes_that(count: usize, singular: &str, plural: &str) -> String {
    format!("{} {}", counted(count, "node"), if count == 1 { singular } else { plural })
}

/// `both`, `all 3`.
pub fn all(count: usize) -> String {
    if count == 2 { "both".to_owned() } else { format!("all {count}") }
}

/// `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    joined(items, "and")
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let mut items = items.into_iter();
    let mut shown = items.by_ref().take(ITEMS_LISTED).map(|item| item.to_string()).collect_vec();
    shown.extend(Some(items.count()).filter(|rest| *rest > 0).map(|rest| format!("{rest} more")));
    match shown.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} {conjunction} {last}", others.join(", ")),
        _ => shown.concat(),
    }
}

/// The text if the condition holds.
pub fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_whole_characters_and_drops_control_characters() {
        assert_eq!(clipped("a\u{1b}[2J\n b", 20), "a [2J b");
        assert_eq!(clipped("ééééé", 8), "éé...");
    }

    #[test]
    fn a_long_list_says_how_much_it_leaves_out() {
        assert_eq!(listed(1..=1), "1");
        assert_eq!(listed(1..=3), "1, 2 and 3");
        assert_eq!(listed(1..=9), "1, 2, 3, 4, 5, 6 and 3 more");
    }
}
