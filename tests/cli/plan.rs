//! What `podfit plan` and the remedies make of saved clusters. `tests/remedies/living.rs` carries such plans out.

use serde_json::{Value, json};
use testbed::objects::{
    deployment, items, merged, name, node, owned_by, pod_spec, reference, running_on, text, workload,
};

use crate::program::{Desk, Outcome, list, stored};

const ZONE: &str = "topology.kubernetes.io/zone";

/// Objects in the making, with a list of each kind that a test may leave empty.
#[derive(Default)]
struct Saved(Vec<Value>);

impl Saved {
    fn node(mut self, name: &str, cpu: &str, pool: &str, zone: &str) -> Self {
        self.0.push(stored(merged(
            node(name, cpu, "16Gi"),
            &json!({"metadata": {"labels": {"nodepool": pool, ZONE: zone}}}),
        )));
        self
    }

    /// A pod runs on each of `nodes`, or waits where that is empty.
    fn workload(mut self, kind: &str, app: &str, spec: &Value, nodes: &[&str]) -> Self {
        let owner = stored(merged(workload(kind, "shop", app, spec), &json!({"spec": {"replicas": nodes.len()}})));
        let refused =
            json!({"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}});
        for (index, node) in nodes.iter().enumerate() {
            let pod = merged(reference("v1", "Pod", "shop", &format!("{app}-{index}")), &owner["spec"]["template"]);
            let pod = stored(owned_by(&owner, pod));
            self.0.push(if node.is_empty() { merged(pod, &refused) } else { running_on(node, pod) });
        }
        self.with(owner)
    }

    fn web(self, app: &str, cpu: &str, nodes: &[&str]) -> Self {
        self.workload("Deployment", app, &pod_spec(cpu, "0"), nodes)
    }

    fn budget(self, name: &str, app: &str, allowed: u32) -> Self {
        let fields = json!({"spec": {"selector": {"matchLabels": {"app": app}}, "maxUnavailable": allowed}, "status": {"disruptionsAllowed": allowed}});
        self.with(stored(merged(reference("policy/v1", "PodDisruptionBudget", "shop", name), &fields)))
    }

    fn with(mut self, object: Value) -> Self {
        self.0.push(object);
        self
    }

    fn run(&self, arguments: &[&str], release: &[Value]) -> Outcome {
        let desk = Desk::new();
        let no_budgets = json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudgetList", "items": []});
        // Pods of one namespace alone would not show how full the nodes are.
        let first_node = self.0.iter().find(|object| object["kind"] == "Node").map(name).unwrap_or_default();
        let neighbour = stored(running_on(first_node, testbed::objects::pod("system", "agent", "0", "0")));
        let owned = json!({"metadata": {"annotations": {"kubernetes.io/config.mirror": "static"}}});
        let has_pods = self.0.iter().any(|object| object["kind"] == "Pod");
        let objects = [self.0.clone(), Vec::from_iter(has_pods.then(|| merged(neighbour, &owned)))].concat();
        desk.write("cluster.json", format!("{}{no_budgets}", list(&objects)));
        desk.write("release.json", list(release));
        let what_if: &[&str] = if release.is_empty() { &[] } else { &["--what-if", "release.json"] };
        desk.run(&[arguments, &["-f", "cluster.json"], what_if].concat())
    }

    fn plan(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[&["plan", "-o", "json"], arguments].concat(), &[]).answer()).unwrap()
    }

    fn remedies(&self, subject: &str) -> Vec<Value> {
        items(&self.run(&["explain", subject, "-o", "json"], &[]).diagnoses()[0]["status"]["remedies"]).to_vec()
    }
}

fn two_nodes() -> Saved {
    Saved::default().node("a", "4", "general", "zone-a").node("b", "4", "general", "zone-b")
}

/// Each node that is copied, with how many times.
fn bought(remedies: &[Value]) -> Vec<(&str, u64)> {
    let copies = remedies.iter().flat_map(|remedy| items(&remedy["steps"])).filter(|step| step["op"] == "CloneNode");
    copies.map(|step| (text(&step["target"]["name"]), step["count"].as_u64().unwrap_or(1))).collect()
}

fn nodes_bought(remedies: &[Value]) -> u64 {
    bought(remedies).iter().map(|(_, count)| count).sum()
}

#[test]
fn a_remedy_adds_the_fewest_nodes_for_all_replicas() {
    let remedies = two_nodes().web("base", "4", &["a", "b"]).web("web", "900m", &[""; 18]).remedies("deploy/web");
    assert_eq!(
        (nodes_bought(&remedies[..1]), &remedies[0]["places"], &remedies[0]["verified"]),
        (5, &json!(18), &json!(true))
    );
}

#[test]
fn a_plan_s_summary_tells_larger_nodes_from_more() {
    let plan = two_nodes().web("base", "4", &["a", "b"]).web("big", "6", &[""]).plan(&[]);
    assert_eq!(plan["summary"], "1 pod waits. One larger node of pool general would place the pod.");
}

#[test]
fn a_pod_that_nothing_replaces_is_not_said_to_run_elsewhere() {
    let bare = |name, node| running_on(node, stored(testbed::objects::pod("shop", name, "3", "0")));
    let remedies = two_nodes().with(bare("x", "a")).with(bare("y", "b")).web("big", "2", &[""]).remedies("deploy/big");
    let eviction = remedies.iter().find(|remedy| remedy["action"] == "FreeCapacity").expect("an eviction");
    assert!(text(&eviction["description"]).ends_with("with the node cordoned meanwhile."), "{eviction}");
}

fn in_pool(pool: &str, cpu: &str) -> Value {
    merged(pod_spec(cpu, "0"), &json!({"nodeSelector": {"nodepool": pool}}))
}

fn two_pools() -> Saved {
    Saved::default().node("a", "4", "a", "zone-a").node("b", "4", "b", "zone-a")
}

fn planned(cluster: &Saved, arguments: &[&str], release: &[Value]) -> Value {
    serde_json::from_str(&cluster.run(&[&["plan", "-o", "json"], arguments].concat(), release).answer()).unwrap()
}

#[test]
fn a_plan_buys_for_a_hook_whatever_else_the_release_holds() {
    let full = two_pools().web("base", "3", &["a", "b"]);
    let annotated = json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}});
    let hook = merged(workload("Job", "shop", "migrate", &in_pool("b", "2")), &annotated);
    let web = workload("Deployment", "shop", "web", &in_pool("a", "2"));
    assert_eq!(bought(items(&planned(&full, &[], std::slice::from_ref(&hook))["actions"])), [("b", 1)]);
    assert_eq!(bought(items(&planned(&full, &[], &[web, hook])["actions"])), [("a", 1), ("b", 1)]);
}

#[test]
fn a_released_cron_job_needs_a_node_after_a_drain_or_an_outage_too() {
    let job = json!({"spec": {"template": {"spec": in_pool("b", "2")}}});
    let nightly = merged(reference("batch/v1", "CronJob", "shop", "nightly"), &json!({"spec": {"jobTemplate": job}}));
    for (arguments, waiting) in [(&[][..], 0), (&["--lose", "b"], 1), (&["--drain", "b"], 1)] {
        let plan = planned(&two_pools().web("base", "1", &["a"]), arguments, std::slice::from_ref(&nightly));
        assert_eq!(plan["pods"]["waiting"].as_u64().unwrap_or(0), waiting, "{plan}");
    }
}

#[test]
fn a_job_that_has_ended_does_not_run_again_when_it_is_applied_unchanged() {
    let manifest = workload("Job", "shop", "seed", &in_pool("b", "2"));
    for end in ["Complete", "Failed"] {
        let ended = json!({"spec": {"completions": 1}, "status": {"conditions": [{"type": end, "status": "True"}]}});
        let cluster = two_pools().web("base", "3", &["a", "b"]).with(stored(merged(manifest.clone(), &ended)));
        assert_eq!(planned(&cluster, &[], std::slice::from_ref(&manifest))["verdict"], "Clear");
    }
}

#[test]
fn the_pods_that_a_job_loses_add_up_against_its_backoff_limit() {
    for (pods, flag, cause) in [(6, "--drain", None), (7, "--drain", Some("JobFails")), (7, "--lose", Some("JobFails"))]
    {
        let nodes = [vec!["a"; pods], vec!["b"]].concat();
        let plan = two_pools().workload("Job", "train", &pod_spec("100m", "0"), &nodes).plan(&[flag, "a"]);
        assert_eq!(plan["impact"][0]["cause"].as_str(), cause, "{plan}");
    }
}

#[test]
fn a_cordon_and_its_taint_are_shown_as_one() {
    let cordon = json!({"spec": {"unschedulable": true, "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]}});
    let cluster = Saved::default().with(stored(merged(node("a", "4", "16Gi"), &cordon))).web("web", "1", &[""]);
    let printed = cluster.run(&["explain", "deploy/web"], &[]).answer();
    assert_eq!(printed.matches("- cordoned").count(), 1, "{printed}");
}

#[test]
fn moving_a_pod_comes_first_only_if_it_has_somewhere_to_go_and_its_budget_allows() {
    let first = |cluster: Saved| cluster.web("big", "3500m", &[""]).remedies("deploy/big")[0].clone();
    let roomy = || two_nodes().web("auth", "1", &["a", "b"]);
    let moved = first(roomy().budget("auth", "auth", 1));
    assert!(moved["action"] == "FreeCapacity" && text(&moved["command"]).contains("/eviction"), "{moved}");
    assert_eq!(first(roomy().budget("auth", "auth", 0))["action"], "AddNode");
    assert_eq!(first(two_nodes().web("auth", "3", &["a", "b"]))["action"], "AddNode");
}

#[test]
fn a_managed_template_gets_its_source_and_no_command() {
    let mistyped = merged(pod_spec("1", "0"), &json!({"nodeSelector": {"nodepool": "generl"}}));
    for (metadata, source) in [
        (json!({"annotations": {"meta.helm.sh/release-name": "store"}}), "Helm release store"),
        (
            json!({"annotations": {"argocd.argoproj.io/tracking-id": "prod:apps/Deployment:shop/web"}}),
            "application prod",
        ),
        (json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}), "Flux Kustomization apps"),
    ] {
        let mut cluster = two_nodes().workload("Deployment", "web", &mistyped, &[""]);
        let owner = cluster.0.pop().unwrap();
        let remedy = &cluster.with(merged(owner, &json!({"metadata": metadata}))).remedies("deploy/web")[0];
        let says = |words| text(&remedy["description"]).contains(words);
        assert!(
            says(source) && says("nodeSelector.nodepool is \"general\"") && remedy["command"].is_null(),
            "{remedy}"
        );
    }
}

#[test]
fn workloads_share_new_nodes_and_a_mistake_is_corrected() {
    let mistyped = merged(pod_spec("100m", "0"), &json!({"nodeSelector": {"nodepool": "generl"}}));
    let unmet = merged(pod_spec("100m", "0"), &json!({"nodeSelector": {"accelerator": "tpu"}}));
    let cluster = two_nodes().web("base", "3500m", &["a", "b"]).web("x", "1200m", &[""]).web("y", "1200m", &["", ""]);
    let plan = cluster
        .workload("Deployment", "typo", &mistyped, &[""])
        .workload("Deployment", "lost", &unmet, &[""])
        .plan(&[]);
    let actions: Vec<_> = items(&plan["actions"]).iter().map(|action| text(&action["action"])).collect();
    assert_eq!((actions, nodes_bought(items(&plan["actions"]))), (vec!["AddNode", "FixSelector"], 1));
    assert_eq!((&plan["pods"], &plan["verified"]), (&json!({"waiting": 5, "placed": 4}), &json!(true)));
}

#[test]
fn a_new_node_starts_the_daemons_that_are_crowded_out_of_its_model() {
    let agent = stored(workload("DaemonSet", "shop", "agent", &pod_spec("1", "0")));
    let cluster = two_nodes().web("base", "4", &["a", "b"]).with(agent);
    let plan = cluster.web("wide", "3500m", &[""]).web("web", "1", &[""; 5]).plan(&[]);
    assert_eq!((&plan["pods"], &plan["verified"]), (&json!({"waiting": 6, "placed": 6}), &json!(true)), "{plan}");
}

#[test]
fn a_larger_node_has_room_for_the_pods_that_would_reach_it_first() {
    let cluster = two_nodes().web("base", "4", &["a", "b"]).web("small", "500m", &[""]).web("huge", "16", &[""]);
    let remedies = cluster.remedies("deploy/huge");
    assert_eq!((nodes_bought(&remedies[..1]), &remedies[0]["steps"][0]["allocatable"]["cpu"]), (1, &json!("16500m")));
}

#[test]
fn a_drain_strands_the_running_pods_of_a_workload_that_waits_already() {
    let cluster = two_nodes().web("base", "4", &["b"]).web("web", "2", &["a", "a", "", "", ""]);
    let cluster = cluster.with(stored(testbed::objects::new_namespace("other")));
    for scope in ["shop", "other"] {
        let plan = cluster.plan(&["--drain", "a", "-n", scope]);
        let impact = &plan["impact"][0];
        assert_eq!(json!([plan["verdict"], impact["before"], impact["after"]]), json!(["Fails", 2, 0]), "{plan}");
        assert_eq!(nodes_bought(items(&plan["actions"])), 3, "{plan}");
    }
}

fn with_class(cluster: Saved) -> Saved {
    let class = reference("scheduling.k8s.io/v1", "PriorityClass", "", "urgent");
    cluster.with(stored(merged(class, &json!({"value": 100}))))
}

fn verifies(remedies: &[Value], action: &str) -> bool {
    remedies.iter().any(|remedy| remedy["action"] == action && remedy["verified"] == true)
}

#[test]
fn preempting_is_not_verified_where_the_victim_is_left_to_chance() {
    let cluster = two_nodes().web("x", "1", &["a"]).web("y", "1", &["a"]).web("z", "2500m", &["b"]);
    let remedies = with_class(cluster.web("web", "3", &[""])).remedies("deploy/web");
    assert!(verifies(&remedies, "AddNode") && !verifies(&remedies, "RaisePriority"), "{remedies:?}");
}

#[test]
fn a_pod_that_preempts_its_sibling_is_no_gain() {
    let important = merged(pod_spec("2", "0"), &json!({"priority": 1000}));
    let cluster = Saved::default().node("a", "4", "general", "zone-a").workload("Deployment", "db", &important, &["a"]);
    let mut cluster = cluster.workload("StatefulSet", "web", &pod_spec("2", "0"), &["", "a"]);
    let owner = merged(cluster.0.pop().unwrap(), &json!({"spec": {"podManagementPolicy": "Parallel"}}));
    let remedies = with_class(cluster.with(owner)).remedies("sts/web");
    assert!(verifies(&remedies, "AddNode") && !verifies(&remedies, "RaisePriority"), "{remedies:?}");
}

#[test]
fn a_plan_buys_the_cheaper_size_and_enough_for_any_order() {
    let sizes = two_nodes().node("s", "1", "small", "zone-a").web("base", "4", &["a", "b"]).web("fill", "1", &["s"]);
    assert_eq!(bought(items(&sizes.web("web", "700m", &[""]).plan(&[])["actions"])), [("s", 1)]);
    // A small pod on each node would spoil it for a large one.
    let mixed =
        two_nodes().web("base", "4", &["a", "b"]).web("small", "900m", &[""; 2]).web("large", "3200m", &[""; 2]);
    assert_eq!(nodes_bought(items(&mixed.plan(&[])["actions"])), 4);
}

#[test]
fn a_drain_hangs_on_the_second_pod_until_a_node_is_added() {
    let cluster = two_nodes().web("base", "4", &["b"]).web("db", "1500m", &["a", "a"]).budget("db", "db", 1);
    let plan = cluster.plan(&["--drain", "a"]);
    assert_eq!((items(&plan["blockedEvictions"]).len(), &plan["blockedEvictions"][0]["budget"]), (1, &json!("db")));
    assert_eq!((&plan["pods"], nodes_bought(items(&plan["actions"]))), (&json!({"waiting": 1, "placed": 1}), 1));
    assert_eq!(cluster.run(&["plan", "--drain", "a", "--exit-code"], &[]).status, 1);
}

#[test]
fn a_drain_names_what_it_loses_and_what_two_budgets_hold() {
    let scratch = merged(pod_spec("100m", "0"), &json!({"volumes": [{"name": "tmp", "emptyDir": {}}]}));
    let bare = stored(running_on(
        "a",
        merged(reference("v1", "Pod", "shop", "notebook"), &json!({"spec": pod_spec("100m", "0")})),
    ));
    let cluster = two_nodes().workload("Deployment", "cache", &scratch, &["a"]).with(bare);
    let cluster = cluster.web("db", "100m", &["a"]).budget("one", "db", 1).budget("other", "db", 1);
    cluster.run(&["plan", "--drain", "a"], &[]).says(&[
        "--force for pod shop/notebook",
        "--delete-emptydir-data for pod shop/cache-0",
        "under two budgets",
    ]);
}

#[test]
fn an_outage_replaces_replicas_but_not_a_stateful_pod() {
    let cluster =
        two_nodes().web("web", "3", &["a", "b"]).workload("StatefulSet", "db", &pod_spec("100m", "0"), &["a"]);
    let plan = cluster.plan(&["--lose", &format!("{ZONE}=zone-a")]);
    let told = |each: &Value| {
        format!(
            "{} {} {}/{}",
            text(&each["workloadRef"]["name"]),
            text(&each["cause"]),
            each["placed"],
            each["waiting"]
        )
    };
    assert_eq!(
        items(&plan["workloads"]).iter().map(told).collect::<Vec<_>>(),
        ["web NodesFull 1/1", "db PredecessorStuck 0/1"]
    );
    assert_eq!(bought(items(&plan["actions"])), [("b", 1)]);
}

#[test]
fn what_is_unknown_or_unread_is_no_all_clear() {
    let cluster = two_nodes().web("web", "1", &["a"]);
    cluster.run(&["plan", "--drain", "c"], &[]).refuses_with(&["no node \"c\""]);
    cluster.run(&["plan", "--lose", "rack=7"], &[]).refuses_with(&["no node matches"]);
    for command in ["plan", "explain"] {
        cluster.run(&[command, "-n", "shopp", "--exit-code"], &[]).refuses_with(&["\"shopp\"", "Did you mean shop?"]);
    }
    two_nodes().run(&["plan"], &[]).refuses_with(&["no pods"]);
    let desk = Desk::new();
    desk.write("cluster.json", list(&cluster.0));
    desk.run(&["plan", "-f", "cluster.json", "--drain", "a"]).says(&["PodDisruptionBudgets were not read"]);
}

#[test]
fn a_gate_follows_the_release_as_it_would_go() {
    let cluster = two_nodes().web("web", "1800m", &["a", "a", "b", "b"]).web("old", "9", &[""]);
    let web = |image: &str, fields: Value| {
        let mut spec = pod_spec("1800m", "0");
        spec["containers"][0]["image"] = json!(image);
        merged(deployment("shop", "web", 4, &spec), &json!({"spec": fields}))
    };
    let surging = json!({"strategy": {"rollingUpdate": {"maxUnavailable": 0}}});
    let target = json!({"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 5, "maxReplicas": 9});
    let autoscaler =
        merged(reference("autoscaling/v2", "HorizontalPodAutoscaler", "shop", "web"), &json!({"spec": target}));
    let quota = merged(reference("v1", "ResourceQuota", "shop", "team"), &json!({"spec": {"hard": {"pods": "5"}}}));
    let mut misplaced = web("app:2", json!({}));
    misplaced["spec"]["template"]["spec"]["containers"][0]["requests"] = json!({"cpu": "20"});
    for (release, status) in [
        (vec![web("registry.example/app:1", surging.clone())], 0),
        (vec![web("app:2", json!({}))], 0),
        (vec![web("app:2", surging)], 1),
        (vec![autoscaler], 1),
        (vec![quota, deployment("shop", "tiny", 1, &pod_spec("1m", "0"))], 1),
        (vec![misplaced], 2),
    ] {
        for command in ["plan", "explain"] {
            let outcome = cluster.run(&[command, "--exit-code"], &release);
            assert_eq!(outcome.status, status, "{command} {}: {}{}", name(&release[0]), outcome.stdout, outcome.stderr);
        }
    }
}

#[test]
fn an_outage_of_more_pods_than_one_wave_replaces_every_pod_that_has_room() {
    let large = |name, cpu| {
        let room = json!({"pods": "3000"});
        stored(merged(node(name, cpu, "16Gi"), &json!({"status": {"allocatable": room, "capacity": room}})))
    };
    for (room, after, fails) in [("2500m", 2499, false), ("2200m", 2199, true)] {
        let cluster = Saved::default().with(large("b", room)).with(large("a", "4"));
        let plan = cluster.web("web", "1m", &["a"; 2499]).web("till", "1m", &["b"]).plan(&["--lose", "a"]);
        let web = &plan["impact"][0];
        assert_eq!(json!([web["after"], web["cause"] == "NodesFull"]), json!([after, fails]), "{web}");
    }
}
