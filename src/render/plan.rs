//! A plan as text for a change ticket: the verdict, who waits, what to do, and how full each pool ends up.

use super::{
    diagnosis::remedy,
    page::{BAD, GOOD, PLAIN, Page, QUIET, STRONG, WARY},
};
use crate::api::{Plan, PlannedPool, PlannedWorkload, PoolUse};

const BAR_WIDTH: i64 = 20;
/// Among more, only those that change are shown.
const FEW_POOLS: usize = 4;
/// The rest are in `-o yaml`.
const MAX_LISTED: usize = 20;

pub fn text(plan: &Plan, fails: bool) -> String {
    let mut page = Page::default();
    let tone = match (fails, plan.verified) {
        (true, _) => BAD,
        (false, true) => GOOD,
        (false, false) => WARY,
    };
    page.paragraph(tone, "", &plan.summary);

    let (placed, left): (Vec<_>, Vec<_>) = plan.workloads.iter().partition(|each| each.placed == each.waiting);
    list(&mut page, "Placed by the plan", &placed, |page, each| workload(page, each, false));
    list(&mut page, "Left waiting", &left, |page, each| workload(page, each, true));
    list(&mut page, "Where the drain hangs", &plan.blocked_evictions, |page, each| {
        page.line(&[(STRONG, &format!("  Pod {}/{}", each.namespace, each.pod))]);
        page.paragraph(PLAIN, "    ", &each.message);
    });
    list(&mut page, "Also", &plan.notes, |page, note| page.paragraph(PLAIN, "  - ", &note.message));
    if !plan.actions.is_empty() {
        page.heading(
            "What to do",
            if plan.verified { "in this order; checked together" } else { "in this order; not verified" },
        );
        (1..).zip(&plan.actions).for_each(|(number, action)| remedy(&mut page, number, action, None));
    }
    if plan.pools.iter().any(|pool| pool.before != pool.after) {
        page.heading("Pools", "█ requested  ░ free");
        let (mut shown, same): (Vec<_>, Vec<_>) = plan.pools.iter().partition(|each| each.before != each.after);
        shown.extend(same.into_iter().filter(|_| plan.pools.len() <= FEW_POOLS));
        first_few(&mut page, &shown, |page, each| pool(page, each));
        if plan.pools.len() > shown.len() {
            page.paragraph(QUIET, "  ", "The other pools do not change.");
        }
    }
    page.into()
}

fn list<T>(page: &mut Page, title: &str, items: &[T], print: impl Fn(&mut Page, &T)) {
    if !items.is_empty() {
        page.heading(title, "");
    }
    first_few(page, items, print);
}

fn first_few<T>(page: &mut Page, items: &[T], print: impl Fn(&mut Page, &T)) {
    items.iter().take(MAX_LISTED).for_each(|item| print(page, item));
    if items.len() > MAX_LISTED {
        page.paragraph(QUIET, "  ", &format!("And {} more, which -o yaml lists.", items.len() - MAX_LISTED));
    }
}

fn workload(page: &mut Page, workload: &PlannedWorkload, in_full: bool) {
    let owner = workload.workload_ref.clone().unwrap_or_default();
    let pods = match (workload.waiting - workload.placed, workload.waiting) {
        (0 | 1, 1) => "1 pod".to_owned(),
        (left, waiting) if left == 0 || left == waiting => format!("{waiting} pods"),
        (left, waiting) => format!("{left} of {waiting} pods"),
    };
    let name = format!("{} {}/{}", owner.kind, workload.namespace, owner.name);
    page.pair("  ", (STRONG, &name), (PLAIN, &format!("{pods}, {}", workload.cause)));
    if in_full {
        page.paragraph(PLAIN, "    ", &workload.summary);
    }
}

fn pool(page: &mut Page, pool: &PlannedPool) {
    page.line(&[(STRONG, "  "), (STRONG, if pool.name.is_empty() { "Nodes of no pool" } else { &pool.name })]);
    for (moment, used) in [("before", &pool.before), ("after ", &pool.after)] {
        let PoolUse { nodes, resource, requested_percent } = used.clone().unwrap_or_default();
        let filled = ((requested_percent * BAR_WIDTH + 50) / 100).clamp(0, BAR_WIDTH) as usize;
        let bar = "█".repeat(filled) + &(if nodes > 0 { "░" } else { " " }).repeat(BAR_WIDTH as usize - filled);
        let legend = match nodes {
            0 => "no node takes pods".to_owned(),
            1 => format!("{requested_percent:>3}% of the {resource} of 1 node"),
            _ => format!("{requested_percent:>3}% of the {resource} of {nodes} nodes"),
        };
        page.line(&[(PLAIN, &format!("    {moment}  {bar}  {legend}"))]);
    }
}
