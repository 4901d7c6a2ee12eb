//! A plan for a change ticket or a pull request: the verdict, who fails and why, and what to do.

mod markdown;

use std::collections::BTreeSet;

use itertools::Itertools;

pub use self::markdown::markdown;
use super::{
    diagnosis::remedy,
    page::{BAD, GOOD, PLAIN, Page, QUIET, STRONG, WARY},
};
use crate::{
    api::{Cause, Plan, PlannedImpact, PlannedPool, PlannedWorkload, PoolUse, Verdict, WorkloadRef},
    text::{counted, listed, own},
};

const BAR_WIDTH: i64 = 20;
/// The rest are in `-o yaml`.
const MAX_LISTED: usize = 20;
const MAX_WITH_ONE_REASON: usize = 8;

pub fn text(plan: &Plan) -> String {
    let mut page = Page::default();
    let tone = match plan.verdict {
        Verdict::Clear | Verdict::NeedsScaleUp => GOOD,
        Verdict::Unknown | Verdict::Risky => WARY,
        Verdict::Fails => BAD,
    };
    page.beside(&[(tone, &plan.verdict.to_string()), (PLAIN, ": ")], STRONG, &plan.summary);

    let title = if plan.verdict == Verdict::Risky { "May fail" } else { "Fails" };
    list(&mut page, (title, "ready pods: now, at the lowest, at the end"), &by_reason(plan), |page, alike| {
        let line = |page: &mut Page, each: &&PlannedImpact| {
            let counts = format!("{} > {} > {}  {}", each.before, each.lowest, each.after, each.cause);
            let down = if each.after == 0 && each.before > 0 { "  DOWN" } else { "" };
            page.pair("  ", (STRONG, &name(&each.namespace, &each.workload_ref)), (PLAIN, &(counts + down)));
        };
        first_few(page, alike, MAX_WITH_ONE_REASON, line);
        page.paragraph(PLAIN, "    ", &reason(alike));
    });
    list(&mut page, ("Waited before", ""), &waited_before(plan), |page, each| {
        let pods = format!("{}, {}", counted(each.waiting, "pod"), each.cause);
        page.pair("  ", (STRONG, &name(&each.namespace, &each.workload_ref)), (PLAIN, &pods));
    });
    list(&mut page, ("Also", ""), &asides(plan), |page, aside| page.paragraph(PLAIN, "  - ", aside));

    let actions = Vec::from_iter((1..).zip(&plan.actions));
    list(&mut page, ("What to do", how_far_checked(plan)), &actions, |page, (at, each)| remedy(page, *at, each, None));
    let advice = Vec::from_iter((plan.actions.len() + 1..).zip(&plan.advice));
    list(&mut page, ("Advice", "not verified"), &advice, |page, (at, each)| remedy(page, *at, each, None));

    let has_new_nodes =
        |each: &&PlannedPool| each.before.as_ref().map(|it| it.nodes) != each.after.as_ref().map(|it| it.nodes);
    if !plan.actions.is_empty() {
        let changed = plan.pools.iter().filter(has_new_nodes).collect_vec();
        list(&mut page, ("Pools", "█ requested  ░ free"), &changed, |page, each| pool(page, each));
    }
    page.into()
}

/// For standard error, where the answer is for a program: what was left out of the verdict.
pub fn warnings(plan: &Plan) -> String {
    let left_out =
        plan.notes.iter().filter(|note| ["NotJudged", "KindsUnread", "InputPartial"].contains(&note.code.as_str()));
    super::warnings(left_out.map(|note| &note.message))
}

fn how_far_checked(plan: &Plan) -> &'static str {
    if plan.verified { "in this order; checked together" } else { "in this order; not verified" }
}

fn name(namespace: &str, workload: &Option<WorkloadRef>) -> String {
    let WorkloadRef { kind, name, .. } = workload.clone().unwrap_or_default();
    format!("{kind} {namespace}/{name}")
}

/// The workloads that fail, with those of one reason together. Full nodes are one reason, whatever each pod needs.
fn by_reason(plan: &Plan) -> Vec<Vec<&PlannedImpact>> {
    let key = |each: &'_ PlannedImpact| {
        if each.cause == Cause::NodesFull.to_string() { String::new() } else { each.message.clone() }
    };
    let failing = || plan.impact.iter().filter(|each| each.fails);
    let mut groups = failing().into_group_map_by(|each| key(each));
    failing().filter_map(|each| groups.remove(&key(each))).collect()
}

fn reason(alike: &[&PlannedImpact]) -> String {
    let Some(first) = alike.first() else { return String::new() };
    if alike.iter().all(|each| each.message == first.message) {
        return first.message.clone();
    }
    format!("Such as {}: {}", first.workload_ref.clone().unwrap_or_default().name, first.message)
}

fn waited_before(plan: &Plan) -> Vec<&PlannedWorkload> {
    let failing: BTreeSet<_> =
        plan.impact.iter().filter(|each| each.fails).map(|each| name(&each.namespace, &each.workload_ref)).collect();
    plan.workloads.iter().filter(|each| !failing.contains(&name(&each.namespace, &each.workload_ref))).collect()
}

/// Who is down or short for a while, and the notes that the summary does not hold already.
fn asides(plan: &Plan) -> Vec<String> {
    let passing = plan.impact.iter().filter(|each| !each.fails && each.after > each.lowest);
    let (down, short): (Vec<_>, Vec<_>) = passing.partition(|each| each.lowest == 0);
    let names = listed(down.iter().map(|each| own(name(&each.namespace, &each.workload_ref))));
    let is_in_summary = |each: &&PlannedImpact| {
        plan.verdict == Verdict::Clear && each.workload_ref.as_ref().is_some_and(|it| plan.summary.contains(&it.name))
    };
    let mut asides = Vec::new();
    if !down.iter().all(is_in_summary) {
        asides.push(format!("Down until a new pod is ready: {names}."));
    }
    if !short.is_empty() {
        asides.push(format!("Short of pods for a while, and still serving: {}.", counted(short.len(), "workload")));
    }
    asides.extend(plan.notes.iter().map(|note| note.message.clone()).filter(|note| !plan.summary.contains(note)));
    asides
}

fn list<T>(page: &mut Page, (title, legend): (&str, &str), items: &[T], print: impl Fn(&mut Page, &T)) {
    if !items.is_empty() {
        page.heading(title, legend);
    }
    first_few(page, items, MAX_LISTED, print);
}

fn first_few<T>(page: &mut Page, items: &[T], most: usize, print: impl Fn(&mut Page, &T)) {
    items.iter().take(most).for_each(|item| print(page, item));
    if items.len() > most {
        page.paragraph(QUIET, "  ", &format!("And {} more, which -o yaml lists.", items.len() - most));
    }
}

fn pool(page: &mut Page, pool: &PlannedPool) {
    page.line(&[(STRONG, "  "), (STRONG, if pool.name.is_empty() { "Nodes of no pool" } else { &pool.name })]);
    for (moment, used) in [("before", &pool.before), ("after ", &pool.after)] {
        let PoolUse { nodes, resource, requested_percent } = used.clone().unwrap_or_default();
        let filled = ((requested_percent.clamp(0, 100) * BAR_WIDTH + 50) / 100) as usize;
        let bar = "█".repeat(filled) + &(if nodes > 0 { "░" } else { " " }).repeat(BAR_WIDTH as usize - filled);
        let legend = match nodes {
            0 => "no node takes pods".to_owned(),
            1 => format!("{requested_percent:>3}% of the {resource} of 1 node"),
            _ => format!("{requested_percent:>3}% of the {resource} of {nodes} nodes"),
        };
        page.line(&[(PLAIN, &format!("    {moment}  {bar}  {legend}"))]);
    }
}
