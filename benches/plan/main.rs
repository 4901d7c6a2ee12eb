//! How cheap plans are on small clusters, and what forecasts cost on a large one. It needs no server. Linux only.

#[path = "../fleet/dump.rs"]
mod dump;
#[path = "../fleet/mod.rs"]
pub mod fleet;
mod large;
mod packing;
#[path = "../fleet/process.rs"]
pub mod process;
mod scene;
mod small;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(about = "Measures the cost and the speed of podfit plan")]
struct Options {
    /// How many small clusters to plan for
    #[arg(long, default_value_t = 300)]
    seeds: u64,
    /// The large cluster's size, from 2000, or 0 to leave it out. Each node gets 30 pods
    #[arg(long, default_value_t = 5000)]
    nodes: usize,
    /// The podfit to measure on it
    #[arg(long, default_value = env!("CARGO_BIN_EXE_podfit"))]
    binary: PathBuf,
    /// Keep the large cluster's files and podfit's answers in this folder
    #[arg(long)]
    folder: Option<PathBuf>,
    /// Passed by `cargo bench`, and not by `cargo test --benches`, which should load nothing.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    if !options.bench {
        eprintln!("Run this with `cargo bench --bench plan`.");
        return;
    }
    if options.seeds > 0 {
        small::measure(options.seeds);
    }
    if options.nodes > 0 {
        let temporary = tempfile::tempdir().expect("a temporary folder");
        let folder = options.folder.as_deref().unwrap_or(temporary.path());
        large::Bench { binary: &options.binary, folder }.measure(options.nodes);
    }
}
