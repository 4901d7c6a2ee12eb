//! The saved clusters, changed: faults of the same kinds, faults that have ended, and inputs that show less.

use serde_json::{Value, json};
use testbed::objects::merged;

use crate::saved::Saved;

fn empty_list(api_version: &str, kind: &str) -> Value {
    json!({"apiVersion": api_version, "kind": format!("{kind}List"), "items": []})
}

/// A Job whose controller reports this.
fn refused(message: &str) -> Saved {
    Saved::load("admission-service-account").patched(
        "Event",
        "",
        json!({"message": format!("Error creating: pods \"release-\" is forbidden: {message}")}),
    )
}

/// A pod whose kubelet reports this.
fn failing(reason: &str, message: &str) -> Saved {
    Saved::load("sandbox-cni-plugin-missing").patched("Event", "", json!({"reason": reason, "message": message}))
}

fn pulling(message: &str) -> Saved {
    let status = json!({"name": "charger", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image \"a\""}}});
    let saved =
        Saved::load("image-credentials-refused").patched("Pod", "", json!({"status": {"containerStatuses": [status]}}));
    saved.patched("Event", "", json!({"reason": "Failed", "message": format!("Failed to pull image \"a\": {message}")}))
}

#[test]
fn each_refusal_at_admission_names_its_object() {
    let range = json!({
        "apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "bounds", "namespace": "ci"},
        "spec": {"limits": [{"type": "Container", "max": {"memory": "2Gi"}}]},
    });
    let too_much = refused("maximum memory usage per Container is 2Gi, but limit is 4Gi").with(range);
    too_much.gives("RejectedAtAdmission", &["LimitRange bounds says that the maximum memory", "4Gi"]);
    for (message, phrase) in [
        (
            "failed quota: q: must specify limits.cpu for: a; limits.memory for: a",
            "states limits.cpu and limits.memory",
        ),
        ("no PriorityClass with name gold was found", "PriorityClass gold does not exist"),
        ("pod rejected: RuntimeClass \"kata\" not found", "RuntimeClass kata does not exist"),
        (
            "admission webhook \"tags.acme.test\" denied the request: no latest",
            "webhook tags.acme.test refuses the template",
        ),
        (
            "ValidatingAdmissionPolicy 'tags' with binding 'all' denied request: no latest",
            "ValidatingAdmissionPolicy tags",
        ),
        ("etcdserver: request timed out", "the template may well be sound"),
        ("something that no release has said yet", "something that no release has said yet"),
    ] {
        refused(message).gives("RejectedAtAdmission", &[phrase]);
    }
}

#[test]
fn a_quota_is_told_from_the_message_or_from_the_objects_alone() {
    let saved = Saved::load("quota-cpu-exceeded");
    let unreported =
        saved.clone().without(&["Event"]).patched("ReplicaSet", "", json!({"status": {"conditions": null}}));
    for saved in [
        unreported.at("2026-12-27T00:00:00Z"),
        saved.clone().without(&["ResourceQuota"]),
        saved.without(&["ReplicaSet"]),
    ] {
        saved.gives("ResourceQuotaExceeded", &["2 pods of 200m each", "quota of 800m", "quota/team-a/compute"]);
    }
}

#[test]
fn a_quota_that_a_tool_manages_is_raised_in_its_source() {
    let tracked = json!({"metadata": {"labels": {"argocd.argoproj.io/instance": "tenants"}}});
    let saved = Saved::load("quota-cpu-exceeded").patched("ResourceQuota", "", tracked);
    saved.gives("ResourceQuotaExceeded", &["in the source of Argo CD application tenants."]);
}

#[test]
fn an_old_pod_is_to_stop_first_only_if_a_new_one_then_fits() {
    let saved = || Saved::load("quota-blocks-surge");
    let larger = saved().replacing("requested: requests.memory=512Mi", "requested: requests.memory=768Mi");
    larger.gives("ResourceQuotaExceeded", &["RaiseQuota"]);
    assert!(!larger.printed("status", &[]).contains("maxUnavailable"));
    let alone = saved().patched("Deployment", "", json!({"spec": {"replicas": 1}}));
    alone.gives("ResourceQuotaExceeded", &["maxUnavailable", "its only pod stops"]);
}

#[test]
fn a_refusal_that_has_ended_is_resolving_or_gone() {
    let raised = Saved::load("quota-cpu-exceeded").patched(
        "ResourceQuota",
        "",
        json!({"spec": {"hard": {"requests.cpu": "1"}}}),
    );
    raised.gives("ResourceQuotaExceeded", &["Resolving"]);
    Saved::load("quota-cpu-exceeded").patched("ReplicaSet", "", json!({"spec": {"replicas": 2}})).gives_nothing();
    let job = || Saved::load("admission-service-account");
    job()
        .patched("Job", "", json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}}))
        .gives_nothing();
    job().patched("Job", "", json!({"status": {"active": 1}})).gives_nothing();
}

#[test]
fn a_back_off_without_a_reason_is_explained_by_its_event() {
    pulling("no match for platform in manifest: not found").gives("ImageUnavailable", &["it is not built for amd64"]);
    pulling("pull access denied, repository does not exist")
        .gives("ImageUnavailable", &["no such repository, or wants a login"]);
    pulling("anything").without(&["Event"]).gives("ImageUnavailable", &["cannot tell why"]);
}

#[test]
fn a_pull_counts_only_after_ten_minutes() {
    Saved::load("healthy-just-placed").at("2026-12-26T21:26:00Z").gives_nothing();
    Saved::load("healthy-just-placed").at("2026-12-26T21:28:00Z").gives("ImageUnavailable", &["has been pulling"]);
}

#[test]
fn an_unready_sidecar_is_not_blamed_for_a_slow_pull() {
    let sidecar = json!({"name": "wait-for-db", "image": "registry.test/acme/tools:2.0", "restartPolicy": "Always"});
    let saved = Saved::load("init-never-ends").patched("Pod", "", json!({"spec": {"initContainers": [sidecar]}}));
    saved.gives("InitNotFinished", &[]);
    saved
        .patched("Event", "", json!({"involvedObject": {"fieldPath": "spec.containers{cart}"}}))
        .gives("ImageUnavailable", &["Container cart has been pulling"]);
}

#[test]
fn other_failures_of_a_start_are_named() {
    let mount = "MountVolume.SetUp failed for volume \"data\" :";
    failing("FailedMount", &format!("{mount} secret \"tls\" not found"))
        .gives("VolumeMountFailed", &["Secret tls does not exist"]);
    failing("FailedMount", &format!("{mount} hostPath type check failed: /srv is not a directory"))
        .gives("VolumeMountFailed", &["hostPath /srv"]);
    failing("FailedAttachVolume", "AttachVolume.Attach failed for volume \"pv\" : quota")
        .gives("VolumeMountFailed", &["attaching it to node"]);
    failing("FailedCreatePodSandBox", "no runtime for \"runsc\" is configured")
        .gives("SandboxFailed", &["no handler runsc"]);
    failing("FailedMount", &format!("{mount} failed to sync configmap cache: timed out waiting"))
        .gives("Undetermined", &[]);
    let as_root = "container has runAsNonRoot and image will run as root";
    let saved = Saved::load("config-env-key-missing")
        .replacing("couldn't find key DATABASE_URL in ConfigMap billing/invoicer-settings", as_root);
    saved.gives("ContainerConfigInvalid", &["runAsUser"]);
}

#[test]
fn addresses_that_run_out_in_a_zone_are_that_zone_s_incident() {
    let saved = failing("FailedCreatePodSandBox", "add cmd: failed to assign an IP address to container");
    let saved = saved.patched("Node", "", json!({"metadata": {"labels": {"topology.kubernetes.io/zone": "west-1a"}}}));
    saved.gives("SandboxFailed", &["addresses/west-1a", "subnet"]);
}

#[test]
fn a_volume_s_holder_is_found_without_the_event_or_without_the_attachment() {
    let saved = Saved::load("rollout-waits-for-own-volume");
    for kind in ["Event", "VolumeAttachment"] {
        saved
            .clone()
            .without(&[kind])
            .gives("VolumeMountFailed", &["wiki-d6f847b4d5-cdmcc holds it on node node-1", "Recreate"]);
    }
    let silent = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}});
    saved
        .patched("Node", "node-1", silent)
        .gives("VolumeMountFailed", &["node-down/node-1", "sure that the machine is powered off"]);
}

#[test]
fn deleting_a_job_s_pods_names_what_it_costs() {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "index", "uid": "job", "controller": true});
    Saved::load("node-kubelet-stopped")
        .without(&["Deployment", "ReplicaSet"])
        .patched("Pod", "", json!({"metadata": {"ownerReferences": [job]}}))
        .gives("NodeUnresponsive", &["delete pod", "backoffLimit"]);
}

#[test]
fn a_driver_whose_pod_crashes_is_traced_to_that_pod() {
    let saved = Saved::load("storage-driver-refused-by-pod-security").patched(
        "DaemonSet",
        "",
        json!({"status": {"currentNumberScheduled": 2}}),
    );
    let crashing = |node: &str| {
        json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {
                "name": format!("nas-{node}"), "namespace": "nas-driver", "uid": node,
                "ownerReferences": [{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "nas-node", "controller": true}],
            },
            "spec": {"nodeName": node, "containers": [{"name": "plugin"}]},
            "status": {
                "phase": "Running", "conditions": [{"type": "Ready", "status": "False"}],
                "containerStatuses": [{"name": "plugin", "state": {"waiting": {"reason": "CrashLoopBackOff"}}}],
            },
        })
    };
    let saved = saved.with(crashing("node-1")).with(crashing("node-2"));
    let diagnoses = saved.diagnoses(&[]);
    let [user, plugin] = [0, 1].map(|position| &diagnoses[position]["status"]);
    assert_eq!([&plugin["stage"], &user["cause"]], ["Running", "VolumeMountFailed"]);
    assert!(plugin["incident"].is_object() && plugin["incident"] == user["incident"], "{plugin:#}");
    for phrase in ["DaemonSet nas-driver/nas-node", "CrashLoopBackOff", "kubectl -n nas-driver logs nas-node-"] {
        assert!(user.to_string().contains(phrase), "{user:#}");
    }
}

#[test]
fn a_stuck_pod_of_an_older_revision_is_to_be_deleted() {
    let template = json!({"spec": {"containers": [{"name": "kafka", "image": "registry.test/kafka:2"}]}});
    let saved = Saved::load("statefulset-pod-0-unready");
    let saved = saved.patched(
        "StatefulSet",
        "",
        json!({"spec": {"template": template}, "status": {"updateRevision": "kafka-new"}}),
    );
    saved.gives(
        "PredecessorStuck",
        &["The template now has image registry.test/kafka:2", "kubectl -n chat delete pod kafka-0"],
    );
}

#[test]
fn jobs_that_piled_up_before_forbid_was_set_block_the_next_run() {
    Saved::load("cronjob-piles-up")
        .patched("CronJob", "", json!({"spec": {"concurrencyPolicy": "Forbid"}}))
        .gives("ImageUnavailable", &["no new run starts while these 6 Jobs are stuck"]);
}

#[test]
fn a_job_whose_pod_has_only_just_been_placed_is_not_among_the_stuck() {
    let placed = json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-06-16T09:44:00Z"});
    Saved::load("cronjob-piles-up")
        .patched("Pod", "sweeper-29693380", json!({"status": {"conditions": [placed], "containerStatuses": null}}))
        .gives("ImageUnavailable", &["Delete the 5 stuck Jobs"]);
}

#[test]
fn an_unready_pod_that_holds_up_no_other_is_only_not_ready() {
    let saved = Saved::load("statefulset-pod-0-unready");
    saved.clone().patched("StatefulSet", "", json!({"spec": {"replicas": 1}})).gives("NotReady", &[]);
    saved
        .patched("StatefulSet", "", json!({"spec": {"podManagementPolicy": "Parallel"}, "status": {"replicas": 3}}))
        .gives("NotReady", &[]);
}

#[test]
fn rejected_pods_stop_counting_when_they_are_old_or_no_longer_wanted() {
    Saved::load("kubelet-out-of-cpu").at("2026-12-27T00:00:00Z").gives("Undetermined", &["not been created"]);
    Saved::load("kubelet-out-of-cpu")
        .patched("ReplicaSet", "preview", json!({"spec": {"replicas": 0}}))
        .gives_nothing();
}

#[test]
fn an_ignored_namespace_has_no_diagnosis() {
    let ignored = json!({"metadata": {"annotations": {"podfit.dev/ignore": "true"}}});
    for cluster in ["admission-pod-security", "kueue-quota-held"] {
        Saved::load(cluster).patched("Namespace", "", ignored.clone()).gives_nothing();
    }
}

#[test]
fn kueue_s_message_serves_a_reader_who_may_not_see_the_queues() {
    for (cluster, cause) in [
        ("kueue-quota-held", "QuotaInUse"),
        ("kueue-larger-than-each-flavor", "QuotaTooSmall"),
        ("kueue-flavor-taint", "NoFlavorFits"),
        ("kueue-clusterqueue-missing", "QueueMisconfigured"),
        ("kueue-clusterqueue-on-hold", "QueueStopped"),
        ("kueue-topology-rack-too-small", "TopologyUnmet"),
        ("kueue-check-pending", "AwaitingCheck"),
    ] {
        Saved::load(cluster)
            .without(&["ClusterQueue", "ResourceFlavor", "Cohort", "AdmissionCheck", "Node"])
            .gives(cause, &[]);
    }
}

#[test]
fn a_tenant_reads_no_node_label_of_a_flavor() {
    let labelled = json!({"spec": {"nodeLabels": {"accelerator": "reserved-for-acme"}}});
    let saved = Saved::load("kueue-flavor-label").patched("ResourceFlavor", "", labelled);
    saved.gives("NoFlavorFits", &["accelerator=reserved-for-acme"]);
    let redacted = saved.diagnoses(&["--redact"])[0].to_string();
    assert!(redacted.contains("another value of accelerator") && !redacted.contains("acme"), "{redacted}");
}

#[test]
fn a_job_that_kueue_has_not_judged_gets_the_computed_answer() {
    let unjudged = |cluster| Saved::load(cluster).patched("Workload", "job-llama", json!({"status": null}));
    unjudged("kueue-quota-held").gives("QuotaInUse", &["bert-finetune"]);
    unjudged("kueue-topology-rack-too-small").gives("TopologyUnmet", &["only 2 of its 3 pods"]);
    unjudged("kueue-larger-than-borrowing-limit").without(&["Cohort"]).gives("Undetermined", &[]);
    let with_cohorts =
        unjudged("kueue-larger-than-borrowing-limit").with(empty_list("kueue.x-k8s.io/v1beta2", "Cohort"));
    with_cohorts.gives("QuotaTooSmall", &["borrowingLimit of 2"]);
    unjudged("kueue-quota-held")
        .replacing(r#""nominalQuota":"8""#, r#""nominalQuota":"10""#)
        .gives("QueueNotResponding", &[]);
}

#[test]
fn waiting_is_no_remedy_where_the_holders_never_finish() {
    let server = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "server", "controller": true});
    let owned = json!({"metadata": {"ownerReferences": [server]}});
    let saved = Saved::load("kueue-quota-held").patched("Workload", "job-bert", owned.clone()).patched(
        "Workload",
        "job-resnet",
        owned,
    );
    let status = &saved.diagnoses(&[])[0]["status"];
    assert_eq!((&status["outlook"], &status["remedies"][0]["action"]), (&json!("NeedsChange"), &json!("RaiseQuota")));
}

#[test]
fn volcano_s_queue_can_be_too_small_closed_or_absent() {
    let saved = || Saved::load("volcano-queue-full");
    saved()
        .patched("Queue", "", json!({"spec": {"capability": {"nvidia.com/gpu": 3}}}))
        .gives("QuotaTooSmall", &["capped at 3"]);
    saved().patched("Queue", "", json!({"status": {"state": "Closed"}})).gives("QueueStopped", &[]);
    saved().patched("Queue", "", json!({"metadata": {"name": "researh"}})).gives("QueueMisconfigured", &[]);
    saved().without(&["Queue"]).gives("QuotaInUse", &[]);
}

/// The coscheduled gang of five, under another system.
fn gang_under(member: Value) -> Saved {
    let unlabelled = json!({"metadata": {"labels": {"scheduling.x-k8s.io/pod-group": null}}});
    Saved::load("coscheduling-fits-alone-not-together")
        .without(&["PodGroup"])
        .patched("Pod", "", unlabelled)
        .patched("Pod", "", member)
}

fn verified(saved: &Saved) -> Vec<Value> {
    let remedies = saved.diagnoses(&[])[0]["status"]["remedies"].as_array().cloned().unwrap_or_default();
    remedies.into_iter().filter(|remedy| remedy["verified"] == true).collect()
}

#[test]
fn kubernetes_own_gangs_are_judged_like_the_others() {
    let (metadata, policy) = (json!({"name": "train", "namespace": "ml"}), json!({"gang": {"minCount": 5}}));
    let group = json!({"apiVersion": "scheduling.k8s.io/v1beta1", "kind": "PodGroup", "metadata": metadata, "spec": {"schedulingPolicy": policy}});
    let workload = json!({
        "apiVersion": "scheduling.k8s.io/v1alpha1", "kind": "Workload", "metadata": metadata,
        "spec": {"podGroups": [{"name": "workers", "policy": policy}]},
    });
    for (member, object) in [
        (json!({"schedulingGroup": {"podGroupName": "train"}}), group),
        (json!({"workloadRef": {"name": "train", "podGroup": "workers"}}), workload),
    ] {
        let saved = gang_under(json!({"spec": member}));
        saved.gives("Undetermined", &[]);
        saved.with(object).gives("GangDoesNotFit", &["only 3 fit", "minCount"]);
    }
}

#[test]
fn a_remedy_for_a_gang_is_verified_only_for_its_whole_minimum() {
    for cluster in ["coscheduling-fits-alone-not-together", "volcano-fits-alone-not-together"] {
        for remedy in verified(&Saved::load(cluster)).iter().filter(|remedy| remedy["action"] == "AddNode") {
            assert_eq!(remedy["steps"][0]["count"], 2, "{remedy:#}");
        }
        Saved::load(cluster).gives("GangDoesNotFit", &["AddNode"]);
    }
    for scheduler in ["kai-scheduler", "yunikorn"] {
        let saved = gang_under(json!({"spec": {"schedulerName": scheduler}})).patched(
            "Node",
            "",
            json!({"spec": {"unschedulable": true}}),
        );
        saved.gives("NodesCordoned", &[]);
        assert_eq!(verified(&saved), [] as [Value; 0]);
    }
}

#[test]
fn a_gang_that_fits_together_is_not_blamed() {
    let saved =
        Saved::load("coscheduling-fits-alone-not-together").patched("PodGroup", "", json!({"spec": {"minMember": 3}}));
    assert!(!saved.printed("status", &[]).contains("Gang"));
}

#[test]
fn a_normal_rollout_of_a_thousand_pods_gives_no_diagnosis() {
    let mut saved = Saved::load("healthy-just-placed");
    let starting = saved.objects.iter().find(|object| object["kind"] == "Pod").cloned().unwrap();
    let states = [
        json!({}),
        json!({"status": {"containerStatuses": null}}),
        json!({"spec": {"nodeName": null}, "status": null}),
    ];
    for (number, state) in (0..900).zip(states.iter().cycle()) {
        let identity = json!({"metadata": {"name": format!("viewer-{number}"), "uid": format!("pod-{number}")}});
        saved = saved.with(merged(merged(starting.clone(), state), &identity));
    }
    let scaled = json!({"spec": {"replicas": 1000}});
    let saved = saved.patched("Deployment", "", scaled.clone()).patched("ReplicaSet", "", scaled);
    saved.gives_nothing();
    assert_eq!(saved.at("2026-12-26T21:19:00Z").diagnoses(&[]).len(), 1);
}
