//! The promise behind `verified`, on seeded random clusters whose workloads live: each remedy or plan is carried out as
//! printed, and must place what it says, leave no workload with fewer ready pods, and keep within every budget.
//! Then the promise of the audit, in `audits`. docs/architecture.md lists the variables that make a run long.

mod audits;
mod faults;
mod generator;
mod scene;
mod trials;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use serde_json::{Value, json};
use testbed::objects::{items, merged, name, pod, reference, text};
use testbed::{ControlPlane, setting};

use self::scene::{Counts, Scene};

const CONTROLLERS: [&str; 10] = [
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "disruption",
    "garbagecollector",
    "resourcequota",
    "nodelifecycle",
    "taint-eviction-controller",
];
/// Service accounts are checked, and pods leave a silent node after a second.
const API_SERVER_FLAGS: [&str; 2] = [
    "--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection",
    "--default-unreachable-toleration-seconds=1",
];
/// No node sends heartbeats, so one is silent only when a scene says so. What follows takes seconds and not minutes.
const CONTROLLER_FLAGS: [&str; 4] = [
    "--node-monitor-grace-period=24h",
    "--node-monitor-period=1s",
    "--node-eviction-rate=100",
    "--resource-quota-sync-period=3s",
];
/// Most of a scene is waiting, so several share the control plane.
const SCENES_AT_ONCE: u64 = 6;

#[derive(Default)]
struct Tally {
    /// By action, or by kind of plan.
    carried_out: BTreeMap<String, u64>,
    faults: Vec<String>,
    /// The diagnoses in which a new node would help, and those of them with a verified remedy for all their pods.
    curable: u64,
    cured: u64,
}

#[test]
fn remedies_plans_and_audits_keep_their_promise() {
    let plane = ControlPlane::start_with(&API_SERVER_FLAGS);
    plane.create(&reference("v1", "ServiceAccount", "default", "default"));
    let ended = json!({"spec": {"nodeName": "gone", "restartPolicy": "Never"}, "status": {"phase": "Succeeded"}});
    plane.create(&merged(pod("default", "ended", "100m", "64Mi"), &ended));
    generator::priority_classes().iter().for_each(|class| drop(plane.create(class)));
    let _scheduler = plane.start_scheduler_with(&json!({"podMaxBackoffSeconds": 1}), None);
    let _controllers = plane.start_controller_manager_with(&CONTROLLERS, &CONTROLLER_FLAGS);

    let remedies = play(&plane, "remedy", setting("PODFIT_TEST_LIVING", 6), follow_a_remedy);
    let plans = play(&plane, "plan", setting("PODFIT_TEST_PLANS", 4), follow_a_plan);
    println!("remedies: {:?}\nplans: {:?}", remedies.carried_out, plans.carried_out);
    println!(
        "{} of {} diagnoses that a node can help have a verified remedy for all their pods",
        remedies.cured, remedies.curable
    );
    let wrong_audits = audits::play(&plane, setting("PODFIT_TEST_FAULTS", 4));
    assert_eq!([remedies.faults, plans.faults, wrong_audits].concat().join("\n\n"), "");
    assert!(remedies.cured * 100 >= remedies.curable * 95, "the mark is withheld too often");
}

/// Plays scenes until `wanted` have had something to carry out.
fn play(
    plane: &ControlPlane,
    prefix: &str,
    wanted: u64,
    follow: fn(&mut Scene<'_>, &Mutex<Tally>) -> Result<(), String>,
) -> Tally {
    let (first, tally) = (setting("PODFIT_TEST_SEED", 0), Mutex::new(Tally::default()));
    let (next, done) = (AtomicU64::new(first), || tally.lock().unwrap().carried_out.values().sum::<u64>());
    thread::scope(|scope| {
        for _ in 0..SCENES_AT_ONCE.min(wanted) {
            scope.spawn(|| {
                while done() < wanted
                    && let seed = next.fetch_add(1, Relaxed)
                    && seed < first + 4 * wanted + 8
                {
                    let mut scene = Scene::new(plane, format!("{prefix}-{seed}"), seed);
                    if let Err(fault) = follow(&mut scene, &tally) {
                        let fault = format!("PODFIT_TEST_SEED={seed}: {fault}\n{}", scene.describe());
                        eprintln!("{fault}");
                        tally.lock().unwrap().faults.push(fault);
                    }
                }
            });
        }
    });
    assert!(done() >= wanted, "only {} of {wanted} scenes had anything verified", done());
    tally.into_inner().unwrap()
}

fn follow_a_remedy(scene: &mut Scene<'_>, tally: &Mutex<Tally>) -> Result<(), String> {
    scene.build(true);
    let answer = scene.podfit(&["explain"]);
    let by_workload: BTreeMap<_, _> =
        items(&answer["items"]).iter().map(|item| (workload_of(item), &item["status"])).collect();
    let mut verified = Vec::new();
    for (workload, status) in by_workload {
        let remedies = items(&status["remedies"]).iter().filter(|remedy| remedy["verified"] == true);
        verified.extend(remedies.clone().map(|remedy| (workload, remedy)));
        if status["outlook"] == "NeedsCapacity" {
            let is_cured = remedies.into_iter().any(|remedy| remedy["places"] == status["affectedPods"]);
            if !is_cured {
                eprintln!("{}: nothing verified places all of {workload}: {}", scene.name, status["remedies"]);
            }
            let mut tally = tally.lock().unwrap();
            (tally.curable, tally.cured) = (tally.curable + 1, tally.cured + u64::from(is_cured));
        }
    }
    // Nearly every scene has nodes to add, so the other actions get their turn first.
    scene.dice.shuffle(&mut verified);
    let prefers_commands = scene.dice.u8(0..5) > 0;
    let Some((workload, remedy)) =
        verified.into_iter().min_by_key(|(_, remedy)| prefers_commands && remedy["command"].is_null())
    else {
        return Ok(());
    };
    *tally.lock().unwrap().carried_out.entry(text(&remedy["action"]).into()).or_default() += 1;
    let places = Counts::from([(workload.to_owned(), remedy["places"].as_u64().unwrap())]);
    let outcome = scene.carry_out(std::slice::from_ref(remedy)).and_then(|()| scene.check(&places));
    outcome.map_err(|fault| format!("{workload}: {fault}\nafter {remedy}"))
}

fn follow_a_plan(scene: &mut Scene<'_>, tally: &Mutex<Tally>) -> Result<(), String> {
    let drained = scene.dice.bool().then(|| format!("{}-0", scene.name));
    scene.build(drained.is_none());
    let plan = scene.podfit(
        &[&["plan"], drained.iter().flat_map(|node| ["--drain", node]).collect::<Vec<_>>().as_slice()].concat(),
    );
    if plan["verdict"] == "Unknown" {
        return Err(format!("podfit has the whole scene, and cannot tell: {plan}"));
    }
    let is_all_clear = plan["verdict"] == "Clear";
    let has_verified_actions = plan["verified"] == true && !items(&plan["actions"]).is_empty();
    let is_complete =
        plan["pods"]["waiting"] == plan["pods"]["placed"] && !text(&plan["summary"]).contains("still hangs");
    let kind = match drained {
        Some(_) if is_all_clear => "clear drain",
        Some(_) if has_verified_actions && is_complete => "drain after actions",
        None if has_verified_actions => "plan",
        _ => return Ok(()),
    };
    *tally.lock().unwrap().carried_out.entry(kind.into()).or_default() += 1;
    let placed = |each: &Value| (text(&each["workloadRef"]["name"]).to_owned(), each["placed"].as_u64().unwrap());
    let outcome = scene.carry_out(items(&plan["actions"])).and_then(|()| match &drained {
        // Those that the drain strands were running before it, so the promise is that nobody has fewer.
        Some(node) => scene
            .paste(&format!("kubectl drain {node} --ignore-daemonsets --delete-emptydir-data --force --timeout=90s"))
            .and_then(|()| scene.check(&Counts::new())),
        None => scene.check(&items(&plan["workloads"]).iter().map(placed).collect()),
    });
    let outcome = outcome.and_then(|()| match scene.workloads().find(|app| is_all_clear && scene.was_all_down(app)) {
        Some(app) => Err(format!("all replicas of {app} were down at once")),
        None => Ok(()),
    });
    outcome.map_err(|fault| format!("{fault}\nafter {plan}"))
}

fn workload_of(diagnosis: &Value) -> &str {
    diagnosis["spec"]["workloadRef"]["name"].as_str().unwrap_or(name(diagnosis))
}
