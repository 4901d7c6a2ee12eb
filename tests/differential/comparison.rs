//! Sets podfit's blockers beside the scheduler's verdicts.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};
use testbed::Stage;
use testbed::objects::{items, name, text};
use testbed::random::{FILTER_PLUGINS, Probe, RANDOM_PROFILES, RandomCluster};

use crate::oracle::{ALL_PLUGINS, Attempt, Oracle, copy_of};

/// The first node on which podfit and one profile differ about one probe.
pub struct Mismatch {
    pub probe: String,
    pub profile: &'static str,
    pub node: String,
    detail: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} for {} on {}: {}", self.profile, self.probe, self.node, self.detail)
    }
}

#[derive(Default)]
struct Counts {
    passes: u64,
    refusals: u64,
    aborted_attempts: u64,
    by_reason: BTreeMap<String, u64>,
}

/// The verdicts on which both sides agreed, by profile.
#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, Counts>);

impl Tally {
    pub fn verdicts(&self) -> u64 {
        self.0.values().map(|counts| counts.passes + counts.refusals).sum()
    }

    pub fn has_both_outcomes(&self, plugin: &str) -> bool {
        self.0.get(plugin).is_some_and(|counts| counts.passes > 0 && counts.refusals > 0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{:18} {:>8} {:>8} {:>7}  reasons", "profile", "passes", "refusals", "aborted")?;
        for (plugin, Counts { passes, refusals, aborted_attempts, by_reason }) in &self.0 {
            let reasons: Vec<_> = by_reason.iter().map(|(reason, count)| format!("{reason} {count}")).collect();
            writeln!(formatter, "{plugin:18} {passes:8} {refusals:8} {aborted_attempts:7}  {}", reasons.join(", "))?;
        }
        write!(formatter, "{} verdicts, no difference", self.verdicts())
    }
}

pub fn compare(oracle: &Oracle, cluster: &RandomCluster, tally: &mut Tally) -> Vec<Mismatch> {
    compare_profiles(oracle, cluster, &[oracle.plugins(), &[ALL_PLUGINS], &RANDOM_PROFILES].concat(), tally)
}

pub fn compare_profiles(
    oracle: &Oracle,
    cluster: &RandomCluster,
    profiles: &[&'static str],
    tally: &mut Tally,
) -> Vec<Mismatch> {
    let mut stage = Stage::new(oracle.plane);
    stage.add_all(&cluster.objects);
    let copies = |profiles: Vec<&str>| -> Vec<Probe> {
        profiles.iter().flat_map(|profile| cluster.probes.iter().map(|probe| copy_of(probe, profile))).collect()
    };
    // podfit answers first, so it has no message of the scheduler's to go by. One answer covers each single plugin.
    let random = profiles.iter().copied().filter(|profile| RANDOM_PROFILES.contains(profile));
    let diagnoses = explain(oracle, &mut stage, cluster, copies(random.chain([ALL_PLUGINS]).collect()));
    stage.add_all(
        copies(profiles.iter().copied().filter(|each| is_single(each)).collect()).iter().flat_map(Probe::objects),
    );
    let attempts = oracle.attempts(&mut stage, cluster, profiles);
    let node_count = cluster.objects.iter().filter(|object| object["kind"] == "Node").count();
    let mut mismatches = Vec::new();
    for (probe, attempts) in cluster.probes.iter().zip(attempts) {
        for (&profile, attempt) in profiles.iter().zip(attempts) {
            let (asked, probe) =
                (copy_of(probe, if is_single(profile) { ALL_PLUGINS } else { profile }), name(&probe.pod));
            let diagnosis =
                diagnoses.iter().find(|each| name(each) == name(&asked.pod)).expect("a diagnosis of each probe");
            let nodes = items(&diagnosis["status"]["nodes"]);
            assert_eq!(nodes.len(), node_count, "--all-nodes lists every node for {probe}");
            // The whole profile adds up verdicts that are counted already.
            let counts =
                if profile == ALL_PLUGINS { &mut Counts::default() } else { tally.0.entry(profile).or_default() };
            if let Err((node, detail)) = check(nodes, profile, &attempt, counts) {
                mismatches.push(Mismatch { probe: probe.into(), profile, node: text(&node["name"]).into(), detail });
            }
        }
    }
    mismatches
}

/// Stages the probes. They are gated while podfit looks, which spares it the search for remedies.
fn explain(oracle: &Oracle, stage: &mut Stage, cluster: &RandomCluster, mut probes: Vec<Probe>) -> Vec<Value> {
    probes.iter_mut().for_each(|probe| probe.pod["spec"]["schedulingGates"] = json!([{"name": "example.com/test"}]));
    stage.add_all(probes.iter().flat_map(Probe::objects));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, oracle.configuration(cluster).to_string()).unwrap();
    let arguments = ["-A", "--all-nodes", "--scheduler-config", file.path().to_str().unwrap()];
    let diagnoses = oracle.plane.explain(env!("CARGO_BIN_EXE_podfit"), &arguments);
    for probe in &probes {
        oracle.plane.patch(&probe.pod, &json!({"spec": {"schedulingGates": null}}));
    }
    diagnoses
}

fn is_single(profile: &str) -> bool {
    FILTER_PLUGINS.contains(&profile)
}

fn check<'a>(
    nodes: &'a [Value],
    profile: &str,
    attempt: &Attempt,
    counts: &mut Counts,
) -> Result<(), (&'a Value, String)> {
    let has_reason = |node, reason: &str| blockers(node, profile).iter().any(|blocker| blocker["reason"] == reason);
    if let Some(node) = nodes.iter().find(|node| has_reason(node, "Unknown")) {
        return Err((node, format!("podfit could not evaluate it: {}", describe(node, profile))));
    }
    match attempt {
        Attempt::Aborted { message } => {
            let foreseen = nodes.iter().any(|node| has_reason(node, "DeviceError"));
            let passing = nodes.iter().find(|node| blockers(node, profile).is_empty());
            if let Some(node) = passing.filter(|_| !foreseen) {
                return Err((node, format!("podfit passes it, but the scheduler gives up: {message}")));
            }
            counts.aborted_attempts += 1;
        }
        Attempt::Finished { passed, message } => {
            for node in nodes {
                let blockers = blockers(node, profile);
                // Among all plugins, an earlier one may have kept the scheduler from meeting the error.
                if is_single(profile) && has_reason(node, "DeviceError") {
                    return Err((node, format!("the scheduler met no error ({message}): {}", describe(node, profile))));
                }
                match (passed.contains(text(&node["name"])), blockers.first()) {
                    (true, None) => counts.passes += 1,
                    (false, Some(first)) => {
                        counts.refusals += 1;
                        *counts.by_reason.entry(text(&first["reason"]).into()).or_default() += 1;
                    }
                    (true, Some(_)) => {
                        return Err((node, format!("only podfit refuses it: {}", describe(node, profile))));
                    }
                    (false, None) => return Err((node, format!("only the scheduler refuses it: {message}"))),
                }
            }
        }
    }
    Ok(())
}

fn blockers<'a>(node: &'a Value, profile: &str) -> Vec<&'a Value> {
    let is_from_profile = |blocker: &&Value| {
        !is_single(profile)
            || blocker["plugin"] == profile
            || items(&blocker["alsoRejectedBy"]).iter().any(|plugin| plugin == profile)
    };
    items(&node["blockers"]).iter().filter(is_from_profile).collect()
}

fn describe(node: &Value, profile: &str) -> String {
    blockers(node, profile).iter().map(|blocker| text(&blocker["message"])).collect::<Vec<_>>().join("; ")
}
