//! The results as a Markdown table, and progress on standard error.

use std::fmt;
use std::sync::LazyLock;
use std::time::Instant;

use crate::fleet::PODS_PER_NODE;

pub fn progress(message: &str) {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    let seconds = STARTED.elapsed().as_secs();
    eprintln!("{:>3}:{:02} {message}", seconds / 60, seconds % 60);
}

pub struct Report {
    nodes: usize,
    rows: Vec<String>,
}

impl Report {
    pub fn new(nodes: usize) -> Self {
        Self { nodes, rows: Vec::new() }
    }

    /// A figure that should be at most the scheduler's divided by `divisor`.
    pub fn ratio(&mut self, measure: &str, unit: &str, podfit: f64, scheduler: f64, divisor: f64) {
        let cells = side_by_side(unit, podfit, scheduler);
        self.push(format!(
            "| {measure} | {cells} | at most 1/{divisor} | {} |",
            outcome(podfit * divisor <= scheduler)
        ));
    }

    /// A figure that has no target.
    pub fn compare(&mut self, measure: &str, unit: &str, podfit: f64, scheduler: f64) {
        self.push(format!("| {measure} | {} | | |", side_by_side(unit, podfit, scheduler)));
    }

    pub fn check(&mut self, measure: &str, figure: &str, target: &str, met: bool) {
        self.push(format!("| {measure} | {figure} | | | {target} | {} |", outcome(met)));
    }

    fn push(&mut self, row: String) {
        progress(&row);
        self.rows.push(row);
    }
}

fn side_by_side(unit: &str, podfit: f64, scheduler: f64) -> String {
    format!("{podfit:.1} {unit} | {scheduler:.1} {unit} | 1/{:.1}", scheduler / podfit)
}

fn outcome(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "\n{} nodes, {} placed pods\n", self.nodes, self.nodes * PODS_PER_NODE)?;
        writeln!(formatter, "| Measure | podfit | kube-scheduler | Ratio | Target | Result |")?;
        writeln!(formatter, "|---|---|---|---|---|---|")?;
        self.rows.iter().try_for_each(|row| writeln!(formatter, "{row}"))
    }
}
