//! An audit: a line for each check, then the workloads at risk, then what it could not see.

mod markdown;

use itertools::Itertools;

use super::{
    diagnosis::{notes, remedy},
    page::{BAD, GOOD, PLAIN, Page, QUIET, STRONG, WARY},
};
use crate::{
    api::{Check, Risk},
    audit::{AtRisk, Audit, Tally},
    simulation::Strategy,
    text::{counted, listed, own},
};

/// The rest are in `-o yaml`.
const MAX_LISTED: usize = 30;
const TIED_BY_DISK: &str = "One pod, which a disk ties to its node. If that node is lost, the pod comes back with it. Unless \
    the disk is the node's own, it also does once the node is deleted or gets the taint node.kubernetes.io/out-of-service. \
    To accept that, annotate the workload or its namespace with podfit.dev/accept: NodeLoss,ZoneLoss.";
const UNSEEN: &str = "An audit cannot see whether images can still be pulled, whether Secrets and ConfigMaps exist, or what the cloud has left.";

pub struct Answer<'a> {
    pub audit: &'a Audit,
    pub strategy: Strategy,
    /// With the evidence, and every remedy and command.
    pub is_in_full: bool,
}

impl Answer<'_> {
    pub fn text(&self) -> String {
        let mut page = Page::default();
        for tally in &self.audit.checks {
            let tone = match tally {
                Tally { at_risk: 1.., .. } => BAD,
                Tally { checked: Some(1..), not_made, .. } if not_made.is_empty() => GOOD,
                _ => WARY,
            };
            page.beside(&[(STRONG, &format!("{:<10}", tally.check))], tone, &self.result(tally));
        }
        let listed = self.listed();
        for (alike, risks) in with_one_reason(&listed[..listed.len().min(MAX_LISTED)]) {
            page.gap();
            for workload in alike {
                let down = if workload.would_be_down { "would be down" } else { "" };
                page.pair("", (STRONG, &name(workload)), (BAD, down));
            }
            risks.iter().for_each(|risk| self.risk(&mut page, risk));
        }
        if listed.len() > MAX_LISTED {
            page.gap();
            page.paragraph(QUIET, "", &format!("And {} more, which -o yaml lists.", listed.len() - MAX_LISTED));
        }
        if let Some(names) = self.tied_by_disk() {
            page.gap();
            page.paragraph(STRONG, "", &names);
            page.paragraph(PLAIN, "  NodeLoss: ", TIED_BY_DISK);
        }
        page.gap();
        self.closing_lines().iter().for_each(|line| page.paragraph(QUIET, "", line));
        page.into()
    }

    /// For standard error, where the answer is for a program.
    pub fn warnings(&self) -> String {
        super::warnings(self.not_made())
    }

    fn risk(&self, page: &mut Page, risk: &Risk) {
        page.beside(&[(PLAIN, "  "), (WARY, &risk.check), (PLAIN, ": ")], PLAIN, &risk.summary);
        if !self.is_in_full {
            return risk.remedies.iter().take(1).for_each(|best| page.paragraph(PLAIN, "    > ", &best.description));
        }
        notes(page, "Also found", risk.findings.iter());
        if !risk.remedies.is_empty() {
            page.heading("What to do", "");
        }
        for (number, each) in (1..).zip(&risk.remedies) {
            remedy(page, number, each, None);
            if each.verified {
                page.paragraph(GOOD, "     ", "Checked: the check then passes, and no workload loses a pod.");
            }
        }
        page.gap();
    }

    fn result(&self, tally: &Tally) -> String {
        let Some(checked) = tally.checked else { return "does not apply: the cluster has one zone".into() };
        let workloads = counted(checked, "workload");
        let mut result = match tally.at_risk {
            _ if checked == 0 => "no workload to check".into(),
            0 if tally.not_made.is_empty() => format!("no risk in {workloads}"),
            0 => "could not be made in full".into(),
            at_risk if tally.not_made.is_empty() => format!("{at_risk} of {workloads} at risk"),
            at_risk => format!("{at_risk} of {workloads} at risk, and could not be made in full"),
        };
        if tally.accepted > 0 {
            result += &format!(", {} accepted", tally.accepted);
        }
        if tally.check == Check::Upgrade && checked > 0 {
            result += &format!(", by --strategy {}", <&str>::from(self.strategy));
        }
        result
    }

    /// Each workload with the risks that are told one by one.
    fn listed(&self) -> Vec<(&AtRisk, Vec<&Risk>)> {
        let mut listed = Vec::new();
        for workload in &self.audit.workloads {
            let shared = workload.tied_by_disk.filter(|_| !self.is_in_full).map(|check| check.to_string());
            let risks = workload.resource.status.iter().flat_map(|status| &status.risks);
            let own = risks.filter(|risk| Some(&risk.check) != shared.as_ref()).collect_vec();
            if !own.is_empty() {
                listed.push((workload, own));
            }
        }
        listed
    }

    fn tied_by_disk(&self) -> Option<String> {
        let tied = self.audit.workloads.iter().filter(|each| each.tied_by_disk.is_some() && !self.is_in_full);
        Some(listed(tied.map(|each| own(name(each)))).to_string()).filter(|names| !names.is_empty())
    }

    /// Each reason once, with the checks that it kept from being made.
    fn not_made(&self) -> Vec<String> {
        let reasons =
            || self.audit.checks.iter().flat_map(|tally| tally.not_made.iter().map(|reason| (reason, tally.check)));
        let checks = reasons().into_group_map();
        let line = |reason| format!("Not made in full: {}. {reason}", checks[reason].iter().join(", "));
        reasons().map(|(reason, _)| reason).unique().map(line).collect()
    }

    fn closing_lines(&self) -> Vec<String> {
        let audit = self.audit;
        let mut lines = self.not_made();
        for (zone, count) in &audit.zones {
            let short = if *count == 0 { "no workload".into() } else { counted(*count, "workload") };
            lines.push(format!("Losing zone {zone} would leave {short} short of pods."));
        }
        if audit.unchecked > 0 {
            let unchecked = counted(audit.unchecked, "workload");
            lines.push(format!("Not checked: {unchecked} of operators that podfit does not know."));
        }
        let unread = audit.unread.iter().map(|kind| kind.api().plural).join(", ");
        if !unread.is_empty() {
            lines.push(format!("Not read, and so taken to refuse no pod: {unread}."));
        }
        lines.push(UNSEEN.to_owned());
        if !self.is_in_full && !audit.workloads.is_empty() {
            lines.push("For the evidence and the commands: podfit audit KIND/NAME -n NAMESPACE".to_owned());
        }
        lines
    }
}

/// Workloads of which the same is said share a paragraph.
fn with_one_reason<'a>(listed: &'a [(&AtRisk, Vec<&Risk>)]) -> Vec<(Vec<&'a AtRisk>, &'a [&'a Risk])> {
    let said = |risks: &'a [&Risk]| {
        risks.iter().map(|risk| (&risk.summary, risk.remedies.first().map(|best| &best.description))).collect_vec()
    };
    let mut groups = listed.iter().map(|(workload, risks)| (said(risks), *workload)).into_group_map();
    listed.iter().filter_map(|(_, risks)| Some((groups.remove(&said(risks))?, &risks[..]))).collect()
}

fn name(workload: &AtRisk) -> String {
    let (namespace, workload) = (&workload.resource.metadata.namespace, &workload.resource.spec.workload_ref);
    format!("{} {}/{}", workload.kind, namespace.as_deref().unwrap_or_default(), workload.name)
}
