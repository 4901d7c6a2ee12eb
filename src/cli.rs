//! The command line: arguments, output and exit status.

mod audit;
mod explain;
mod input;
mod output;
mod plan;
mod progress;
mod snapshot;
mod status;

use std::{env, io, path::Path, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use self::output::{print, tell};
use crate::{
    api, controller,
    explainer::parse_selector,
    k8s::LabelSelector,
    render,
    simulation::TooManyReplicas,
    sources::{
        client::{self, Connection},
        files, live,
    },
};

const BAD_INPUT_OR_NO_CLUSTER: u8 = 2;

/// Says why Kubernetes workloads lack their pods, and what to change
#[derive(Parser)]
#[command(name = "podfit", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Cluster")]
    connection: Connection,
    /// kubectl takes these two before the subcommand as well. Their values reach the subcommand's own flags.
    #[arg(short, long, global = true, hide = true)]
    namespace: Option<String>,
    #[arg(short = 'l', long, global = true, hide = true, value_parser = parse_selector)]
    selector: Option<LabelSelector>,
}

#[derive(Subcommand)]
enum Command {
    /// Say which workloads lack pods and why, grouped by root cause. Changes nothing
    Status(Box<status::Options>),
    /// Say why pods are Pending, in a cluster or in saved files. Changes nothing
    Explain(Box<explain::Options>),
    /// Say what a release, a drain, an outage, an upgrade or a peak would break, and what to do first. Changes nothing
    Plan(Box<plan::Options>),
    /// Say what runs today and would not come back after a restart, a rollout, an upgrade or an outage. Changes nothing
    Audit(Box<audit::Options>),
    /// Print what the other commands read from the cluster, as one file for their -f
    Snapshot(snapshot::Options),
    /// Keep a diagnosis in the cluster for each Pending pod, and each workload that lacks pods
    Controller(controller::Options),
    /// Print the CustomResourceDefinitions
    Crd,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Connection(#[from] client::Error),
    #[error(transparent)]
    Cluster(#[from] live::Error),
    #[error(transparent)]
    Controller(#[from] controller::Error),
    #[error(transparent)]
    File(#[from] files::Error),
    #[error(transparent)]
    Release(#[from] TooManyReplicas),
    #[error(transparent)]
    Nodes(#[from] crate::plan::UnknownNodes),
    #[error(transparent)]
    Yaml(#[from] serde_saphyr::SerializeError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

/// Runs podfit with the process's arguments.
pub fn run() -> ExitCode {
    let program = env::args_os().next().unwrap_or_default();
    let is_plugin = Path::new(&program).file_stem().is_some_and(|name| name == "kubectl-podfit");
    let matches = Arguments::command().bin_name(if is_plugin { "kubectl podfit" } else { "podfit" }).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    execute(arguments).unwrap_or_else(|error| {
        tell(&render::error(&error.to_string()));
        ExitCode::from(BAD_INPUT_OR_NO_CLUSTER)
    })
}

fn execute(Arguments { command, connection, namespace, selector }: Arguments) -> Result<ExitCode, Error> {
    if selector.is_some() && !matches!(command, Command::Explain(_) | Command::Status(_)) {
        return Err(Error::Usage("only explain and status take -l".into()));
    }
    if namespace.is_some() && matches!(command, Command::Controller(_)) {
        return Err(Error::Usage("the controller watches every namespace, and takes no -n".into()));
    }
    match command {
        Command::Status(options) => return status::run(&options, &connection),
        Command::Explain(options) => return explain::run(&options, &connection),
        Command::Plan(options) => return plan::run(&options, &connection),
        Command::Audit(options) => return audit::run(&options, &connection),
        Command::Snapshot(options) => block_on(snapshot::run(&options, &connection))?,
        Command::Controller(options) => block_on(async { Ok(controller::run(options, &connection).await?) })?,
        Command::Crd => {
            let documents: Result<Vec<_>, _> = api::definitions().iter().map(render::yaml).collect();
            print(&documents?.join("---\n"))?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "podfit", &mut script);
            print(&String::from_utf8_lossy(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn block_on<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A name lookup that hangs must not keep the process.
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Arguments::command().debug_assert();
    }
}
