//! Verdicts that were recorded from the filter plugins of a newer scheduler. `tests/recorded/README.md` has the format.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{BufRead, BufReader},
};

use flate2::read::GzDecoder;

use super::*;
use crate::k8s::{Key, drop_nulls};

const FAMILIES: usize = 18;

#[test]
fn every_recorded_verdict_is_the_filters() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorded")).unwrap();
    let files =
        folder.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("gz".as_ref())).collect_vec();
    assert_eq!(files.len(), FAMILIES);
    for file in files {
        let mut outcomes = BTreeSet::new();
        for (index, line) in BufReader::new(GzDecoder::new(File::open(&file).unwrap())).lines().enumerate() {
            let recording = serde_json::from_str(&line.unwrap()).unwrap();
            outcomes.extend(compare(&recording, &format!("{}:{}", file.display(), index + 1)));
        }
        assert_eq!(outcomes.len(), 2, "{} has nodes that fit and nodes that do not", file.display());
    }
}

/// Returns whether each node fits each pod.
fn compare(recording: &Value, place: &str) -> Vec<bool> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut cluster = empty_cluster(&text(&recording["kubernetes"]), &text(&recording["now"]));
    for mut object in recording["objects"].as_array().unwrap().iter().cloned() {
        drop_nulls(&mut object);
        let kind = Kind::of(&text(&object["apiVersion"]), &text(&object["kind"])).unwrap();
        cluster.apply(Object::decode(kind, object).unwrap());
    }
    let mut outcomes = Vec::new();
    for (pod, verdicts) in recording["verdicts"].as_object().unwrap() {
        let (namespace, name) = pod.split_once('/').unwrap();
        let filters = Filters::pre_filter(&cluster, &cluster.waiting[&Key::new(&namespace.into(), &name.into())]);
        for (node, refusals) in verdicts.as_object().unwrap() {
            let blockers = filters.blockers_on(cluster.nodes.named(node).unwrap());
            let has = |reason| blockers.iter().any(|blocker| blocker.reason() == reason);
            let aborts = recording["errors"][pod].as_array().is_some_and(|nodes| nodes.iter().any(|each| each == node));
            assert_eq!(
                (
                    plugins(blockers.iter().map(|blocker| blocker.plugin().into())),
                    has(Reason::DeviceError),
                    has(Reason::Unknown)
                ),
                (plugins(refusals.as_object().unwrap().keys().map(String::as_str)), aborts, false),
                "{place}: {pod} on {node}: {blockers:?} against {refusals}"
            );
            outcomes.push(blockers.is_empty());
        }
    }
    outcomes
}

/// The four volume plugins count as one, since each of them refuses a missing claim.
fn plugins<'a>(names: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    names.map(|name| if name.contains("Volume") { "Volumes" } else { name }).collect()
}
