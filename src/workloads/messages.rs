//! Reading names and numbers out of other components' messages.

const ID_LENGTH: usize = 64;

pub fn after<'a>(message: &'a str, start: &str) -> Option<&'a str> {
    Some(message.split_once(start)?.1)
}

/// The text between the first `start` and the next `end`.
pub fn between<'a>(message: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(after(message, start)?.split_once(end)?.0)
}

/// The word after `start`, without quotes or the punctuation that follows it.
pub fn word_after<'a>(message: &'a str, start: &str) -> Option<&'a str> {
    let word = after(message, start)?.split_whitespace().next()?;
    let word = word.trim_start_matches(['"', '\\', '\'']).trim_end_matches(['"', '\\', '\'', ',', ':', ';', '.', ')']);
    Some(word).filter(|word| !word.is_empty())
}

/// Whether the message has any of these phrases, which are in lower case.
pub fn says(message: &str, phrases: &[&str]) -> bool {
    let message = message.to_lowercase();
    phrases.iter().any(|phrase| message.contains(phrase))
}

/// The message without the ids of sandboxes and containers. Each try has new ones, which would be news to no reader.
pub fn without_ids(message: &str) -> String {
    let is_id = |part: &&str| part.len() >= ID_LENGTH && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    message.split(['"', '(', ')']).filter(is_id).fold(message.to_owned(), |message, id| message.replace(id, "ID"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_keeps_the_dot_that_it_begins_with() {
        assert_eq!(word_after("references non-existent secret key: .env", " key: "), Some(".env"));
        assert_eq!(word_after(r#"failed for volume \"data\": no"#, "for volume "), Some("data"));
    }

    #[test]
    fn two_tries_of_a_sandbox_read_the_same() {
        let tried =
            |id: &str| without_ids(&format!(r#"network for sandbox "{}": plugin "bridge" failed"#, id.repeat(32)));
        assert_eq!(tried("9f"), r#"network for sandbox "ID": plugin "bridge" failed"#);
        assert_eq!(tried("9f"), tried("07"));
    }
}
