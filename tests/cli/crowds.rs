//! Remedies while other workloads wait for the same room.

use serde_json::{Value, json};
use testbed::objects::{items, merged, name, node, owned_by, pod, reference, running_on};

use crate::program::{explain, stored};

/// The first remedy for a pod of this size, on a full node for which `others` pods of 12 cores wait too.
fn first_remedy(cpu: &str, others: usize) -> Value {
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    let waiting =
        |name: &str, cpu: &str| merged(pod("shop", name, cpu, "1Gi"), &json!({"status": {"conditions": [refusal]}}));
    let crowd = (0..others).map(|index| waiting(&format!("other-{index}"), &format!("{}m", 12_001 + index)));
    let own = [node("n", "16", "64Gi"), running_on("n", pod("ops", "filler", "16", "1Gi")), waiting("web", cpu)];
    let objects: Vec<_> = crowd.chain(own).map(stored).collect();
    let diagnoses = explain(&objects, &["web", "-n", "shop", "-o", "json"]).diagnoses();
    items(&diagnoses[0]["status"]["remedies"])[0].clone()
}

#[test]
fn a_large_pod_needs_a_node_for_each_that_may_come_before_it() {
    let remedy = first_remedy("12", 49);
    assert_eq!(
        json!([remedy["action"], remedy["verified"], remedy["steps"][0]["count"]]),
        json!(["AddNode", true, 50])
    );
}

#[test]
fn a_pod_that_fits_beside_any_other_needs_one_node() {
    let remedy = first_remedy("1", 99);
    assert_eq!(
        json!([remedy["action"], remedy["verified"], remedy["steps"][0]["count"]]),
        json!(["AddNode", true, null])
    );
}

#[test]
fn a_crowd_too_large_to_simulate_is_counted_by_the_bound() {
    for others in [190, 3000] {
        let remedy = first_remedy("12", others);
        let told = json!([remedy["action"], remedy["verified"], remedy["steps"][0]["count"]]);
        assert_eq!(told, json!(["AddNode", true, others + 1]));
    }
    let remedy = first_remedy("12", 5100);
    assert!(
        remedy["verified"] == false && remedy["cost"].as_str().unwrap().contains("may take the room first"),
        "{remedy}"
    );
}

#[test]
fn pods_that_wait_for_other_nodes_take_the_mark_from_nobody() {
    let elsewhere = json!({"spec": {"nodeSelector": {"pool": "absent"}}});
    let crowd = (1..=201).map(|size| merged(pod("noisy", &format!("p{size}"), &format!("{size}m"), "1Mi"), &elsewhere));
    let own =
        [node("n", "4", "8Gi"), running_on("n", pod("ops", "filler", "3", "1Gi")), pod("shop", "web", "2", "1Gi")];
    let objects: Vec<_> = crowd.chain(own).map(stored).collect();
    let diagnoses = explain(&objects, &["web", "-n", "shop", "-o", "json"]).diagnoses();
    let verified = items(&diagnoses[0]["status"]["remedies"]).iter().filter(|remedy| remedy["verified"] == true);
    assert_eq!(Vec::from_iter(verified.map(|remedy| &remedy["action"])), ["AddNode", "LowerRequests"]);
}

#[test]
fn a_job_is_its_own_workload_and_like_pods_of_unread_owners_are_one_however_many_wait() {
    let full = [node("n", "16", "64Gi"), running_on("n", pod("ops", "filler", "16", "1Gi"))];
    let cluster = |(api_version, kind): (&str, &str), owners: usize| {
        let pods = (0..owners).map(|index| {
            let owner = stored(reference(api_version, kind, "ci", &format!("build-{index}")));
            owned_by(&owner, pod("ci", &format!("{}-x", name(&owner)), "4", "1Gi"))
        });
        pods.chain(full.clone()).map(stored).collect::<Vec<_>>()
    };
    let affected = |kind, owners| {
        explain(&cluster(kind, owners), &["-o", "json"]).diagnoses()[0]["status"]["affectedPods"].clone()
    };
    let (job, runner) = (("batch/v1", "Job"), ("ci.acme.test/v1", "Runner"));
    assert_eq!([affected(job, 2), affected(job, 9), affected(runner, 2), affected(runner, 30)], [1, 1, 2, 30]);
    explain(&cluster(runner, 30), &[]).says(&[
        "Add 8 nodes",
        "it places 30 pods",
        "Runner build-0, and 29 more like it",
    ]);
}

/// A node with room for two of them, and Jobs whose one pod waits.
fn like_jobs(jobs: usize, selector: &Value) -> Vec<Value> {
    let labelled = merged(node("n", "16", "64Gi"), &json!({"metadata": {"labels": {"disk": "nvme"}}}));
    let mut objects = vec![stored(labelled), stored(running_on("n", pod("ops", "filler", "8", "1Gi")))];
    for index in 0..jobs {
        let own =
            json!({"metadata": {"labels": {"job-name": format!("j{index:04}")}}, "spec": {"nodeSelector": selector}});
        let pod = merged(pod("ci", &format!("j{index:04}-x"), "4", "1Gi"), &own);
        let spec = json!({"spec": {"template": {"metadata": own["metadata"], "spec": pod["spec"]}}});
        let job = stored(merged(reference("batch/v1", "Job", "ci", &format!("j{index:04}")), &spec));
        objects.extend([stored(owned_by(&job, pod)), job]);
    }
    objects
}

#[test]
fn like_jobs_share_an_analysis_and_each_gets_the_answer_that_it_would_get_alone() {
    let objects = like_jobs(2, &json!({"disk": "nvmee"}));
    let together = explain(&objects, &["-o", "json"]).diagnoses();
    for (diagnosis, job) in together.iter().zip(["j0000", "j0001"]) {
        let alone = explain(&objects, &[&format!("job/{job}"), "-n", "ci", "-o", "json"]).diagnoses();
        assert_eq!(diagnosis["status"]["remedies"], alone[0]["status"]["remedies"]);
        let remedy = &diagnosis["status"]["remedies"][0];
        assert_eq!(json!([remedy["action"], remedy["verified"]]), json!(["FixSelector", true]));
        assert!(remedy["command"].as_str().unwrap().contains(job), "{remedy}");
    }
    assert!(!together[1].to_string().contains("j0000"), "{}", together[1]);
}

#[test]
fn a_job_that_a_tool_manages_gets_no_command_from_its_like() {
    let mut objects = like_jobs(2, &json!({"disk": "nvmee"}));
    objects.last_mut().unwrap()["metadata"]["annotations"] = json!({"meta.helm.sh/release-name": "ci"});
    let diagnoses = explain(&objects, &["-o", "json"]).diagnoses();
    let have_commands = diagnoses.iter().map(|each| each["status"]["remedies"][0]["command"].is_string());
    assert_eq!(Vec::from_iter(have_commands), [true, false]);
}

#[test]
fn each_of_a_flood_of_like_jobs_has_a_verified_remedy_and_the_text_shows_a_few() {
    let mut objects = like_jobs(1201, &json!({}));
    objects.push(stored(running_on("n", pod("ops", "rest", "8", "1Gi"))));
    let diagnoses = explain(&objects, &["-o", "json"]).diagnoses();
    assert_eq!(diagnoses.len(), 1201);
    for remedy in diagnoses.iter().map(|diagnosis| &diagnosis["status"]["remedies"][0]) {
        assert_eq!(
            json!([remedy["action"], remedy["verified"], remedy["steps"][0]["count"]]),
            json!(["AddNode", true, 301])
        );
    }
    explain(&objects, &[]).says(&["of Job j0009", "The same holds for 1191 more Jobs. Not shown: ci/j0010, ci/j0011"]);
}

#[test]
fn one_node_is_not_enlarged_for_more_pods_than_a_node_runs() {
    let by_hand = json!({"metadata": {"labels": {"nodepool": "general", "disk": "nvme"}}});
    let in_pool = |name| merged(node(name, "4", "64Gi"), &json!({"metadata": {"labels": {"nodepool": "general"}}}));
    let nodes = [merged(in_pool("a"), &by_hand), in_pool("b"), in_pool("c")];
    for (pods, is_offered) in [(3, true), (111, false)] {
        let selecting = json!({"spec": {"nodeSelector": {"disk": "nvme"}}});
        let waiting = (0..pods).map(|index| merged(pod("shop", &format!("web-{index}"), "1", "1Mi"), &selecting));
        let filler = running_on("a", pod("ops", "filler", "4", "1Gi"));
        let objects: Vec<_> = waiting.chain(nodes.clone()).chain([filler]).map(stored).collect();
        let answer = explain(&objects, &["web-0", "-n", "shop"]).answer();
        assert_eq!(answer.contains("Enlarge node a"), is_offered, "{answer}");
    }
}

#[test]
fn a_larger_node_has_enough_of_everything_for_a_pod_that_may_reach_it_first() {
    let full = [node("n", "1", "3Gi"), running_on("n", pod("ops", "filler", "1", "1Gi"))];
    let waiting = [pod("shop", "web", "8", "2Gi"), pod("shop", "other", "500m", "2Gi")];
    let objects: Vec<_> = full.into_iter().chain(waiting).map(stored).collect();
    explain(&objects, &["web", "-n", "shop"]).says(&["1. Add a larger node", "8500m CPU", "4Gi memory"]);
}
