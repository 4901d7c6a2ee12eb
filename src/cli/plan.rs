//! `podfit plan`.

use std::{path::PathBuf, process::ExitCode};

use super::{
    Error,
    input::{Input, Source, ValidationFlag, check_namespace, read_release},
    output::{Format, tell},
    progress,
};
use crate::{
    cluster::{Access, Cluster},
    k8s::Kind,
    plan::{self, Change, Target},
    render, simulation,
    sources::{LoadedCluster, client::Connection},
};

const EXAMPLES: &str = "\
Examples:
  podfit plan -A                                      the least that places every waiting pod
  podfit plan --drain node-7                          can I drain this node?
  podfit plan --lose topology.kubernetes.io/zone=b    do we survive losing a zone?
  helm template ./chart | podfit plan --what-if - --exit-code

Exit status: 0 with an answer, 2 for bad input or no cluster.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    #[command(flatten)]
    source: Source,
    /// First apply these manifests
    #[arg(long, value_name = "FILE|DIR|-")]
    what_if: Vec<PathBuf>,
    #[command(flatten)]
    validation: ValidationFlag,
    /// First cordon these nodes and evict their pods, as kubectl drain would
    #[arg(long, value_name = "NODE|SELECTOR")]
    drain: Vec<Target>,
    /// First let these nodes go silent, as in an outage
    #[arg(long, value_name = "NODE|SELECTOR")]
    lose: Vec<Target>,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Exit with status 1 if, before any action, a pod waits or an eviction is blocked. With --what-if, --drain or
    /// --lose, pods that waited before do not count
    #[arg(long)]
    exit_code: bool,
}

pub fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    options.source.check_standard_input(&options.what_if)?;
    let Input { loaded: LoadedCluster { mut cluster, now }, home, namespace, .. } =
        options.source.read(connection, false)?;
    check_coverage(&cluster)?;
    let change = Change {
        release: read_release(&options.what_if, &home, &options.validation)?,
        drained: Target::resolve(&options.drain, &cluster)?,
        lost: Target::resolve(&options.lose, &cluster)?,
    };
    // A release may make its own namespace, and what a change strands counts in any.
    if change.is_none() || (change.release.is_none() && options.source.names_namespace()) {
        check_namespace(&cluster, namespace.as_ref())?;
    }
    if cluster.coverage.may_lack_neighbours && change.release.is_none() {
        tell(&render::warnings([
            "the input has pods of one namespace only, so the nodes may be fuller than they look",
        ]));
    }
    simulation::create_for_hypothetical_pods(&mut cluster);

    let spinner = progress::of_planning();
    let mut answer = plan::make(&cluster, &change, namespace.as_ref(), now)?;
    drop(spinner);
    connection.add_flags_to(&mut answer.plan.actions);
    // Freeing a large model takes longer than ending the process.
    std::mem::forget(cluster);
    tell(&render::warnings(answer.warnings));
    options.output.print(&answer.plan, || render::plan::text(&answer.plan, answer.fails))?;
    Ok(ExitCode::from(u8::from(options.exit_code && answer.fails)))
}

/// Without all nodes and pods, any plan would be a guess.
fn check_coverage(cluster: &Cluster) -> Result<(), Error> {
    for kind in [Kind::Node, Kind::Pod] {
        let plural = kind.api().plural;
        match cluster.coverage.of(kind) {
            Access::Whole => {}
            Access::NotInFile => {
                return Err(Error::Usage(format!(
                    "the input has no {plural}. Add the output of `kubectl get {plural} -A -o yaml`, or use `podfit snapshot`"
                )));
            }
            _ => {
                return Err(Error::Usage(format!(
                    "a plan needs all {plural}, and they could not be listed in the whole cluster"
                )));
            }
        }
    }
    Ok(())
}
