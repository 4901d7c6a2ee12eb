//! Text from a cluster inside markdown, where it must make no link, mention, tag, heading or table cell.

use itertools::Itertools;

use crate::{api::Remedy, text::is_unprintable};

/// One line, for a paragraph, a heading, a list item or a table's cell.
///
/// A word that could mean something becomes a code span. A backslash would not stop GitHub from making a mention of
/// `@team`, or a link of `#12`.
pub fn text(raw: &str) -> String {
    let raw = printable(raw);
    let words = raw.split_whitespace().enumerate();
    words.map(|(place, word)| if is_plain(word, place == 0) { word.to_owned() } else { code(word) }).join(" ")
}

/// A code span, such as a name or a short command.
pub fn code(raw: &str) -> String {
    let span = |part: &str| {
        let ticks = "`".repeat(longest_run_of_ticks(part) + 1);
        let pad = if part.contains('`') { " " } else { "" };
        if part.is_empty() { String::new() } else { format!("{ticks}{pad}{part}{pad}{ticks}") }
    };
    // A bar ends a table's cell even within a span.
    printable(raw).replace('\n', " ").split('|').map(span).join("&#124;")
}

/// Lines that are shown as they are, such as commands. They may be styled for a terminal.
pub fn code_block(lines: &str) -> String {
    let lines = printable(&anstream::adapter::strip_str(lines).to_string());
    let fence = "`".repeat(3.max(longest_run_of_ticks(&lines) + 1));
    format!("{fence}\n{}\n{fence}\n", lines.trim_end())
}

/// A titled list of remedies, each with its command. Empty if there is none.
pub fn remedies(title: &str, remedies: &[Remedy]) -> String {
    if remedies.is_empty() {
        return String::new();
    }
    format!("{title}\n\n{}", remedies.iter().map(|each| remedy(&each.description, each)).join("\n"))
}

pub fn remedy(description: &str, remedy: &Remedy) -> String {
    let cost = if remedy.cost.is_empty() { String::new() } else { format!(" Cost: {}", text(&remedy.cost)) };
    let command = if remedy.command.is_empty() { String::new() } else { format!("\n{}", code_block(&remedy.command)) };
    format!("**{}:** {}{cost}\n{command}", if remedy.verified { "Verified" } else { "Advice" }, text(description))
}

fn is_plain(word: &str, starts_line: bool) -> bool {
    let starts_list = word.starts_with(['-', '+', '='])
        || word.strip_suffix(['.', ')']).is_some_and(|number| number.chars().all(|mark| mark.is_ascii_digit()));
    let body = word.strip_suffix(':').unwrap_or(word);
    body.chars().all(|mark| mark.is_alphanumeric() || ".,;/'\"()%=+-?".contains(mark))
        && !word.to_lowercase().contains("www.")
        && !(starts_line && starts_list)
}

fn longest_run_of_ticks(text: &str) -> usize {
    text.split(|mark| mark != '`').map(str::len).max().unwrap_or(0)
}

fn printable(text: &str) -> String {
    text.replace(|mark| mark != '\n' && is_unprintable(mark), " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_markdown_would_obey_stays_text() {
        for (raw, shown) in [
            ("Deployment shop/web: 2 of 3 (66%) ready.", "Deployment shop/web: 2 of 3 (66%) ready."),
            ("ask @team about #12", "ask `@team` about `#12`"),
            ("[x](https://a.example) www.a.example <img>", "`[x](https://a.example)` `www.a.example` `<img>`"),
            ("a\n# b *c* :smile:", "a `#` b `*c*` `:smile:`"),
            ("1. a - b", "`1.` a - b"),
            ("a|b `c`", "`a`&#124;`b` `` `c` ``"),
        ] {
            assert_eq!(text(raw), shown);
        }
    }

    #[test]
    fn no_line_closes_a_block() {
        assert_eq!(code_block("\u{1b}[1ma\u{1b}[0m\n````\n"), "`````\na\n````\n`````\n");
    }
}
