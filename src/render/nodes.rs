//! The two pictures: the funnel from all nodes to none, and the bars of the closest nodes.

use itertools::Itertools;

use super::{
    page::{BAD, GOOD, PLAIN, Page, QUIET, STRONG},
    sentences,
};
use crate::{
    api::{NodeBlocker, NodeVerdict, Status},
    cluster::Resource,
    scheduler::Reason,
    text::{against, amount},
};

const BAR_WIDTH: usize = 20;
const NODES_SHOWN: usize = 3;
const TAKEN: &str = "█";
const FREE: &str = "░";
const LACKING: &str = "×";

pub fn funnel(page: &mut Page, status: &Status) {
    let Some(total) = status.node_counts.as_ref().map(|counts| counts.total).filter(|total| *total > 0) else { return };
    page.heading("Nodes", "");
    let digits = total.to_string().len();
    let steps = status.funnel.iter().map(|step| (step.remaining, sentences::passing(&step.code)));
    for (count, test) in [(total, "in the cluster".to_owned())].into_iter().chain(steps) {
        let filled = cells(count, total);
        let style = if count == 0 { BAD } else { PLAIN };
        page.line(&[
            (PLAIN, &format!("  {}", TAKEN.repeat(filled))),
            (QUIET, &"·".repeat(BAR_WIDTH - filled)),
            (style, &format!("  {count:>digits$} {test}")),
        ]);
    }
}

/// Where the pod was meant for some nodes, the others are noise.
pub fn closest(page: &mut Page, status: &Status, all_nodes: bool) {
    let has_eligible = status.nodes.iter().any(|node| node.eligible);
    let nodes = status.nodes.iter().filter(|node| all_nodes || node.eligible || !has_eligible);
    let shown: Vec<_> = nodes.take(if all_nodes { usize::MAX } else { NODES_SHOWN }).collect();
    if shown.is_empty() {
        return;
    }
    let has_bars = shown.iter().flat_map(|node| &node.blockers).any(|blocker| Shortage::of(blocker).is_some());
    let legend = if has_bars { format!("{TAKEN} requested  {FREE} free  {LACKING} lacking") } else { String::new() };
    page.heading(if all_nodes { "All nodes, closest first" } else { "Closest nodes" }, &legend);
    shown.into_iter().for_each(|each| node(page, each));
}

fn node(page: &mut Page, node: &NodeVerdict) {
    let pool = if node.pool.is_empty() { String::new() } else { format!("pool {}", node.pool) };
    page.pair("  ", (STRONG, &node.name), (QUIET, &pool));
    if node.blockers.is_empty() {
        page.paragraph(GOOD, "    ", "The pod fits here.");
    }
    // A cordon is refused by two plugins, since it comes with a taint.
    let is_cordon = |blocker: &NodeBlocker| blocker.reason == <&str>::from(Reason::Cordoned);
    for blocker in node.blockers.iter().dedup_by(|a, b| is_cordon(a) && is_cordon(b)) {
        match Shortage::of(blocker) {
            Some(shortage) => shortage.draw(page),
            None => page.paragraph(PLAIN, "    - ", &blocker.message),
        }
    }
}

struct Shortage {
    resource: Resource,
    requested: i64,
    free: i64,
    allocatable: i64,
}

impl Shortage {
    fn of(blocker: &NodeBlocker) -> Option<Self> {
        let resource = Resource::named(&blocker.resource);
        // What is free is below zero on an overcommitted node.
        let read = |exact: &str| match exact.strip_prefix('-') {
            Some(lack) => Some(-resource.amount(lack.parse().ok()?)),
            None => Some(resource.amount(exact.parse().ok()?)),
        };
        let (requested, free, allocatable) =
            (read(&blocker.requested)?, read(&blocker.free)?, read(&blocker.allocatable)?);
        (allocatable > 0 && free < requested).then_some(Self { resource, requested, free, allocatable })
    }

    /// The whole bar is what the node would have to allocate.
    fn draw(&self, page: &mut Page) {
        let Self { resource, requested, free, allocatable } = self;
        let (taken, lacking) = (allocatable.saturating_sub(*free.max(&0)), requested.saturating_sub(*free));
        let whole = allocatable.saturating_add(lacking);
        // Each part that is there gets a cell, and the largest makes up the difference.
        let mut widths = [taken, *free, lacking].map(|part| cells(part, whole));
        let sum: usize = widths.iter().sum();
        if let Some(largest) = widths.iter_mut().max() {
            *largest = (*largest + BAR_WIDTH).saturating_sub(sum);
        }
        let (requested, free) = (against(resource, *requested, *free), against(resource, *free, *requested));
        let allocatable = amount(resource, *allocatable);
        let [taken, room, lacking] = widths;
        let name = if resource.is_pod_slots() { "pod slots" } else { resource.name() };
        page.beside(
            &[
                (PLAIN, "    "),
                (PLAIN, &TAKEN.repeat(taken)),
                (PLAIN, &FREE.repeat(room)),
                (BAD, &LACKING.repeat(lacking)),
                (PLAIN, "  "),
            ],
            PLAIN,
            &format!("{name}: needs {requested}, {free} free of {allocatable}"),
        );
    }
}

/// A part above zero gets at least one cell, and a part below the whole never gets all.
fn cells(part: i64, whole: i64) -> usize {
    match part {
        ..=0 => 0,
        _ if part >= whole => BAR_WIDTH,
        _ => ((part as f64 / whole as f64 * BAR_WIDTH as f64).round() as usize).clamp(1, BAR_WIDTH - 1),
    }
}
