//! Loads a large cluster on a real control plane, and measures kube-scheduler and podfit on it. Linux only.

mod client;
mod cluster;
mod commands;
mod costs;
#[path = "../fleet/mod.rs"]
mod fleet;
mod load;
#[path = "../../tests/controller/support/metrics.rs"]
mod metrics;
mod pending;
mod podfit;
#[path = "../fleet/process.rs"]
pub mod process;
#[path = "../../tests/controller/support/proxy.rs"]
pub mod proxy;
mod report;
mod scheduler;
mod stress;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use cluster::Cluster;
use podfit::{Podfit, Program};
use report::{Report, SCHEDULER, progress};
use scheduler::Baseline;

#[derive(Parser)]
#[command(about = "Measures kube-scheduler and podfit on one large cluster")]
struct Options {
    /// The cluster's size. Each node gets 30 pods.
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u16).range(100..))]
    nodes: u16,
    /// How many pods `churn` makes and deletes [default: 40 for each node]
    #[arg(long)]
    churn_pods: Option<usize>,
    /// Take only these measures
    #[arg(long, value_delimiter = ',')]
    only: Vec<Measure>,
    /// Load the cluster, measure the scheduler, and leave the cluster up for --attach until interrupted
    #[arg(long, conflicts_with_all = ["only", "binary", "flags", "churn_pods"])]
    keep: bool,
    /// Measure on the cluster that --keep left in this folder
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["keep", "nodes"])]
    attach: Option<PathBuf>,
    /// The podfit to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_podfit"))]
    binary: PathBuf,
    /// More flags for the controller, such as `--flags=--no-streaming-lists,--chunk-size=5000`
    #[arg(long, value_delimiter = ',')]
    flags: Vec<String>,
    /// More flags for kube-apiserver. It streams lists with `--server-flags=--watch-cache=false`, or if PODFIT_TEST_BIN
    /// holds etcd 3.4.31, 3.5.13 or later
    #[arg(long, value_delimiter = ',', conflicts_with = "attach")]
    server_flags: Vec<String>,
    /// Passed by `cargo bench`, and not by `cargo test --benches`, which should load nothing.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Measure {
    /// The scheduler's figures. With --attach, the last ones are used unless this is named
    Scheduler,
    /// Start to first diagnosis, and memory at that point. Always taken
    Start,
    /// CPU time and delay for each newly pending pod
    Shapes,
    /// The same while ever more other workloads wait
    Crowd,
    /// The first of these on a second cluster, a tenth the size
    Growth,
    /// Many pending replicas of one workload
    Flood,
    /// Steady pod changes while many shapes are pending
    Busy,
    /// Memory after many pods have come and gone
    Churn,
    /// Peak memory over a list and a relist
    Memory,
    /// Time and memory of `explain` on a dump of the cluster, beside jq
    Dump,
    /// Time of `status`, beside kubectl
    Status,
}

fn main() {
    let options = Options::parse();
    if !options.bench {
        eprintln!("Run this with `cargo bench --bench scale`.");
        return;
    }
    let (_plane, cluster) = match &options.attach {
        Some(folder) => (None, Cluster::attach(folder)),
        None => {
            let (plane, cluster) = Cluster::start(options.nodes.into(), &options.server_flags);
            (Some(plane), cluster)
        }
    };
    let saved = Baseline::saved(&cluster).filter(|_| !options.only.contains(&Measure::Scheduler));
    let baseline = saved.unwrap_or_else(|| Baseline::measure(&cluster));
    if options.keep {
        let folder = cluster.folder.display();
        println!("The cluster is up until you interrupt this.\n  export KUBECONFIG={folder}/admin.kubeconfig");
        println!("  cargo bench --bench scale -- --attach {folder} --only shapes");
        loop {
            std::thread::park();
        }
    }
    println!("{}", measure(&options, &cluster, &baseline));
}

fn measure(options: &Options, cluster: &Cluster, baseline: &Baseline) -> Report {
    let wanted = |measure| options.only.is_empty() || options.only.contains(&measure);
    let mut report = Report::new(cluster.nodes);
    let program = Program { binary: &options.binary, flags: &options.flags };
    let podfit = Podfit::start(cluster, program, baseline);
    costs::report_start(&mut report, &podfit, baseline);
    if wanted(Measure::Shapes) || wanted(Measure::Growth) {
        let costs = costs::measure(&podfit);
        costs.report(&mut report, baseline);
        if wanted(Measure::Growth) {
            let (_plane, tenth) = Cluster::start(cluster.nodes / 10, &options.server_flags);
            let small = costs::measure(&Podfit::start(&tenth, program, baseline));
            costs.report_growth(&mut report, &small);
        }
    }
    if wanted(Measure::Crowd) {
        costs::report_crowd(&mut report, &podfit, baseline);
    }
    // Before the stress measures, which the scheduler did not go through.
    let direct_peak = podfit.process.peak_mib();
    // Before the other two, so that memory they have freed cannot hide a leak.
    if wanted(Measure::Churn) {
        stress::churn(&mut report, &podfit, options.churn_pods.unwrap_or(40 * cluster.nodes));
    }
    if wanted(Measure::Flood) {
        stress::flood(&mut report, &podfit);
    }
    if wanted(Measure::Busy) {
        stress::busy(&mut report, &podfit);
    }
    progress(&format!("podfit's peak over these measures was {:.1} MiB", podfit.process.peak_mib()));
    drop(podfit);
    if wanted(Measure::Memory) {
        let peak = costs::peak_with_relist(cluster, program, baseline).max(direct_peak);
        report.compare("Peak memory, first list and a relist included", "MiB", peak, SCHEDULER, baseline.peak_mib);
    }
    if wanted(Measure::Dump) {
        commands::explain_dump(&mut report, cluster, &options.binary);
    }
    if wanted(Measure::Status) {
        commands::status(&mut report, cluster, &options.binary);
    }
    report
}
