//! `podfit explain`.

use std::{path::PathBuf, process::ExitCode};

use jiff::SignedDuration;

use super::{
    Error,
    input::{Input, Source, ValidationFlag, audience, check_namespace, check_subject, parse_subject, read_release},
    output::{Format, tell},
};
use crate::{
    explainer::{self, Explainer, Remark, Selection, parse_selector},
    k8s::LabelSelector,
    plan, render, simulation,
    sources::{LoadedCluster, client::Connection},
    workloads::Workloads,
};

const EXAMPLES: &str = "\
Examples:
  podfit explain -A                  every Pending pod in the cluster
  podfit explain deploy/web -n shop  one workload
  podfit explain -f cluster.yaml     a saved cluster
  helm template ./chart | podfit explain --what-if - --exit-code

Exit status: 0 with an answer, 2 for bad input or no cluster.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A pod, or a workload such as deploy/web or sts/db [default: all that are Pending]
    #[arg(value_name = "POD | KIND/NAME")]
    subject: Option<String>,
    /// The name, where the first word is only the kind.
    #[arg(hide = true)]
    name: Option<String>,
    #[command(flatten)]
    source: Source,
    /// Only pods with these labels, such as app=web,tier!=db
    #[arg(short = 'l', long, value_parser = parse_selector)]
    selector: Option<LabelSelector>,
    /// Lay these manifests over the cluster, and say how many of their pods would fit
    #[arg(long, value_name = "FILE|DIR|-")]
    what_if: Vec<PathBuf>,
    #[command(flatten)]
    validation: ValidationFlag,
    /// The form of the answer
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// List every node, not only the closest
    #[arg(long)]
    all_nodes: bool,
    /// Exit with status 1 if any pod's cause is not None
    #[arg(long)]
    exit_code: bool,
    /// Leave out what a namespace's users may not see: other namespaces' objects, and nodes' names, labels and taints
    #[arg(long)]
    redact: bool,
    /// How old a pod that fits must be before the scheduler is blamed
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    settle: SignedDuration,
}

pub fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    let subject = parse_subject(options.subject.as_deref(), options.name.as_deref())?;
    options.source.check_standard_input(&options.what_if)?;
    // What the controller wrote may not be redacted.
    let Input { loaded: LoadedCluster { mut cluster, now }, home, namespace, stored } =
        options.source.read(connection, !options.redact)?;
    let selection = Selection { namespace, subject, labels: options.selector.clone().unwrap_or_default() };
    let explainer = Explainer {
        now,
        settle: options.settle,
        audience: audience(options.redact),
        all_nodes: options.all_nodes,
        replicas_once: options.output == Format::Text,
    };

    simulation::create_for_hypothetical_pods(&mut cluster);
    let (mut diagnoses, remarks, is_blocked) = match read_release(&options.what_if, &home, &options.validation)? {
        None => {
            check_namespace(&cluster, selection.namespace.as_ref())?;
            check_subject(&cluster, &selection, explainer.audience)?;
            let (mut diagnoses, left_out) = explainer.diagnose(&cluster, &selection);
            let not_created = Workloads::of(&cluster, now, options.settle).not_created(&selection, explainer.audience);
            let mut remarks = selection.remarks(&cluster, now, not_created);
            remarks.extend(left_out);
            remarks.extend(explainer::adopt_stored(&mut diagnoses, &stored.of_pods, explainer.replicas_once));
            let is_blocked = diagnoses.iter().any(|diagnosis| explainer::fails_gate(&cluster, diagnosis));
            (diagnoses, remarks, is_blocked)
        }
        Some(release) => {
            if !release.workloads(&cluster).iter().any(|workload| selection.has_released(workload)) {
                check_subject(&cluster, &selection, explainer.audience)?;
            }
            let what_if = plan::what_if(&explainer, &cluster, release, &selection);
            tell(&render::warnings(what_if.warnings));
            let remarks = if what_if.diagnoses.is_empty() { vec![Remark::NothingToPlace] } else { Vec::new() };
            (what_if.diagnoses, remarks, what_if.fails)
        }
    };
    connection.add_flags_to(diagnoses.iter_mut().flat_map(|each| &mut each.status).flat_map(|it| &mut it.remedies));
    // Freeing a large model takes longer than ending the process.
    std::mem::forget(cluster);

    options.output.print(&render::list(&diagnoses), || render::text(&diagnoses, &remarks, now, options.all_nodes))?;
    if options.output != Format::Text {
        tell(&render::text(&[], &remarks, now, false));
    }
    Ok(ExitCode::from(u8::from(options.exit_code && is_blocked)))
}
