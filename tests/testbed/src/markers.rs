//! Marks every name in an incident that the subject's owner has no right to see.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::incident::Incident;
use crate::objects::{items, name, namespace, text};

pub(crate) const MARKER: &str = "hush";
const FOREIGN_CLUSTER_KINDS: [&str; 5] = ["Node", "Namespace", "PersistentVolume", "NodePool", "ResourceSlice"];
/// These have a meaning that a marker would destroy.
const FIXED_WORDS: [&str; 4] = ["", "true", "kube-system", "cluster-autoscaler-status"];

impl Incident {
    /// The same incident with a marker in each foreign name and message, and the words that betray a leak.
    pub fn with_foreign_names_marked(&self) -> (Self, Vec<String>) {
        let subject = &self.part("pending")[0];
        let objects = || self.part("objects").iter().chain(self.part("afterwards"));
        let mut known: BTreeSet<_> = FIXED_WORDS.into();
        collect_words(subject, &mut known);
        known.extend(objects().filter(|object| is_in(object, namespace(subject))).map(name));
        let names = objects().flat_map(|object| foreign_names(object, namespace(subject)));
        let names: BTreeSet<_> = names.filter(|name| !known.contains(name)).collect();

        let mut marked = self.clone();
        for part in ["objects", "pending", "afterwards", "deletedUnseen"] {
            mark(&mut marked.data[part], part, &names);
        }
        // A group's name ties it to its nodes, so it is sought as it stands.
        let statuses = marked.part("afterwards").iter().map(|object| text(&object["data"]["status"]));
        let groups = statuses.flat_map(str::lines).filter_map(|line| line.strip_prefix("- name: "));
        let secrets = groups.chain([MARKER]).map(str::to_owned).collect();
        (marked, secrets)
    }
}

fn is_in(object: &Value, home: &str) -> bool {
    object["metadata"]["namespace"] == home
}

fn collect_words<'a>(value: &'a Value, words: &mut BTreeSet<&'a str>) {
    match value {
        Value::String(word) => drop(words.insert(word)),
        Value::Array(elements) => elements.iter().for_each(|element| collect_words(element, words)),
        Value::Object(fields) => {
            words.extend(fields.keys().map(String::as_str));
            fields.values().for_each(|field| collect_words(field, words));
        }
        _ => {}
    }
}

fn foreign_names<'a>(object: &'a Value, home: &str) -> Vec<&'a str> {
    let elsewhere = object["metadata"]["namespace"].is_string() && !is_in(object, home);
    let mut names = Vec::new();
    if elsewhere || FOREIGN_CLUSTER_KINDS.contains(&text(&object["kind"])) {
        names.push(name(object));
    }
    if object["kind"] == "Node" {
        let labels =
            object["metadata"]["labels"].as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
        let taints = items(&object["spec"]["taints"]).iter().map(|taint| (text(&taint["key"]), &taint["value"]));
        for (key, value) in labels.chain(taints) {
            names.push(text(value));
            // Keys with a prefix are Kubernetes' or a platform's, and tell podfit what a node is.
            names.extend(Some(key).filter(|key| !key.contains('/')));
        }
    }
    names
}

/// `field` is the key under which the value stands.
fn mark(value: &mut Value, field: &str, names: &BTreeSet<&str>) {
    let marked = |word: &str| if names.contains(word) { format!("{word}-{MARKER}") } else { word.to_owned() };
    match value {
        Value::Array(elements) => elements.iter_mut().for_each(|element| mark(element, field, names)),
        Value::Object(fields) => {
            if field == "labels" {
                *fields = std::mem::take(fields).into_iter().map(|(key, value)| (marked(&key), value)).collect();
            }
            fields.iter_mut().for_each(|(key, value)| mark(value, key, names));
        }
        Value::String(prose) if matches!(field, "message" | "status" | "command") && prose.contains([' ', '=']) => {
            *prose = marked_prose(prose, &marked);
        }
        Value::String(word) => *word = marked(word),
        _ => {}
    }
}

/// Marks the names within a message, status or flag, and the free text that only an operator may read.
fn marked_prose(prose: &str, marked: &impl Fn(&str) -> String) -> String {
    let is_boundary = |character: char| !character.is_alphanumeric();
    let words = prose.split_inclusive(is_boundary).map(|piece| {
        let word = piece.trim_end_matches(is_boundary);
        marked(word) + &piece[word.len()..]
    });
    let free_text =
        [("errorMessage: ", "errorMessage: {} "), ("not initialized", "not initialized {}"), ("/tutorial", "/{}")];
    free_text
        .iter()
        .fold(words.collect(), |prose: String, (plain, with)| prose.replace(plain, &with.replace("{}", MARKER)))
}
