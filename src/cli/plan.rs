//! `podfit plan`.

use std::{path::PathBuf, process::ExitCode, sync::Arc};

use super::{
    Error,
    input::{Input, Source, ValidationFlag, check_coverage, check_namespace, read_release},
    output::{Format, print, tell},
    progress,
};
use crate::{
    api::Verdict,
    cluster::Cluster,
    plan::{self, Target},
    render,
    simulation::{self, Change, Strategy},
    sources::{LoadedCluster, client::Connection},
};

const EXAMPLES: &str = "\
Examples:
  podfit plan -A                                      the least that places every waiting pod
  podfit plan --drain node-7                          can I drain this node?
  podfit plan --upgrade all                           would an upgrade of every node finish?
  podfit plan --lose topology.kubernetes.io/zone=b    do we survive losing a zone?
  podfit plan --peak                                  does every autoscaler's maximum fit?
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
    /// First drain and replace these nodes, one at a time
    #[arg(long, value_name = "NODE|SELECTOR|all", value_parser = Target::or_all)]
    upgrade: Vec<Target>,
    /// How --upgrade replaces each node
    #[arg(long, default_value = "surge", requires = "upgrade")]
    strategy: Strategy,
    /// First put every HorizontalPodAutoscaler at its maximum
    #[arg(long)]
    peak: bool,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Exit with status 1 if the verdict is Fails, Risky or Unknown
    #[arg(long)]
    exit_code: bool,
    /// As --exit-code, but only from this verdict on. With Fails, Risky and Unknown pass
    #[arg(long, value_name = "VERDICT", ignore_case = true)]
    fail_on: Option<Verdict>,
}

pub fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    options.source.check_standard_input(&options.what_if)?;
    let Input { loaded: LoadedCluster { mut cluster, now }, home, namespace, .. } =
        options.source.read(connection, false)?;
    check_coverage(&cluster, "a plan")?;
    let changes = options.changes(&cluster, &home)?;
    // A release may make its own namespace, and what a change does counts in any.
    if changes.is_empty() || (options.what_if.is_empty() && options.source.names_namespace()) {
        check_namespace(&cluster, namespace.as_ref())?;
    }
    simulation::create_for_hypothetical_pods(&mut cluster);

    let spinner = progress::of_planning();
    let mut plan = plan::make(&cluster, changes, namespace.as_ref(), now);
    drop(spinner);
    connection.add_flags_to(plan.actions.iter_mut().chain(&mut plan.advice));
    // Freeing a large model takes longer than ending the process.
    std::mem::forget(cluster);

    match options.output {
        Format::Markdown => print(&render::plan::markdown(&plan))?,
        format => format.print(&plan, || render::plan::text(&plan))?,
    }
    if matches!(options.output, Format::Json | Format::Yaml) {
        tell(&render::plan::warnings(&plan));
    }
    let least_failing = options.fail_on.or(options.exit_code.then_some(Verdict::Unknown));
    Ok(ExitCode::from(u8::from(least_failing.is_some_and(|least| plan.verdict >= least))))
}

impl Options {
    fn changes(&self, cluster: &Cluster, home: &str) -> Result<Vec<Change>, Error> {
        let mut changes = Vec::new();
        if let Some(release) = read_release(&self.what_if, home, &self.validation)? {
            changes.push(Change::Release(Arc::new(release)));
        }
        if self.peak {
            changes.push(Change::Peak);
        }
        let lost = Target::resolve(&self.lose, cluster)?;
        if !lost.is_empty() {
            changes.push(Change::Lose(lost));
        }
        let drained = Target::resolve(&self.drain, cluster)?;
        if !drained.is_empty() {
            changes.push(Change::Drain(drained));
        }
        let upgraded = Target::resolve(&self.upgrade, cluster)?;
        if !upgraded.is_empty() {
            changes.push(Change::Upgrade(upgraded, self.strategy));
        }
        Ok(changes)
    }
}
