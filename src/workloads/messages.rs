//! Reading names and numbers out of other components' messages.

/// The text between the first `start` and the next `end`.
pub fn between<'a>(message: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(message.split_once(start)?.1.split_once(end)?.0)
}

/// The word after `start`, without quotes or the punctuation that follows it.
pub fn word_after<'a>(message: &'a str, start: &str) -> Option<&'a str> {
    let word = message.split_once(start)?.1.split_whitespace().next()?;
    Some(word.trim_matches(['"', '\\', '\'', ',', ':', ';', '.', ')'])).filter(|word| !word.is_empty())
}

/// Whether the message has any of these phrases, which are in lower case.
pub fn says(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}
