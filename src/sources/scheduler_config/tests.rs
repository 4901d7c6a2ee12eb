use serde_json::json;

use super::*;
use crate::cluster::Plugin::{self, *};

fn configuration(fields: &str) -> String {
    format!("apiVersion: {API_VERSION}\nkind: {KIND}\n{fields}")
}

fn profile(fields: &str) -> Profile {
    parse(configuration(fields).as_bytes()).unwrap().0[DEFAULT_SCHEDULER].clone()
}

#[test]
fn a_configuration_without_profiles_has_the_default_one_even_inside_a_config_map() {
    assert_eq!(profile("leaderElection: {leaderElect: false}"), Profile::default());
    let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "b", "config.yaml": configuration("")}});
    assert_eq!(parse(map.to_string().as_bytes()).unwrap().0[DEFAULT_SCHEDULER], Profile::default());
}

#[test]
fn plugins_run_in_the_order_that_the_scheduler_gives_them() {
    let only = "multiPoint: {disabled: [{name: '*'}], enabled: [{name: NodePorts}, {name: VolumeZone}]}";
    let cases: [(&str, &[Plugin]); 5] = [
        ("", &[NodePorts, VolumeZone]),
        ("filter: {enabled: [{name: VolumeZone}]}", &[VolumeZone, NodePorts]),
        ("filter: {enabled: [{name: TaintToleration}]}", &[NodePorts, VolumeZone, TaintToleration]),
        ("filter: {disabled: [{name: NodePorts}], enabled: [{name: NodePorts}]}", &[VolumeZone, NodePorts]),
        ("filter: {disabled: [{name: '*'}]}", &[]),
    ];
    for (filter, order) in cases {
        let read = profile(&format!("profiles: [{{plugins: {{{only}, {filter}}}}}]"));
        assert_eq!((read.filters.as_slice(), read.pre_filters), (order, vec![NodePorts, VolumeZone]), "{filter}");
        assert!(!read.preempts && !read.awaits_device_claims);
    }
}

#[test]
fn arguments_and_extenders_are_read() {
    let read = profile(
        "profiles:
- plugins: {permit: {enabled: [{name: Coscheduling}]}, score: {enabled: [{name: Trimaran, weight: 2}]}}
  pluginConfig:
  - {name: NodeResourcesFit, args: {ignoredResources: [a.io/x], ignoredResourceGroups: [b.io], scoringStrategy: {type: MostAllocated}}}
  - {name: DynamicResources, args: {bindingTimeout: 1m30s, filterTimeout: 5s}}
extenders:
- {urlPrefix: 'http://127.0.0.1', filterVerb: filter, managedResources: [{name: c.io/x, ignoredByScheduler: true}]}
- {urlPrefix: 'http://127.0.0.1', bindVerb: bind}",
    );
    assert_eq!(["a.io/x", "b.io/x", "c.io/x"].map(|name| read.ignores(name)), [false, true, true]);
    assert_eq!((read.binding_timeout.as_secs(), read.foreign_plugins), (90, vec!["Coscheduling".into()]));
    assert_eq!(read.extenders, [["c.io/x"]]);
}

#[test]
fn a_bad_file_is_refused_with_the_place_and_the_fault() {
    let args = |plugin: &str, args: &str| format!("profiles: [{{pluginConfig: [{{name: {plugin}, args: {args}}}]}}]");
    let spread =
        |rule: &str| args("PodTopologySpread", &format!("{{defaultingType: List, defaultConstraints: [{rule}]}}"));
    let added = |added: &str| args("NodeAffinity", &format!("{{addedAffinity: {added}}}"));
    for (fields, fault) in [
        ("profile: []".into(), "unknown field `profile`"),
        ("profiles: [{}, {}]".into(), "profiles[0] needs a schedulerName"),
        ("profiles: [{schedulerName: a}, {schedulerName: a}]".into(), "two profiles have the schedulerName \"a\""),
        ("profiles: [{plugins: {filters: {}}}]".into(), "which is no extension point"),
        ("profiles: [{plugins: {filter: {disabled: [NodePorts]}}}]".into(), "profiles[0].plugins.filter.disabled[0]"),
        ("profiles: [{plugins: {filter: {enabled: [{name: NodePort}]}}}]".into(), "Did you mean NodePorts?"),
        ("profiles: [{plugins: {preFilter: {disabled: [{name: NodePorts}]}}}]".into(), "NodePorts runs at filter but"),
        (args("NodeResourcesFit", "{ignoredResource: [a]}"), "unknown field `ignoredResource`"),
        (args("NodeResourcesFit", "{ignoredResourceGroups: [a.io/b]}"), "is no resource group"),
        (args("PodTopologySpread", "{defaultConstraints: [{maxSkew: 1}]}"), "need `defaultingType: List`"),
        (spread("{maxSkew: 1, topologyKey: a}"), "defaultConstraints[0] needs a whenUnsatisfiable"),
        (spread("{maxSkew: 1, topologykey: a}"), "unknown field defaultConstraints/0/topologykey"),
        (added("{required: {nodeSelectorTerms: []}}"), "unknown field addedAffinity/required"),
    ] {
        let said = parse(configuration(&fields).as_bytes()).unwrap_err();
        assert!(said.contains(fault), "{fields}: {said}");
    }
    for (text, fault) in [
        ("", "it holds no KubeSchedulerConfiguration"),
        ("{apiVersion: v1, kind: Pod}", "it holds no KubeSchedulerConfiguration"),
        ("{apiVersion: kubescheduler.config.k8s.io/v1beta2, kind: KubeSchedulerConfiguration}", "reads only"),
    ] {
        assert!(parse(text.as_bytes()).unwrap_err().contains(fault), "{text}");
    }
}
