//! A redacted audit has the same risks, and no name from outside its namespace.

use std::collections::BTreeSet;

use serde_json::Value;
use testbed::objects::{items, name, namespace, text};

use crate::Files;

/// For each namespace that has a risk in the `whole` audit.
pub fn faults(files: &Files, line: &str, whole: &Value) -> Vec<String> {
    let mut faults = Vec::new();
    for home in BTreeSet::from_iter(items(&whole["items"]).iter().map(namespace)) {
        let line = line.replace(" -A", &format!(" -n {home}"));
        let printed = files.run(&format!("{line} --redact -o json")).1;
        let (used, foreign) = (words(&printed), foreign_names(&files.objects, home));
        faults.extend(used.intersection(&foreign).map(|name| format!("shows {name} to {home}")));
        if risks_in(&serde_json::from_str(&printed).unwrap(), home) != risks_in(whole, home) {
            faults.push(format!("has other risks for {home} alone"));
        }
    }
    faults
}

fn risks_in<'a>(list: &'a Value, home: &str) -> Vec<(&'a str, &'a str)> {
    let own = items(&list["items"]).iter().filter(|item| namespace(item) == home);
    own.flat_map(|item| items(&item["status"]["risks"]).iter().map(|risk| (name(item), text(&risk["check"])))).collect()
}

/// Those of other namespaces and their objects, and of nodes, pools and taints, unless its own manifests have them.
fn foreign_names<'a>(objects: &'a [Value], home: &str) -> BTreeSet<&'a str> {
    let (mut names, mut own) = (BTreeSet::new(), String::new());
    for object in objects {
        match (object["metadata"]["namespace"].as_str(), text(&object["kind"])) {
            // Only a DaemonSet's pod asks for the node that it has.
            (Some(namespace), "Pod") if namespace == home && !object.to_string().contains("DaemonSet") => {}
            (Some(namespace), _) if namespace == home => own += &object.to_string(),
            (Some(namespace), _) => names.extend([namespace, name(object)]),
            (None, "Node" | "NodePool") => {
                let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
                let taints = items(&object["spec"]["taints"]).iter().map(|taint| &taint["key"]);
                names.extend(labels.map(|(_, value)| value).chain(taints).map(text).chain([name(object)]));
            }
            _ => {}
        }
    }
    let own = words(&own);
    names.retain(|name| !own.contains(name) && !["", "true"].contains(name) && !name.contains("kubernetes.io/"));
    names
}

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|each: char| !each.is_alphanumeric() && each != '-').collect()
}
