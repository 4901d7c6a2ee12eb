//! kubectl commands, in which every name stays one word of text.

use serde_json::Value;

use crate::{diagnosis::Manager, k8s::Meta};

/// `kubectl -n NAMESPACE VERB NAMES FLAGS`. `None` if a name begins like a flag, which no quoting makes safe.
pub fn kubectl(namespace: &str, verb: &'static str, names: &[&str], flags: &[&str]) -> Option<String> {
    let is_plain = |word: &&str| word.chars().all(|mark| mark.is_ascii_graphic() || mark == ' ');
    let is_safe = names.iter().chain([&namespace]).all(|name| is_plain(name) && !name.starts_with('-'));
    let scope = ["-n", namespace].into_iter().filter(|_| !namespace.is_empty());
    let words = ["kubectl"].into_iter().chain(scope).chain(verb.split(' ')).chain(names.iter().chain(flags).copied());
    let words = words.map(quoted).collect::<Option<Vec<_>>>()?;
    (is_safe && flags.iter().all(is_plain)).then(|| words.join(" "))
}

/// shlex would also quote `--wait=false`.
fn quoted(word: &str) -> Option<String> {
    let is_bare = word.split('=').all(|part| shlex::try_quote(part).is_ok_and(|quoted| quoted == part));
    if is_bare { Some(word.to_owned()) } else { shlex::try_quote(word).ok().map(String::from) }
}

/// `None` for an object that a tool manages, since it would undo the patch.
pub fn merge_patch(verb: &'static str, target: &Meta, patch: &Value) -> Option<String> {
    let command = kubectl(&target.namespace, verb, &[&target.name], &["--type", "merge", "-p", &patch.to_string()]);
    command.filter(|_| Manager::of(target).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_run_and_never_a_flag() {
        let deleting = |name| kubectl("shop", "delete pod", &[name], &[]);
        assert_eq!(deleting("web").as_deref(), Some("kubectl -n shop delete pod web"));
        assert_eq!(deleting("a; reboot").as_deref(), Some("kubectl -n shop delete pod 'a; reboot'"));
        assert_eq!([deleting("--all"), deleting("a\nb"), deleting("a\u{202e}b")], [None, None, None]);
    }
}
