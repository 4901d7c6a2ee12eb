//! How cheap plans are on small clusters, and how fast on a large one. It needs no server.

#[path = "../fleet/dump.rs"]
mod dump;
#[path = "../fleet/mod.rs"]
pub mod fleet;
mod large;
mod packing;
mod scene;
mod small;

use clap::Parser;

#[derive(Parser)]
#[command(about = "Measures the cost and the speed of podfit plan")]
struct Options {
    /// How many small clusters to plan for
    #[arg(long, default_value_t = 300)]
    seeds: u64,
    /// The large cluster's size, or 0 to leave it out. Each node gets 30 pods, and 2 more wait
    #[arg(long, default_value_t = 5000)]
    nodes: usize,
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
        large::measure(options.nodes);
    }
}
