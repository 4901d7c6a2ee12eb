//! `podfit status`.

use std::process::ExitCode;

use jiff::SignedDuration;

use super::{
    Error,
    input::{Input, Source, check_namespace, parse_subject},
    output::{Format, print, tell},
};
use crate::{
    api::{Cause, Remedy, Stage, WorkloadCause, WorkloadDiagnosis},
    cluster::Access,
    explainer::{Selection, parse_selector},
    k8s::{Kind, LabelSelector},
    render::{self, status},
    sources::{LoadedCluster, client::Connection},
    text::Audience,
    workloads::Workloads,
};

const EXAMPLES: &str = "\
Examples:
  podfit status -A                  every workload that lacks pods, by root cause
  podfit status deploy/web -n shop  one workload, with the evidence and the commands
  podfit status -f cluster.json     a saved cluster

Exit status: 0 with an answer, 2 for bad input or no cluster.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A workload such as deploy/web or job/train, or one of its pods [default: all that lack pods]
    #[arg(value_name = "KIND/NAME")]
    subject: Option<String>,
    /// The name, where the first word is only the kind.
    #[arg(hide = true)]
    name: Option<String>,
    #[command(flatten)]
    source: Source,
    /// Only workloads that have these labels, or whose pods have, such as app=web,tier!=db
    #[arg(short = 'l', long, value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// Exit with status 1 if any workload lacks pods
    #[arg(long)]
    exit_code: bool,
    /// Leave out what a namespace's users may not see: other namespaces' objects, and nodes' names, labels and taints
    #[arg(long)]
    redact: bool,
    /// How long a wait must last before it counts, if nothing has reported a failure
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    settle: SignedDuration,
}

pub fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    let subject = parse_subject(options.subject.as_deref(), options.name.as_deref())?;
    // What the controller wrote may not be redacted.
    let Input { loaded: LoadedCluster { cluster, now }, namespace, stored, .. } =
        options.source.read(connection, !options.redact)?;
    let selection = Selection { namespace, subject, labels: options.selector.clone().unwrap_or_default() };
    let audience = if options.redact { Audience::Tenant } else { Audience::Operator };

    let mut overview = Workloads::of(&cluster, now, options.settle).overview(&selection, audience);
    let diagnoses = &mut overview.diagnoses;
    if diagnoses.is_empty() && overview.starting.is_empty() {
        check_namespace(&cluster, selection.namespace.as_ref())?;
        selection.check(&cluster).map_err(|missing| Error::Usage(render::not_found(&missing, audience)))?;
    }
    let is_limited = Kind::ALL.iter().any(|kind| matches!(cluster.coverage.of(*kind), Access::OnlyIn(_)));
    if is_limited && adopt_stored(diagnoses, &stored.of_workloads) {
        tell(&status::from_controller());
    }
    connection.add_flags_to(diagnoses.iter_mut().flat_map(|each| &mut each.status).flat_map(|it| &mut it.remedies));
    let mut plan = Remedy { command: "podfit plan -A".to_owned(), ..Remedy::default() };
    connection.add_flags_to([&mut plan]);
    let coverage = cluster.coverage.clone();
    // Freeing a large model takes longer than ending the process.
    std::mem::forget(cluster);

    let answer =
        status::Answer { overview: &overview, selection: &selection, coverage: &coverage, now, plan: &plan.command };
    match options.output {
        Format::Markdown => print(&answer.markdown())?,
        format => format.print(&render::list(&overview.diagnoses), || answer.text())?,
    }
    tell(&status::caveats(&coverage, &selection));
    Ok(ExitCode::from(u8::from(options.exit_code && !overview.diagnoses.is_empty())))
}

/// For a user with one namespace's rights: puts the controller's diagnosis in place of each that turns on nodes
/// or queues. Returns whether there was any.
fn adopt_stored(diagnoses: &mut [WorkloadDiagnosis], stored: &[WorkloadDiagnosis]) -> bool {
    let cause = |diagnosis: &WorkloadDiagnosis| diagnosis.status.as_ref().map(|status| status.cause.clone());
    let mut has_adopted = false;
    for own in diagnoses {
        let is_same = |other: &&WorkloadDiagnosis| {
            (&other.metadata.namespace, &other.metadata.name) == (&own.metadata.namespace, &own.metadata.name)
        };
        let is_open = [WorkloadCause::Pod(Cause::Undetermined), WorkloadCause::NodeUnresponsive]
            .iter()
            .any(|open| cause(own) == Some(open.to_string()));
        let is_queued = own.status.as_ref().is_some_and(|status| status.stage == Stage::Queue.to_string());
        let better = stored.iter().find(is_same).filter(|other| is_open || (is_queued && cause(other) == cause(own)));
        if let Some(better) = better {
            own.status.clone_from(&better.status);
            own.metadata.labels.clone_from(&better.metadata.labels);
            has_adopted = true;
        }
    }
    has_adopted
}
