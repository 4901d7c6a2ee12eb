//! Shell commands, in which every name stays one word of text.

use super::printable;

/// `kubectl -n NAMESPACE VERB NAMES FLAGS`
pub fn kubectl(namespace: &str, verb: &str, names: &[&str], flags: &[&str]) -> Option<String> {
    let words = names.iter().map(|name| quoted_name(name)).chain(flags.iter().map(|flag| quoted(flag)));
    Some(format!("{} {verb} {}", kubectl_in(namespace)?, words.collect::<Option<Vec<_>>>()?.join(" ")))
}

pub fn kubectl_in(namespace: &str) -> Option<String> {
    Some(if namespace.is_empty() { "kubectl".to_owned() } else { format!("kubectl -n {}", quoted_name(namespace)?) })
}

/// `None` for a word that would not show on a terminal as it is.
pub fn quoted(word: &str) -> Option<String> {
    // shlex would also quote `--wait=false`.
    let is_bare = word.split('=').all(|part| shlex::try_quote(part).is_ok_and(|quoted| quoted == part));
    let quoted = if is_bare { word.into() } else { shlex::try_quote(word).ok()? };
    (printable(word) == word).then(|| quoted.into_owned())
}

/// Quoting cannot make safe a name that begins like a flag, or that would add a term to a selector or a path.
pub fn quoted_name(name: &str) -> Option<String> {
    if name.starts_with('-') || name.contains([',', '/', '=']) { None } else { quoted(name) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_run_and_never_a_flag() {
        let deleting = |name| kubectl("shop", "delete pod", &[name], &["--wait=false"]);
        assert_eq!(deleting("web").as_deref(), Some("kubectl -n shop delete pod web --wait=false"));
        assert_eq!(deleting("a; reboot").as_deref(), Some("kubectl -n shop delete pod 'a; reboot' --wait=false"));
        for name in ["--all", "a\nb", "a\u{202e}b", "node/a", "a,b"] {
            assert_eq!(deleting(name), None, "{name}");
        }
    }
}
