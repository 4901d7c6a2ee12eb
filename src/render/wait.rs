//! What `podfit status --wait` prints: a line for each change, and how the wait ended.

use std::time::Duration;

use itertools::Itertools;

use super::{
    markdown::{code, text},
    page::{BAD, GOOD, PLAIN, Page, QUIET, STRONG},
};
use crate::{
    limits::STEADY_READINESS,
    text::counted,
    wait::{End, Name, Phase, Progress, Rollout, Wait},
};

/// The rest are only counted.
const MAX_LISTED: usize = 20;

pub fn line(elapsed: Duration, subject: &str, news: &str) -> String {
    let mut page = Page::default();
    page.line(&[(QUIET, &format!("{:>5}  ", minutes(elapsed))), (STRONG, subject), (PLAIN, ": "), (PLAIN, news)]);
    page.into()
}

pub fn state(progress: &Progress) -> String {
    let rollout = progress.rollout.as_ref().map(|rollout| rollout_state(rollout, progress));
    let diagnosis = progress.diagnosis.as_ref().map(|it| format!("{}: {}", it.cause, it.headline));
    match (rollout, diagnosis) {
        (Some(rollout), Some(diagnosis)) => format!("{rollout}. {diagnosis}"),
        (Some(only), None) | (None, Some(only)) => only,
        (None, None) => "still starting".to_owned(),
    }
}

fn rollout_state(rollout: &Rollout, progress: &Progress) -> String {
    let (old, restarts, steady) = (rollout.old(), rollout.restarts(), STEADY_READINESS.as_secs());
    let ready = rollout.pods.iter().filter(|pod| pod.is_ready).count();
    let mut counts = match old {
        0 => format!("{ready} of {} ready", rollout.wanted),
        _ => format!("{} of {} new pods ready, {}", rollout.new_ready(), rollout.wanted, counted(old, "old pod")),
    };
    if restarts > 0 {
        counts += &format!(", {}", counted(restarts, "restart"));
    }
    match rollout.phase {
        Phase::NotObserved => "its controller has not yet seen the change".to_owned(),
        Phase::Paused => format!("{counts}, paused"),
        Phase::AwaitsDeletion => format!("{counts}. Under OnDelete, old pods stay until they are deleted"),
        Phase::RolledOut if progress.is_done => {
            format!("rolled out, {ready} of {} ready for {steady}s", rollout.wanted)
        }
        Phase::RolledOut if progress.diagnosis.is_none() => format!("{counts}, watching for {steady}s"),
        Phase::Rolling | Phase::RolledOut => counts,
        Phase::JobRuns => format!("not complete, with {}", counted(rollout.pods.len(), "pod")),
        Phase::JobFailed => "failed, and will not try again".to_owned(),
        Phase::JobComplete => "complete".to_owned(),
    }
}

pub struct Ending<'a> {
    pub wait: &'a Wait,
    pub end: End,
    pub elapsed: Duration,
    /// Whether the cluster was out of reach at the end.
    pub is_stale: bool,
}

impl Ending<'_> {
    pub fn text(&self) -> String {
        let mut page = Page::default();
        page.line(&[]);
        page.paragraph(if self.end == End::Done { GOOD } else { BAD }, "", &self.verdict());
        // A diagnosis is printed in full below.
        let unexplained = self.worst_first().filter(|(_, progress)| !progress.is_done && progress.diagnosis.is_none());
        for (name, progress) in unexplained.take(MAX_LISTED) {
            page.paragraph(PLAIN, "  ", &format!("{name}: {}", state(progress)));
        }
        page.into()
    }

    pub fn markdown(&self) -> String {
        let row = |(name, progress): (&Name, &Progress)| {
            format!("| {} | {} |\n", code(&name.to_string()), text(&state(progress)))
        };
        let rows: String = self.worst_first().take(MAX_LISTED).map(row).collect();
        let more = match self.wait.workloads.len().saturating_sub(MAX_LISTED) {
            0 => String::new(),
            more => format!("\nAnd {more} more.\n"),
        };
        format!("## {}\n\n| Workload | State |\n|---|---|\n{rows}{more}", text(&self.verdict()))
    }

    fn verdict(&self) -> String {
        let (workloads, time) = (&self.wait.workloads, minutes(self.elapsed));
        let unfinished = workloads.values().filter(|progress| !progress.is_done).count();
        let all = counted(workloads.len(), "workload");
        match self.end {
            End::Done => format!("Done after {time}: {all} finished."),
            End::Failed => format!("Failed after {time}: waiting longer will not help."),
            End::TimedOut if self.is_stale => {
                format!("Timed out after {time}, with the cluster out of reach. This was last seen.")
            }
            End::TimedOut => format!("Timed out after {time}, with {unfinished} of {all} unfinished."),
        }
    }

    fn worst_first(&self) -> impl Iterator<Item = (&Name, &Progress)> {
        self.wait.workloads.iter().sorted_by_key(|(_, progress)| (!progress.has_failed, progress.is_done))
    }
}

fn minutes(time: Duration) -> String {
    format!("{}m{:02}s", time.as_secs() / 60, time.as_secs() % 60)
}
