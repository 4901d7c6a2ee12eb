//! `podfit status --wait`.

use std::{collections::BTreeMap, io, process::ExitCode, time::Duration};

use tokio::time::{Instant, sleep};

use super::{Options, Survey};
use crate::{
    cli::{
        Error,
        output::{Format, print, tell},
    },
    cluster::{Access, Coverage},
    explainer::Selection,
    k8s::Kind,
    render::{self, wait::Ending},
    sources::{client::Connection, mirror::View},
    wait::{End, Name, Rollout, Wait, followed_kinds},
};

const LOOK_EVERY: Duration = Duration::from_millis(500);
const NOT_FOLLOWED: &str = "--wait takes the name of a Deployment, StatefulSet, DaemonSet or Job";
const NOTHING_SELECTED: &str = "there is nothing to wait for: no Deployment, StatefulSet or DaemonSet is selected";

/// Prints a line for each change.
struct Journal {
    format: Format,
    start: Instant,
    states: BTreeMap<Name, String>,
    is_lost: bool,
}

pub async fn run(options: &Options, connection: &Connection) -> Result<ExitCode, Error> {
    let mut journal =
        Journal { format: options.output, start: Instant::now(), states: BTreeMap::new(), is_lost: false };
    let mut selection = options.selection()?;
    let followed = followed_kinds(&selection).ok_or_else(|| Error::Usage(NOT_FOLLOWED.into()))?;
    let needed = [&[Kind::Pod], &followed[..]].concat();
    let mirror = options.source.watch(connection, &needed).await?;
    selection.namespace = options.source.asked_namespace(&mirror.namespace);

    let mut wait = Wait::new(options.settle.try_into().unwrap_or_default());
    let mut last_survey = None;
    let end = loop {
        let looked = Instant::now();
        match mirror.view() {
            View::Listing => wait.interrupt(),
            View::Lost(reason) => {
                wait.interrupt();
                journal.note_loss(&reason)?;
            }
            View::Current(loaded, stored) => {
                check_rights(&loaded.cluster.coverage, &needed, &selection)?;
                let rollouts = Rollout::all(&loaded.cluster, &selection, &followed);
                let survey = last_survey.insert(Survey::of(&loaded, &stored, &selection, options));
                if rollouts.is_empty() {
                    options.check_selection(&loaded.cluster, &selection)?;
                    return Err(Error::Usage(NOTHING_SELECTED.into()));
                }
                wait.observe(rollouts, &survey.overview, looked - journal.start);
                journal.note_changes(&wait)?;
                if let Some(end) = wait.end() {
                    break end;
                }
            }
        }
        if journal.start.elapsed() >= options.timeout {
            break End::TimedOut;
        }
        // The watches share this thread, and get at least half of its time.
        sleep(LOOK_EVERY.max(looked.elapsed())).await;
    };
    let survey = last_survey.ok_or_else(|| Error::Usage("the cluster could not be read within --timeout".into()))?;
    journal.note_end(&wait, end)?;
    match options.output {
        Format::Json | Format::Yaml => survey.print(&selection, options.output, connection)?,
        // The all-clear of a plain `status` would contradict a timeout.
        _ if survey.overview.diagnoses.is_empty() => {}
        format => {
            print("\n")?;
            survey.print(&selection, format, connection)?;
        }
    }
    Ok(ExitCode::from(u8::from(end != End::Done)))
}

/// What is not seen must not pass for finished.
fn check_rights(coverage: &Coverage, needed: &[Kind], selection: &Selection) -> Result<(), Error> {
    let namespace = selection.namespace.as_deref().unwrap_or_default();
    let lacking = needed.iter().find_map(|kind| Some((kind.api().plural, coverage.lack(*kind, namespace)?)));
    let Some((plural, access)) = lacking else { return Ok(()) };
    let place = if namespace.is_empty() { "all namespaces".to_owned() } else { format!("namespace {namespace}") };
    Err(Error::Usage(match access {
        Access::Forbidden | Access::OnlyIn(_) => {
            format!("--wait needs the right to list and watch {plural} in {place}")
        }
        _ => format!("not all {plural} in {place} could be read"),
    }))
}

impl Journal {
    fn note_loss(&mut self, reason: &str) -> io::Result<()> {
        if std::mem::replace(&mut self.is_lost, true) {
            return Ok(());
        }
        self.line("Cluster", &format!("{reason}. Trying again"))
    }

    fn note_changes(&mut self, wait: &Wait) -> io::Result<()> {
        if std::mem::take(&mut self.is_lost) {
            self.line("Cluster", "watching again")?;
        }
        let mut before = std::mem::take(&mut self.states);
        for (name, progress) in &wait.workloads {
            let state = render::wait::state(progress);
            if before.remove(name).as_ref() != Some(&state) {
                self.line(&name.to_string(), &state)?;
            }
            self.states.insert(name.clone(), state);
        }
        before.keys().try_for_each(|name| self.line(&name.to_string(), "has its pods, or is gone"))
    }

    fn note_end(&self, wait: &Wait, end: End) -> io::Result<()> {
        let ending = Ending { wait, end, elapsed: self.start.elapsed(), is_stale: self.is_lost };
        self.write(&ending.text())?;
        if self.format == Format::Markdown { print(&ending.markdown()) } else { Ok(()) }
    }

    fn line(&self, subject: &str, news: &str) -> io::Result<()> {
        self.write(&render::wait::line(self.start.elapsed(), subject, news))
    }

    /// In any form but text, standard output is for the answer alone.
    fn write(&self, text: &str) -> io::Result<()> {
        if self.format == Format::Text {
            return print(text);
        }
        tell(text);
        Ok(())
    }
}
