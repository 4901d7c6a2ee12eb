use itertools::Itertools;
use serde_json::{Value, json};

use super::*;
use crate::api::{Plan, PlannedPool, PoolUse};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

/// Every free text in it ends with `tail`.
fn diagnosis(tail: &str) -> SchedulingDiagnosis {
    let say = |text: &str| format!("{text}{tail}");
    let short = |resource: &str, requested: &str, free: &str, allocatable: &str| json!({"resource": resource, "requested": requested, "free": free, "allocatable": allocatable});
    let nodes = json!([
        {"name": say("general-1"), "pool": say("general"), "eligible": true,
         "blockers": [short("cpu", "500m", "32m", "940m"), short("pods", "1", "0", "17")]},
        {"name": "general-2", "eligible": true,
         "blockers": [short("memory", "4Gi", "-1Gi", "8Gi"), {"message": say("Host port 80/TCP is taken.")}]},
        {"name": "gpu-1", "eligible": false, "blockers": [{"message": "It has a taint."}]},
    ]);
    let status = json!({
        "cause": "NodesFull", "outlook": "NeedsCapacity", "affectedPods": 7, "pendingSince": "2027-01-15T07:48:00Z",
        "summary": say("Needs 500m CPU; the most that any of the 2 eligible nodes has free is 32m, on node general-1."),
        "nodeCounts": {"total": 84, "eligible": 2, "fitting": 0},
        "funnel": [{"code": "UntoleratedTaint", "remaining": 2}, {"code": "NodesFull", "remaining": 0}],
        "nodes": nodes,
        "findings": [{"message": say("The largest neighbour takes 600m CPU.")}],
        "ruledOut": [{"message": say("The pod is not too large.")}],
        "scheduler": {"agreement": "Agrees", "message": say("0/84 nodes are available.")},
        "autoscaler": {"state": "AtLimit", "message": say("Group general is at its maximum.")},
        "remedies": [{
            "description": say("Request at most 32m CPU."), "cost": say("Every pod is replaced."), "verified": true,
            "command": say("kubectl -n shop set resources deployment web --containers main --requests cpu=32m,memory=64Mi"),
        }],
    });
    let spec = json!({"podRef": {}, "workloadRef": {"kind": "Deployment", "name": say("web")}});
    serde_json::from_value(
        json!({"metadata": {"name": say("web-1"), "namespace": "shop"}, "spec": spec, "status": status}),
    )
    .unwrap()
}

fn plain(diagnoses: &[SchedulingDiagnosis]) -> String {
    anstream::adapter::strip_str(&text(diagnoses, &[], NOW, false)).to_string()
}

#[test]
fn a_diagnosis_reads_from_verdict_to_remedy() {
    insta::assert_snapshot!(plain(&[diagnosis("")]));
}

#[test]
fn many_diagnoses_get_a_few_lines_each() {
    insta::assert_snapshot!(plain(&vec![diagnosis(""); 4]));
}

#[test]
fn only_a_command_is_wider_than_80_columns_and_it_stays_whole() {
    for tail in ["x".repeat(253), " word".repeat(50), "節".repeat(70)] {
        let diagnosis = diagnosis(&tail);
        let text = plain(std::slice::from_ref(&diagnosis));
        let wide: Vec<_> =
            text.lines().filter(|line| textwrap::core::display_width(line) > 80).map(str::trim).collect();
        assert_eq!(wide, [&diagnosis.status.unwrap().remedies[0].command]);
    }
}

#[test]
fn a_clusters_text_cannot_instruct_the_terminal() {
    let diagnoses = [diagnosis("\u{1b}]0;title\u{7}\u{9b}2J\r\u{8}\u{7f}\u{202e}")];
    let styles = [page::STRONG, page::QUIET, page::GOOD, page::WARY, page::BAD, page::COMMAND];
    let codes = styles.iter().flat_map(|style| [format!("{style}"), format!("{style:#}")]);
    let unstyled = codes.sorted_by_key(|code| std::cmp::Reverse(code.len()));
    let text = unstyled.fold(text(&diagnoses, &[], NOW, true), |text, code| text.replace(&code, ""));
    let (json, yaml) = (json(&list(&diagnoses)), yaml(&list(&diagnoses)).unwrap());
    for output in [&text, &json, &yaml] {
        assert!(!output.contains(|mark: char| mark != '\n' && mark.is_control()), "{output:?}");
    }
    assert!(!text.contains('\u{202e}'), "{text:?}");
    let whole = serde_json::to_value(list(&diagnoses)).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), whole);
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), whole);
}

#[test]
fn a_plan_counts_the_changed_pools_that_it_leaves_out() {
    let after = PoolUse { nodes: 1, resource: "cpu".into(), requested_percent: 50 };
    let pools = vec![PlannedPool { name: "general".into(), before: None, after: Some(after) }; 23];
    let text = plan::text(&Plan { pools, actions: vec![Default::default()], ..Plan::default() });
    assert!(text.contains("And 3 more"), "{text}");
}
