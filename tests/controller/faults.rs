//! After each fault, the diagnoses converge with none lost, orphaned or doubled.

use std::time::Duration;

use crate::support::proxy::{Fault, Request};
use crate::support::{
    Detour, POD_DIAGNOSES, Stage, WORKLOAD_DIAGNOSES, cluster_role, complaints, free_cpu, let_stragglers_land, metric,
    scenarios, unlike_pod, wait_for_metric,
};
use serde_json::{Value, json};
use testbed::objects::{items, merged, name, new_namespace, pod, reference};
use testbed::wait_for;

scenarios! {
    writes_fail:
        writes_are_refused,
        writes_hang_before_or_after_they_take_effect,
        podfit_is_killed_in_the_middle_of_a_write,
        a_permission_is_withdrawn_and_restored,
        one_namespace_starves_no_other;
    the_cluster_is_strange:
        a_watch_expires_after_missing_changes,
        someone_edits_deletes_or_invents_a_diagnosis,
        a_namespace_is_terminating,
        a_pod_is_recreated_under_the_same_name,
        pods_have_the_longest_name_or_a_thousand_rules,
        a_finalizer_holds_a_diagnosis_that_is_needed_again,
        a_role_allows_a_list_and_not_its_watch,
        an_object_that_cannot_be_decoded_makes_its_kind_unread,
        an_optional_api_arrives_late;
}

/// The watch cache streams only with a newer etcd than conda-forge has. Without the cache, the server does so anyway.
#[test]
fn lists_are_streamed_where_the_server_can() {
    Stage::play(&["--watch-cache=false"], &[("no_page_is_asked_for", no_page_is_asked_for)]);
}

fn no_page_is_asked_for(stage: &Stage) {
    let proxy = stage.proxy();
    let controller = stage.controller_behind(&proxy, &["--watch-timeout", "5s"]);
    misses_changes_and_catches_up(stage, &proxy);
    let resumed = |request: &Request| request.is_for("nodes") && !request.target.contains("sendInitialEvents");
    wait_for("a watch to take over from a quiet list", || proxy.requests(resumed).pop());
    let pages = proxy.requests(|request| request.target.contains("limit="));
    assert!(pages.is_empty(), "{pages:#?}");
    assert_eq!(complaints(&controller), [""; 0]);
}

/// Waits for five matching requests. Retries at a steady pace of up to a second would come sooner than allowed here.
#[track_caller]
fn assert_backs_off(proxy: &Detour, matching: impl Fn(&Request) -> bool) {
    let attempts = wait_for("five attempts", || Some(proxy.requests(&matching)).filter(|found| found.len() >= 5));
    let span = attempts[4].time - attempts[0].time;
    assert!(span > Duration::from_millis(4500), "five attempts within {span:?}");
}

fn a_watch_expires_after_missing_changes(stage: &Stage) {
    let proxy = stage.proxy();
    let _controller = stage.controller_behind(&proxy, &[]);
    misses_changes_and_catches_up(stage, &proxy);
}

fn misses_changes_and_catches_up(stage: &Stage, proxy: &Detour) {
    stage.add_neighbour(0);
    let [staying, leaving] = ["staying", "leaving"].map(|name| stage.waiting_pod(name));
    stage.assert_converges_on([&staying, &leaving]);

    proxy.mute_watches();
    stage.delete(&leaving);
    stage.delete(&reference("v1", "Pod", "default", "neighbour-0"));
    stage.delete(&stage.wait_for_cause(&staying, "NodesFull"));
    stage.delete(&stage.wait_for_workload("staying", |_| true));
    let new = stage.waiting_pod("new");
    let_stragglers_land();
    assert_eq!(stage.diagnosis_of(&new), None, "the proxy let a change through");
    proxy.expire_watches();
    stage.assert_converges_on([&staying, &new]);
    stage.wait_for_status(&staying, |status| free_cpu(status) == "1");
}

fn writes_are_refused(stage: &Stage) {
    let proxy = stage.proxy();
    let controller = stage.controller_behind(&proxy, &[]);
    let mut pods = Vec::new();
    // A conflict comes from admission too, and then does not mean that the event exists.
    for (status, resource) in [(429, POD_DIAGNOSES), (500, "events"), (409, "events"), (503, WORKLOAD_DIAGNOSES)] {
        let earlier = proxy.requests(Request::is_write).pop().map(|request| request.time);
        let is_affected = move |request: &Request| request.is_write() && request.is_for(resource);
        proxy.inject(Fault::Refuse(status), is_affected);
        pods.push(stage.waiting_pod(&format!("pod-{status}")));
        assert_backs_off(&proxy, |request| is_affected(request) && Some(request.time) > earlier);
        proxy.heal();
        stage.assert_converges_on(&pods);
    }
    assert!(metric(&controller, "podfit_errors_total", &[r#"operation="write""#]) >= 12.0);

    proxy.inject(Fault::Refuse(500), Request::is_write);
    stage.delete(&pods.remove(0));
    stage.add_neighbour(0);
    for method in ["DELETE", "PUT"] {
        wait_for("a refused write", || proxy.requests(|request| request.method == method).pop());
    }
    proxy.heal();
    stage.wait_for_status(&pods[0], |status| free_cpu(status) == "995m");
    stage.assert_converges_on(&pods);
}

fn writes_hang_before_or_after_they_take_effect(stage: &Stage) {
    let proxy = stage.proxy();
    let _controller = stage.controller_behind(&proxy, &["--request-timeout", "3s"]);
    let faults = [
        (Fault::Hang, WORKLOAD_DIAGNOSES),
        (Fault::LoseAnswer, WORKLOAD_DIAGNOSES),
        (Fault::Hang, POD_DIAGNOSES),
        (Fault::LoseAnswer, POD_DIAGNOSES),
        (Fault::LoseAnswer, "events"),
    ];
    let pods = faults.iter().enumerate().map(|(index, &(fault, resource))| {
        let team = format!("team-{index}");
        stage.create(&new_namespace(&team));
        let pod = pod(&team, "web", "2", "1Gi");
        let is_affected =
            move |request: &Request| request.is_write() && request.is_for(resource) && request.is_for(&team);
        proxy.inject(fault, is_affected.clone());
        let pod = stage.create(&pod);
        wait_for("a write that hangs", || proxy.requests(&is_affected).pop());
        pod
    });
    let pods: Vec<_> = pods.collect();
    proxy.heal();
    stage.assert_converges_on(&pods);
}

fn a_permission_is_withdrawn_and_restored(stage: &Stage) {
    let proxy = stage.proxy();
    let controller = stage.controller_behind(&proxy, &[]);
    let [staying, leaving] = ["staying", "leaving"].map(|name| stage.waiting_pod(name));
    stage.assert_converges_on([&staying, &leaving]);

    let rules = stage.withdraw(POD_DIAGNOSES);
    stage.delete(&leaving);
    let new = stage.waiting_pod("new");
    wait_for_metric(&controller, "podfit_errors_total", &[r#"operation="write""#], |errors| errors >= 2.0);
    stage.set_rules(&rules);
    stage.assert_converges_on([&staying, &new]);

    // The server checks a watch's rights only as it opens.
    stage.withdraw("pods");
    let withdrawn = std::time::Instant::now();
    proxy.expire_watches();
    assert_backs_off(&proxy, |request| request.is_for("pods") && request.time > withdrawn);
    assert_eq!(stage.diagnoses().len(), 2, "pods that cannot be listed are not gone");
    stage.delete(&new);
    stage.set_rules(&rules);
    stage.assert_converges_on([&staying]);
}

fn podfit_is_killed_in_the_middle_of_a_write(stage: &Stage) {
    let proxy = stage.proxy();
    let mut pods = Vec::new();
    for (fault, resource) in [
        (Fault::LoseAnswer, POD_DIAGNOSES),
        (Fault::LoseAnswer, WORKLOAD_DIAGNOSES),
        (Fault::Hang, "events"),
        (Fault::LoseAnswer, "events"),
    ] {
        let controller = stage.controller_behind(&proxy, &[]);
        stage.assert_converges_on(&pods);
        let is_affected = move |request: &Request| request.is_write() && request.is_for(resource);
        let earlier = proxy.requests(is_affected).len();
        proxy.inject(fault, is_affected);
        pods.push(stage.waiting_pod(&format!("pod-{}", pods.len())));
        wait_for("a write in flight", || (proxy.requests(is_affected).len() > earlier).then_some(()));
        drop(controller);
        proxy.heal();
    }
    let _controller = stage.controller(&[]);
    stage.assert_converges_on(&pods);
}

fn one_namespace_starves_no_other(stage: &Stage) {
    let [hanging, capped] = ["hanging", "capped"].map(|team| stage.create(&new_namespace(team)));
    let none = json!({"count/schedulingdiagnoses.podfit.dev": "0", "count/workloaddiagnoses.podfit.dev": "0"});
    let quota = json!({"spec": {"hard": none}, "status": {"hard": none, "used": none}});
    let quota = stage.create(&merged(reference("v1", "ResourceQuota", "capped", "none"), &quota));
    // More than may be in flight in all. Their selector keeps them out of each other's proofs, which takes less time.
    let apart = |index| json!({"spec": {"nodeSelector": {format!("team-{index}"): "yes"}}});
    let create = |index| stage.create(&merged(unlike_pod(name(&hanging), &format!("p{index}")), &apart(index)));
    let mut pods: Vec<_> = (0..70).map(create).collect();
    pods.extend((0..20).map(|index| stage.waiting_pod_in(name(&capped), &format!("p{index}"))));
    let proxy = stage.proxy();
    proxy.inject(Fault::Hang, |request| request.is_for("hanging") && !request.is_for("events"));
    // No write that hangs ends within this test, so none that waited behind them would be made.
    let controller = stage.controller_behind(&proxy, &["--request-timeout", "1h"]);
    for resource in [POD_DIAGNOSES, WORKLOAD_DIAGNOSES] {
        wait_for("a hanging write", || {
            proxy.requests(|request| request.is_for("hanging") && request.is_for(resource)).pop()
        });
        assert_backs_off(&proxy, |request| request.is_for("capped") && request.is_for(resource));
    }
    let other = stage.waiting_pod("other");
    stage.assert_converges_on([&other]);
    pods.iter().for_each(|pod| drop(stage.wait_for_events(pod, 1)));
    assert_eq!(complaints(&controller).len(), 2, "one for each resource: {:#?}", complaints(&controller));

    stage.delete(&quota);
    stage.assert_converges_on(pods[70..].iter().chain([&other]));
}

fn someone_edits_deletes_or_invents_a_diagnosis(stage: &Stage) {
    let _controller = stage.controller(&[]);
    let pod = stage.waiting_pod("web");
    stage.assert_converges_on([&pod]);
    let content = |diagnosis: &Value| {
        let status = merged(diagnosis["status"].clone(), &json!({"lastTransitionTime": null}));
        json!([status, diagnosis["spec"], diagnosis["metadata"]["labels"], diagnosis["metadata"]["ownerReferences"]])
    };
    let edits = [
        json!({"status": {"summary": "All is well."}}),
        json!({"status": {"cause": "None"}}),
        json!({"status": null}),
        json!({"metadata": {"labels": null, "ownerReferences": null}}),
    ];
    let originals = [stage.wait_for_cause(&pod, "NodesFull"), stage.wait_for_workload("web", |_| true)];
    for edit in edits.iter().map(Some).chain([None]) {
        originals
            .iter()
            .for_each(|original| edit.map_or_else(|| stage.delete(original), |edit| drop(stage.patch(original, edit))));
        for original in &originals {
            let is_repaired = |diagnosis: &Value| content(diagnosis) == content(original);
            wait_for(&format!("the repair of {edit:?}"), || stage.get(original).filter(is_repaired));
        }
    }
    for original in &originals {
        let theirs = json!({"labels": {"backup": "never"}, "annotations": {"ticket": "OPS-1"}});
        stage.patch(original, &json!({"metadata": theirs, "status": {"cause": "None"}}));
        let updated =
            wait_for("an update", || stage.get(original).filter(|found| found["status"]["cause"] == "NodesFull"));
        assert_eq!(merged(updated["metadata"].clone(), &theirs), updated["metadata"]);

        let invented = json!({"metadata": {"name": "no-such-pod", "resourceVersion": null, "uid": null}});
        let path = stage.path(original);
        stage.request("POST", path.trim_end_matches(name(original)), Some(&merged(original.clone(), &invented)));
    }
    stage.assert_converges_on([&pod]);
}

fn a_finalizer_holds_a_diagnosis_that_is_needed_again(stage: &Stage) {
    let controller = stage.controller(&[]);
    let first = stage.waiting_pod("web");
    let held = stage.wait_for_cause(&first, "NodesFull");
    stage.patch(&held, &json!({"metadata": {"finalizers": ["example.com/archive"]}}));
    stage.delete(&first);
    wait_for("the deletion", || stage.get(&held).filter(|found| found["metadata"]["deletionTimestamp"].is_string()));
    let_stragglers_land();

    let second = stage.create(&pod("default", "web", "16", "1Gi"));
    stage.wait_for_cause(&second, "RequestTooLarge");
    stage.patch(&held, &json!({"metadata": {"finalizers": null}}));
    let is_new = |found: &Value| found["metadata"]["uid"] != held["metadata"]["uid"];
    wait_for("a new diagnosis", || stage.get(&held).filter(is_new));
    let deletions = metric(&controller, "podfit_writes_total", &[r#"object="diagnosis""#, r#"verb="delete""#]);
    assert_eq!(deletions, 1.0);
}

fn a_role_allows_a_list_and_not_its_watch(stage: &Stage) {
    let rules = stage.withdraw("limitranges");
    let only_list = json!({"apiGroups": [""], "resources": ["limitranges"], "verbs": ["list"]});
    let left = stage.get(&cluster_role()).expect("the chart's role")["rules"].take();
    stage.set_rules(&items(&left).iter().cloned().chain([only_list]).collect());
    let proxy = stage.proxy();
    let is_whole_list = |request: &Request| request.is_for("limitranges") && !request.is_watch();
    wait_for("the right to list", || {
        let mut listing = stage.command("kubectl");
        listing.env("KUBECONFIG", &stage.account).args(["get", "limitranges", "-A"]);
        listing.output().expect("kubectl runs").status.success().then_some(())
    });
    let _controller = stage.controller_behind(&proxy, &["--no-streaming-lists"]);
    let watches = || proxy.requests(|request| request.is_for("limitranges") && request.is_watch()).len();
    wait_for("four refused watches", || (watches() >= 4).then_some(()));
    assert_eq!(proxy.requests(is_whole_list).len(), 1);
    stage.set_rules(&rules);
    // By then the model had let go of the first.
    wait_for("a second list", || (proxy.requests(is_whole_list).len() == 2).then_some(()));
}

fn an_optional_api_arrives_late(stage: &Stage) {
    let controller = stage.controller(&[]);
    let pod = stage.waiting_pod("web");
    stage.wait_for_status(&pod, |status| status["autoscaler"]["state"] == "NotDetected");
    assert_eq!(metric(&controller, "podfit_errors_total", &[]), 0.0, "an absent optional API is no error");

    define_kind(stage, "karpenter.sh", "v1", "NodePool", "Cluster");
    let pool = |name, fields: Value| merged(reference("karpenter.sh/v1", "NodePool", "", name), &fields);
    stage.create(&pool("general", json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})));
    stage.wait_for_status(&pod, |status| {
        status["autoscaler"]["provider"].as_str().is_some_and(|name| name.eq_ignore_ascii_case("karpenter"))
    });
}

fn an_object_that_cannot_be_decoded_makes_its_kind_unread(stage: &Stage) {
    define_kind(stage, "scheduling.x-k8s.io", "v1alpha1", "PodGroup", "Namespaced");
    let controller = stage.controller(&[]);
    let group = reference("scheduling.x-k8s.io/v1alpha1", "PodGroup", "default", "train");
    let in_group = json!({"metadata": {"labels": {"scheduling.x-k8s.io/pod-group": "train"}}});
    let (damaged, sound) = (json!({"spec": {"minMember": "many"}}), json!({"spec": {"minMember": 3}}));
    let is_unread =
        |status: &Value| status["cause"] == "Undetermined" && status.to_string().contains("could not be decoded");

    stage.create(&merged(group.clone(), &damaged));
    let member = stage.create(&merged(pod("default", "member", "100m", "1Gi"), &in_group));
    stage.wait_for_status(&member, is_unread);
    assert_eq!(metric(&controller, "podfit_errors_total", &[r#"operation="decode""#]), 1.0);
    stage.patch(&group, &sound);
    stage.wait_for_cause(&member, "GangIncomplete");
    stage.patch(&group, &damaged);
    stage.wait_for_status(&member, is_unread);
    stage.delete(&group);
    stage.wait_for_cause(&member, "GangIncomplete");
}

/// With no schema, so that the server takes any object.
fn define_kind(stage: &Stage, group: &str, version: &str, kind: &str, scope: &str) {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    stage.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
        },
    }));
    wait_for("the new API", || stage.serves(&format!("{group}/{version}"), kind).then_some(()));
}

fn a_namespace_is_terminating(stage: &Stage) {
    let namespace = stage.create(&new_namespace("closing"));
    let doomed = stage.create(&pod("closing", "doomed", "2", "1Gi"));
    stage.request("DELETE", &stage.path(&namespace), None);
    let other = stage.waiting_pod("other");
    let proxy = stage.proxy();
    let _controller = stage.controller_behind(&proxy, &[]);
    stage.assert_converges_on([&other]);
    let attempts = proxy.requests(|request| request.is_for("closing"));
    assert!(attempts.is_empty(), "such a namespace never takes a new object again: {attempts:#?}");

    stage.delete(&doomed);
    stage.assert_converges_on([&other]);
}

fn a_pod_is_recreated_under_the_same_name(stage: &Stage) {
    let controller = stage.controller(&[]);
    let recreate = |old: &Value| {
        stage.delete(old);
        stage.waiting_pod("web-0")
    };
    let mut pod = stage.waiting_pod("web-0");
    stage.assert_converges_on([&pod]);
    for _ in 0..5 {
        pod = recreate(&pod);
    }
    stage.assert_converges_on([&pod]);

    drop(controller);
    pod = recreate(&pod);
    let _controller = stage.controller(&[]);
    stage.assert_converges_on([&pod]);
    let owner = &stage.wait_for_cause(&pod, "NodesFull")["metadata"]["ownerReferences"][0];
    assert_eq!(owner["uid"], pod["metadata"]["uid"]);
}

fn pods_have_the_longest_name_or_a_thousand_rules(stage: &Stage) {
    let _controller = stage.controller(&[]);
    let thousand = |rule: &dyn Fn(usize) -> Value| (0..1000).map(rule).collect::<Value>();
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let tolerations = thousand(&|index| json!({"key": format!("taint-{index}"), "operator": "Exists"}));
    let node_terms = |operator| {
        let terms =
            thousand(&|index| json!({"matchExpressions": [{"key": format!("key-{index}"), "operator": operator}]}));
        json!({"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": terms}}}})
    };
    let pod_terms = thousand(
        &|index| json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": format!("app-{index}")}}}),
    );
    let create = |name, spec: Value| stage.create(&merged(pod("default", name, "2", "1Gi"), &json!({"spec": spec})));
    let pods = [
        // Two that differ only at the end, and one with a dot wherever a name might be cut.
        stage.waiting_pod(&format!("{}1", "a".repeat(252))),
        stage.waiting_pod(&format!("{}2", "a".repeat(252))),
        stage.waiting_pod(&format!("{}a", "a.".repeat(126))),
        stage.waiting_pod(&format!("a{}aa", "a.".repeat(125))),
        create("tolerant", json!({"tolerations": tolerations})),
        create("easy", node_terms("DoesNotExist")),
    ];
    stage.assert_converges_on(&pods);
    // Past the limit on pod affinity terms, podfit says that it cannot tell.
    let aloof = create("aloof", json!({"affinity": {"podAntiAffinity": {required: pod_terms}}}));
    stage.wait_for_cause(&aloof, "Undetermined");
    let choosy = create("choosy", node_terms("Exists"));
    stage.wait_for_cause(&choosy, "NoMatchingNode");
    stage.wait_for_events(&choosy, 1);
    for diagnosis in stage.diagnoses().into_iter().chain(stage.workload_diagnoses()) {
        let size = merged(diagnosis, &json!({"metadata": {"managedFields": null}})).to_string().len();
        assert!(size <= 16 * 1024, "{size} bytes");
    }
}
