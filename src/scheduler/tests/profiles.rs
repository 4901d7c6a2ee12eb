//! What a profile changes. The differential test holds the same to the real scheduler.

use super::*;
use crate::{cluster::Profiles, k8s::DEFAULT_SCHEDULER};

fn under(profile: Profile, common: &str, cases: &[Case<'_>]) {
    let profiles = Arc::new(Profiles([(DEFAULT_SCHEDULER.into(), profile)].into()));
    check_with("1.34", common, cases, |cluster| cluster.profiles = Arc::clone(&profiles));
}

#[test]
#[rustfmt::skip]
fn a_plugin_whose_filter_is_off_still_refuses_in_its_pre_filter() {
    let named = "spec: {affinity: {nodeAffinity: {required: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [b]}]}]}}}}";
    let (mounts, mismatch) = ("spec: {volumes: [{persistentVolumeClaim: {claimName: absent}}]}", "SelectorMismatch");
    under(Profile { filters: Vec::new(), ..Profile::default() }, "", &[
        ("no filter", "", "spec: {nodeSelector: {zone: z}}", [FITS; 3]),
        ("another scheduler has them all", "", "spec: {schedulerName: other, nodeSelector: {zone: z}}", [mismatch, mismatch, FITS]),
        ("named nodes", "", named, [mismatch, FITS, mismatch]),
        ("a missing claim", "", mounts, ["ClaimMissing"; 3]),
    ]);
    let none = Profile { filters: Vec::new(), pre_filters: Vec::new(), ..Profile::default() };
    under(none, "", &[("named nodes", "", named, [FITS; 3]), ("a missing claim", "", mounts, [FITS; 3])]);
}

#[test]
#[rustfmt::skip]
fn added_affinity_and_ignored_resources() {
    let added = yaml("{nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [x]}]}]}");
    let added_affinity = serde_json::from_value(added).unwrap();
    let profile = Profile { added_affinity, ignored_resources: vec!["cpu".into()], ignored_resource_groups: vec!["a.io".into()], ..Profile::default() };
    let (added, short) = ("AddedAffinityMismatch", "InsufficientResource");
    under(profile, "", &[
        ("an ignored resource", "", "spec: {containers: [{resources: {requests: {a.io/gpu: 1}}}]}", [FITS, FITS, added]),
        ("CPU is never one", "", "spec: {containers: [{resources: {requests: {cpu: 5}}}]}", [short, short, &format!("{added} {short}")]),
    ]);
}

#[test]
#[rustfmt::skip]
fn default_constraints_go_by_services_and_the_controller() {
    let default_constraints = serde_json::from_value(yaml("[{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]")).unwrap();
    let owned = |kind: &str, name: &str| format!("labels: {{pod-template-hash: h}}, ownerReferences: [{{apiVersion: apps/v1, kind: {kind}, name: {name}, controller: true}}]");
    let (service, skewed) = ("{kind: Service, name: web, spec: {selector: {app: web}}}", ["SpreadSkew", "SpreadSkew", FITS]);
    let controller = |kind: &str| format!("{{kind: {kind}, name: web, spec: {{selector: {{matchLabels: {{app: web}}}}}}}}");
    under(Profile { default_constraints, ..Profile::default() }, "{kind: Pod, name: p, labels: {app: web, pod-template-hash: h}, spec: {nodeName: a}}", &[
        ("nothing selects the pod", "", "", [FITS; 3]),
        ("a Service", service, "", skewed),
        ("a StatefulSet", &controller("StatefulSet"), &owned("StatefulSet", "web"), skewed),
        ("a ReplicaSet to come", &controller("Deployment"), &owned("ReplicaSet", "web-h"), skewed),
        ("not a DaemonSet", &controller("DaemonSet"), &owned("DaemonSet", "web"), [FITS; 3]),
        ("an owner that is not read", "", &owned("ReplicationController", "web"), ["Unknown"; 3]),
        ("any constraint of its own replaces them", service, "spec: {topologySpreadConstraints: [{whenUnsatisfiable: ScheduleAnyway}]}", [FITS; 3]),
    ]);
}
