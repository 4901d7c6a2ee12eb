//! `podfit status`.

use std::process::ExitCode;

use itertools::Itertools;
use jiff::SignedDuration;

use super::{
    Error,
    input::{Format, Input, Source},
    print, tell,
};
use crate::{
    explainer::{Selection, parse_selector},
    k8s::LabelSelector,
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
    /// kubectl takes `deploy web` as well as `deploy/web`.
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
    let typed = options.subject.is_some().then(|| options.subject.iter().chain(&options.name).join("/"));
    let subject = typed.map(|typed| typed.parse().map_err(Error::Usage)).transpose()?;
    let Input { loaded: LoadedCluster { cluster, now }, namespace, .. } = options.source.read(connection, false)?;
    let selection = Selection { namespace, subject, labels: options.selector.clone().unwrap_or_default() };
    let audience = if options.redact { Audience::Tenant } else { Audience::Operator };

    let diagnoses = Workloads::of(&cluster, now, options.settle).diagnose_selected(&selection, audience);
    if diagnoses.is_empty() {
        selection.check(&cluster).map_err(|missing| Error::Usage(render::not_found(&missing, audience)))?;
    }
    let caveats = status::caveats(&cluster.coverage, &selection);
    // Freeing a large model takes longer than ending the process.
    std::mem::forget(cluster);

    match options.output {
        Format::Text => print(&status::text(&diagnoses, &selection, now))?,
        Format::Json => print(&render::json(&render::list(&diagnoses)))?,
        Format::Yaml => print(&render::yaml(&render::list(&diagnoses))?)?,
    }
    tell(&caveats);
    Ok(ExitCode::from(u8::from(options.exit_code && !diagnoses.is_empty())))
}
