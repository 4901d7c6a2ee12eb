//! `podfit audit`.

use std::process::ExitCode;

use super::{
    Error,
    input::{Input, Source, audience, check_coverage, check_namespace, check_subject, parse_subject},
    output::{Format, print, tell},
    progress,
};
use crate::{
    api::Check,
    audit::Auditor,
    explainer::Selection,
    render,
    simulation::Strategy,
    sources::{LoadedCluster, client::Connection},
};

const EXAMPLES: &str = "\
Examples:
  podfit audit -A                          what runs today, and would not come back
  podfit audit deploy/web -n shop          one workload, with the evidence and the commands
  podfit audit -A --check Restart,Rollout --exit-code

Exit status: 0 with an answer, 2 for bad input or no cluster.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A workload such as deploy/web or sts/db [default: all that have ready pods, and all CronJobs]
    #[arg(value_name = "KIND/NAME")]
    subject: Option<String>,
    /// The name, where the first word is only the kind.
    #[arg(hide = true)]
    name: Option<String>,
    #[command(flatten)]
    source: Source,
    /// Only these checks
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', ignore_case = true, default_values_t = Check::ALL, hide_default_value = true)]
    check: Vec<Check>,
    /// How the check Upgrade replaces each node
    #[arg(long, default_value = "surge")]
    strategy: Strategy,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Exit with status 1 if any workload is at risk, or a check could not be made
    #[arg(long)]
    exit_code: bool,
    /// Leave out what a namespace's users may not see: other namespaces' objects, and nodes' names, labels and taints
    #[arg(long)]
    redact: bool,
}

pub fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    let subject = parse_subject(options.subject.as_deref(), options.name.as_deref())?;
    let Input { loaded: LoadedCluster { cluster, now }, namespace, .. } = options.source.read(connection, false)?;
    let selection = Selection { namespace, subject, ..Selection::default() };
    let audience = audience(options.redact);
    check_coverage(&cluster, "an audit")?;
    check_namespace(&cluster, selection.namespace.as_ref())?;
    check_subject(&cluster, &selection, audience)?;

    let spinner = progress::of_planning();
    let (strategy, checks) = (options.strategy, &options.check);
    let mut audit =
        Auditor { now, strategy, checks, selection: &selection, audience_of: &|_| audience, audience }.audit(&cluster);
    drop(spinner);
    // Freeing a large model takes longer than ending the process.
    std::mem::forget(cluster);
    for status in audit.workloads.iter_mut().flat_map(|each| &mut each.resource.status) {
        connection.add_flags_to(status.risks.iter_mut().flat_map(|risk| &mut risk.remedies));
        connection.add_flags_to(&mut status.remedies);
    }

    let resources = Vec::from_iter(audit.workloads.iter().map(|each| &each.resource));
    let answer = render::audit::Answer { audit: &audit, strategy, is_in_full: selection.subject.is_some() };
    match options.output {
        Format::Markdown => print(&answer.markdown())?,
        format => format.print(&render::list(&resources), || answer.text())?,
    }
    if matches!(options.output, Format::Json | Format::Yaml) {
        tell(&answer.warnings());
    }
    Ok(ExitCode::from(u8::from(options.exit_code && audit.fails())))
}
