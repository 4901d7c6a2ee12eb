//! Tables for each plugin, over one small cluster. Objects are written in YAML, with what is obvious left out.

mod budget;
mod devices;
mod incremental;
mod nodes;
mod placement;
mod profiles;
mod recorded;
mod volumes;

use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::{
    cluster::Access,
    k8s::{Kind, Object},
};

const NODES: &str = "
- {kind: Node, name: a, labels: {zone: x, kubernetes.io/hostname: a, disk: ssd}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 3}}}
- {kind: Node, name: b, labels: {zone: x, kubernetes.io/hostname: b, cores: '8'}, status: {allocatable: {cpu: 4, memory: 8Gi, pods: 3}}}
- {kind: Node, name: c, labels: {zone: z, kubernetes.io/hostname: c}, status: {allocatable: {cpu: 2, memory: 8Gi, pods: 3}}}";
const FITS: &str = "";

/// What it shows; objects that are merged into the cluster; the pod; and the reasons on the nodes a, b and c.
type Case<'a> = (&'a str, &'a str, &'a str, [&'a str; 3]);

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(&text.replace("required:", "requiredDuringSchedulingIgnoredDuringExecution:"))
        .unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// Moves the fields of the metadata into it. An object is in the namespace `shop` unless it says otherwise.
fn object(mut short: Value) -> Object {
    let kind: Kind = serde_json::from_value(short["kind"].clone()).unwrap();
    let mut metadata = json!({"namespace": "shop", "uid": short["name"]});
    for field in ["name", "namespace", "labels", "annotations", "ownerReferences", "deletionTimestamp"] {
        if let Some(value) = short.get(field) {
            metadata[field] = value.clone();
        }
    }
    short["metadata"] = metadata;
    Object::decode(kind, short).unwrap()
}

/// Every kind counts as read.
fn empty_cluster(version: &str, now: &str) -> Cluster {
    let mut cluster = Cluster { version: version.parse().unwrap(), now: now.parse().unwrap(), ..Cluster::default() };
    for kind in Kind::ALL {
        cluster.coverage.set(*kind, Access::Whole);
    }
    cluster
}

/// Objects of one kind and name are merged.
fn cluster_of(version: &str, objects: &str) -> Cluster {
    let mut all: Vec<Value> = Vec::new();
    for written in [yaml(NODES), yaml(&format!("[{objects}]"))].iter().flat_map(|list| list.as_array().unwrap()) {
        match all.iter_mut().find(|known| known["kind"] == written["kind"] && known["name"] == written["name"]) {
            Some(known) => json_patch::merge(known, written),
            None => all.push(written.clone()),
        }
    }
    let mut cluster = empty_cluster(version, "2026-01-01T12:00:00Z");
    for short in all {
        cluster.apply(object(short));
    }
    cluster
}

fn pod_of(fields: &str) -> Pod {
    let mut short = json!({"kind": "Pod", "name": "new", "labels": {"app": "web"}});
    json_patch::merge(&mut short, &yaml(&format!("{{{fields}}}")));
    let Object::Pod(pod) = object(short) else { unreachable!() };
    *pod
}

fn reasons(filters: &Filters<'_>) -> Vec<String> {
    let on = |node| filters.blockers_on(node).iter().map(|blocker| <&str>::from(blocker.reason())).join(" ");
    filters.cluster.nodes.iter().map(on).collect()
}

fn check(version: &str, common: &str, cases: &[Case<'_>]) {
    check_with(version, common, cases, |_| {});
}

/// Also holds [`NodeLocal`] to its promises.
fn check_with(version: &str, common: &str, cases: &[Case<'_>], change: impl Fn(&mut Cluster)) {
    for (shows, objects, pod, expected) in cases {
        let mut cluster = cluster_of(version, &[common, objects].iter().filter(|part| !part.is_empty()).join(", "));
        change(&mut cluster);
        let pod = pod_of(pod);
        let (filters, local) = (Filters::pre_filter(&cluster, &pod), NodeLocal::of(&cluster, &pod));
        assert_eq!(reasons(&filters), expected, "{shows}");
        for node in cluster.nodes.iter() {
            let is_exact = local.decides_alone(&cluster, &pod)
                && filters.with_nominees(node).is_none()
                && !filters.narrows_without_filter;
            assert!(
                local.may_fit(node) == filters.fits(node) || (local.may_fit(node) && !is_exact),
                "{shows}: {}",
                node.name
            );
        }
    }
}
