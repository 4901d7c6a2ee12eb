//! The results as a Markdown table, and progress on standard error.

use std::fmt;
use std::sync::LazyLock;
use std::time::Instant;

use crate::fleet::PODS_PER_NODE;

pub const SCHEDULER: &str = "kube-scheduler";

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

    pub fn compare(&mut self, measure: &str, unit: &str, podfit: f64, peer: &str, of_peer: f64) {
        let ratio = of_peer / podfit;
        self.push(format!("| {measure} | {podfit:.1} {unit} | {of_peer:.1} {unit}, {peer} | 1/{ratio:.1} |"));
    }

    pub fn figure(&mut self, measure: &str, figure: &str) {
        self.push(format!("| {measure} | {figure} | | |"));
    }

    fn push(&mut self, row: String) {
        progress(&row);
        self.rows.push(row);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "\n{} nodes, {} placed pods\n", self.nodes, self.nodes * PODS_PER_NODE)?;
        writeln!(formatter, "| Measure | podfit | Beside | Ratio |")?;
        writeln!(formatter, "|---|---|---|---|")?;
        self.rows.iter().try_for_each(|row| writeln!(formatter, "{row}"))
    }
}
