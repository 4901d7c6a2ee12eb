//! What `podfit status` shows and in which order, whatever the form: the worst news first.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use itertools::Itertools;

use crate::{
    api::{Action, Incident, Note, Outlook, Remedy, Stage, WorkloadCause, WorkloadDiagnosis, WorkloadStatus},
    cluster::Coverage,
    explainer::Selection,
    render::sentences,
    text::counted,
    workloads::{CLUES, NEW_REVISION, Overview, StillStarting},
};

/// An overview leaves such a command out whole, since a part of one must never be pasted.
const LONG_COMMAND_BYTES: usize = 400;

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub diagnosis: &'a WorkloadDiagnosis,
    pub status: &'a WorkloadStatus,
}

/// An incident with its workloads, or one workload that has none.
pub struct Section<'a> {
    pub incident: Option<&'a Incident>,
    /// Never empty.
    pub entries: Vec<Entry<'a>>,
    /// The findings without which an overview would leave out the only clue, unless an earlier section has them.
    pub clues: Vec<&'a Note>,
}

pub fn sections(diagnoses: &[WorkloadDiagnosis]) -> Vec<Section<'_>> {
    let entries =
        diagnoses.iter().filter_map(|diagnosis| Some(Entry { diagnosis, status: diagnosis.status.as_ref()? }));
    let mut incidents = BTreeMap::<&str, Section<'_>>::new();
    let mut sections = Vec::new();
    for entry in entries.sorted_by_key(|entry| Reverse((entry.urgency(), entry.blocked()))) {
        match &entry.status.incident {
            Some(incident) if diagnoses.len() > 1 => {
                let new = || Section { incident: Some(incident), entries: Vec::new(), clues: Vec::new() };
                incidents.entry(&incident.id).or_insert_with(new).entries.push(entry);
            }
            _ => sections.push(Section { incident: None, entries: vec![entry], clues: Vec::new() }),
        }
    }
    sections.extend(incidents.into_values());
    sections
        .sort_by_key(|it| Reverse((it.entries[0].urgency(), it.incident.is_some(), it.entries.len(), it.blocked())));
    let mut told = BTreeSet::new();
    for section in &mut sections {
        section.clues = section.all_clues();
        section.clues.retain(|clue| clue.code == NEW_REVISION.name || told.insert(&clue.message));
    }
    sections
}

/// The first line, and whether it is an all-clear. One diagnosis needs none.
pub fn verdict(overview: &Overview, selection: &Selection, coverage: &Coverage) -> Option<(String, bool)> {
    let scope = sentences::scope(selection);
    let line = match (overview.diagnoses.len(), overview.serving) {
        (1, _) => return None,
        (0, _) if !overview.starting.is_empty() => {
            format!("Not all pods are ready yet{scope}. No lasting fault is seen.")
        }
        (0, _) if !super::is_counted(coverage, selection) => {
            format!("No workload is seen to lack pods{scope}, but podfit could not count them all.")
        }
        (0, (0, _)) => return Some((format!("No workload lacks pods{scope}."), true)),
        (0, (workloads, pods)) => {
            let are = if pods == 1 { "is" } else { "are" };
            let (pods, workloads) = (counted(pods, "pod"), counted(workloads, "workload"));
            return Some((format!("No workload lacks pods{scope}. {pods} of {workloads} {are} ready."), true));
        }
        (count, _) => format!("{count} workloads lack pods."),
    };
    Some((line, false))
}

pub fn starting(StillStarting { workload, ready, wanted }: &StillStarting) -> String {
    format!("{} {} is still starting: {ready}/{wanted} ready.", workload.kind, workload.key)
}

impl<'a> Section<'a> {
    pub fn blocked(&self) -> i64 {
        self.entries.iter().map(Entry::blocked).fold(0, i64::saturating_add)
    }

    pub fn size(&self) -> String {
        format!("{}, {} held", counted(self.entries.len(), "workload"), counted(self.blocked(), "pod"))
    }

    /// What an incident's own summary leaves out: all of a single workload's, or the error with which placed pods fail.
    pub fn example(&self) -> Option<String> {
        let (first, status) = (&self.entries[0], self.entries[0].status);
        if self.entries.len() == 1 {
            return Some(status.summary.clone());
        }
        let is_placed = [Stage::Startup, Stage::Running].iter().any(|stage| status.stage == stage.to_string());
        let has_error = is_placed && status.cause != WorkloadCause::NodeUnresponsive.to_string();
        has_error.then(|| format!("For {}: {}", first.name(), status.summary))
    }

    /// The advice that most of them get, and if that has no command, the best that has. Where one is a single
    /// workload's among several, it says whose.
    pub fn advice(&self) -> Vec<(String, &'a Remedy)> {
        let all = self.entries.iter().flat_map(|entry| &entry.status.remedies);
        let votes = all.map(|remedy| (&remedy.description, &remedy.command)).counts();
        let support = |remedy: &Remedy| votes[&(&remedy.description, &remedy.command)];
        let most_shared = |choose: fn(&'a [Remedy]) -> Option<&'a Remedy>| {
            let chosen = self.entries.iter().filter_map(|entry| Some((entry, choose(&entry.status.remedies)?)));
            chosen.min_by_key(|(_, remedy)| Reverse(support(remedy)))
        };
        let best = most_shared(<[Remedy]>::first);
        let to_paste = most_shared(|remedies| remedies.iter().find(|remedy| short_command(remedy).is_some()));
        let to_paste = to_paste.filter(|_| best.is_some_and(|(_, best)| short_command(best).is_none()));
        let told = |(entry, remedy): (&Entry<'_>, &'a Remedy)| {
            if support(remedy) == 1 && self.entries.len() > 1 {
                (format!("For {}: {}", entry.name(), remedy.description), remedy)
            } else {
                (remedy.description.clone(), remedy)
            }
        };
        best.into_iter().chain(to_paste).map(told).collect()
    }

    /// A new revision is one workload's own.
    fn all_clues(&self) -> Vec<&'a Note> {
        let findings = self.entries.iter().flat_map(|entry| &entry.status.findings);
        let clues = findings.filter(|note| CLUES.iter().any(|code| code.name == note.code));
        clues
            .unique_by(|note| &note.code)
            .filter(|note| self.entries.len() == 1 || note.code != NEW_REVISION.name)
            .collect()
    }

    /// Whether new nodes would bring back pods that no one remedy here covers.
    pub fn needs_plan(&self) -> bool {
        let needs_nodes = |status: &WorkloadStatus| {
            let adds_nodes = status.remedies.iter().any(|remedy| remedy.action == Action::AddNode.to_string());
            status.stage == Stage::Scheduling.to_string()
                && (adds_nodes || status.outlook == Outlook::NeedsCapacity.to_string())
        };
        self.incident.is_some() && self.entries.iter().any(|entry| needs_nodes(entry.status))
    }
}

pub fn short_command(remedy: &Remedy) -> Option<&str> {
    Some(remedy.command.as_str()).filter(|command| (1..LONG_COMMAND_BYTES).contains(&command.len()))
}

impl Entry<'_> {
    pub fn name(&self) -> String {
        let (workload, namespace) = (&self.diagnosis.spec.workload_ref, self.diagnosis.metadata.namespace.as_deref());
        format!("{} {}/{}", workload.kind, namespace.unwrap_or_default(), workload.name)
    }

    pub fn blocked(&self) -> i64 {
        self.status.replicas.as_ref().map_or(0, |replicas| replicas.blocked)
    }

    /// A Job whose pods take turns has none ready in between.
    pub fn is_down(&self) -> bool {
        let Some(replicas) = &self.status.replicas else { return false };
        let takes_turns = matches!(self.kind(), "Job" | "CronJob") && replicas.blocked < replicas.wanted;
        replicas.ready == 0 && !takes_turns && self.status.cause != WorkloadCause::Suspended.to_string()
    }

    fn kind(&self) -> &str {
        &self.diagnosis.spec.workload_ref.kind
    }

    /// A service that is down comes before a Job that has not begun. DaemonSets, which every outage touches, come last.
    fn urgency(&self) -> (bool, bool, bool) {
        let is_service = matches!(self.kind(), "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet");
        (self.is_down(), self.is_down() && is_service, self.kind() != "DaemonSet")
    }
}
