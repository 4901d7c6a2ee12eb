//! `podfit status`.

mod wait;

use std::{process::ExitCode, time::Duration};

use jiff::{SignedDuration, Timestamp};

use super::{
    Error, block_on,
    input::{Input, Source, audience, check_namespace, check_subject, parse_subject},
    output::{Format, print, tell},
};
use crate::{
    api::{Cause, Remedy, Stage, WorkloadCause, WorkloadDiagnosis},
    cluster::{Access, Cluster, Coverage},
    explainer::{Selection, parse_selector},
    k8s::{Kind, LabelSelector},
    render::{self, status},
    sources::{
        LoadedCluster,
        client::{Connection, parse_duration},
    },
    workloads::{Overview, Workloads},
};

const EXAMPLES: &str = "\
Examples:
  podfit status -A                  every workload that lacks pods, by root cause
  podfit status deploy/web -n shop  one workload, with the evidence and the commands
  podfit status deploy/web --wait   follow a deploy to its end
  podfit status -f cluster.json     a saved cluster

Exit status: 0 with an answer, 1 if --wait ends badly, 2 for bad input or no cluster.";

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
    /// Follow a deploy until its pods have been ready for ten seconds, or until it is clear that it needs a change
    #[arg(long, conflicts_with = "filename")]
    wait: bool,
    /// How long --wait lasts at most
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = parse_duration, requires = "wait")]
    timeout: Duration,
}

/// One look at the cluster.
struct Survey {
    overview: Overview,
    coverage: Coverage,
    now: Timestamp,
    /// Whether some diagnoses are the controller's.
    has_adopted: bool,
}

pub fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    if options.wait {
        return block_on(wait::run(options, connection));
    }
    let selection = options.selection()?;
    let Input { loaded, namespace, stored, .. } = options.source.read(connection, !options.redact)?;
    let selection = Selection { namespace, ..selection };
    let survey = Survey::of(&loaded, &stored.of_workloads, &selection, options);
    let lacks_pods = !survey.overview.diagnoses.is_empty();
    if !lacks_pods && survey.overview.starting.is_empty() {
        options.check_selection(&loaded.cluster, &selection)?;
    }
    // Freeing a large model takes longer than ending the process.
    std::mem::forget(loaded);
    survey.print(&selection, options.output, connection)?;
    Ok(ExitCode::from(u8::from(options.exit_code && lacks_pods)))
}

impl Options {
    /// In all namespaces.
    fn selection(&self) -> Result<Selection, Error> {
        let subject = parse_subject(self.subject.as_deref(), self.name.as_deref())?;
        Ok(Selection { namespace: None, subject, labels: self.selector.clone().unwrap_or_default() })
    }

    fn check_selection(&self, cluster: &Cluster, selection: &Selection) -> Result<(), Error> {
        check_namespace(cluster, selection.namespace.as_ref())?;
        check_subject(cluster, selection, audience(self.redact))
    }
}

impl Survey {
    fn of(loaded: &LoadedCluster, stored: &[WorkloadDiagnosis], selection: &Selection, options: &Options) -> Self {
        let (cluster, now) = (&loaded.cluster, loaded.now);
        let mut overview = Workloads::of(cluster, now, options.settle).overview(selection, audience(options.redact));
        let is_limited = Kind::ALL.iter().any(|kind| matches!(cluster.coverage.of(*kind), Access::OnlyIn(_)));
        // What the controller wrote may not be redacted.
        let has_adopted = is_limited && !options.redact && adopt_stored(&mut overview.diagnoses, stored);
        Self { overview, coverage: cluster.coverage.clone(), now, has_adopted }
    }

    fn print(self, selection: &Selection, format: Format, connection: &Connection) -> Result<(), Error> {
        let Self { mut overview, coverage, now, has_adopted } = self;
        if has_adopted {
            tell(&status::from_controller());
        }
        let statuses = overview.diagnoses.iter_mut().flat_map(|each| &mut each.status);
        let mut plan = Remedy { command: "podfit plan -A".to_owned(), ..Remedy::default() };
        connection.add_flags_to(statuses.flat_map(|status| &mut status.remedies).chain([&mut plan]));
        let answer = status::Answer { overview: &overview, selection, coverage: &coverage, now, plan: &plan.command };
        match format {
            Format::Markdown => print(&answer.markdown())?,
            _ => format.print(&render::list(&overview.diagnoses), || answer.text())?,
        }
        tell(&status::caveats(&coverage, selection));
        Ok(())
    }
}

/// For a user with one namespace's rights: puts the controller's diagnosis in place of each that turns on nodes
/// or queues. Returns whether there was any.
fn adopt_stored(diagnoses: &mut [WorkloadDiagnosis], stored: &[WorkloadDiagnosis]) -> bool {
    let inconclusive =
        [WorkloadCause::Pod(Cause::Undetermined).to_string(), WorkloadCause::NodeUnresponsive.to_string()];
    let mut has_adopted = false;
    for own in diagnoses {
        let is_same = |other: &&WorkloadDiagnosis| {
            other.metadata.namespace == own.metadata.namespace && other.metadata.name == own.metadata.name
        };
        let Some(status) = &own.status else { continue };
        let Some(other) = stored.iter().find(is_same) else { continue };
        let is_queued = status.stage == Stage::Queue.to_string();
        let has_same_cause = other.status.as_ref().is_some_and(|other| other.cause == status.cause);
        if inconclusive.contains(&status.cause) || (is_queued && has_same_cause) {
            own.status.clone_from(&other.status);
            own.metadata.labels.clone_from(&other.metadata.labels);
            has_adopted = true;
        }
    }
    has_adopted
}
