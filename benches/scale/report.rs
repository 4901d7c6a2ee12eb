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
        let figures = [podfit, scheduler].map(|figure| format!("{figure:.1} {unit}"));
        let (ratio, target) = (format!("1/{:.1}", scheduler / podfit), format!("at most 1/{divisor}"));
        self.push([measure, &figures[0], &figures[1], &ratio, &target], podfit * divisor <= scheduler);
    }

    pub fn check(&mut self, measure: &str, figure: &str, target: &str, met: bool) {
        self.push([measure, figure, "", "", target], met);
    }

    fn push(&mut self, cells: [&str; 5], met: bool) {
        let row = format!("| {} | {} |", cells.join(" | "), if met { "met" } else { "**missed**" });
        progress(&row);
        self.rows.push(row);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "\n{} nodes, {} placed pods\n", self.nodes, self.nodes * PODS_PER_NODE)?;
        writeln!(formatter, "| Measure | podfit | kube-scheduler | Ratio | Target | Result |")?;
        writeln!(formatter, "|---|---|---|---|---|---|")?;
        self.rows.iter().try_for_each(|row| writeln!(formatter, "{row}"))
    }
}
