//! An audit as markdown.

use itertools::Itertools;

use super::{Answer, MAX_LISTED, TIED_BY_DISK, name};
use crate::render::markdown::{code, remedies, text};

impl Answer<'_> {
    pub fn markdown(&self) -> String {
        let checks =
            self.audit.checks.iter().map(|tally| format!("| {} | {} |\n", tally.check, text(&self.result(tally))));
        let mut parts = vec![
            "### podfit audit\n".to_owned(),
            "| Check | Result |\n|---|---|\n".to_owned() + &checks.collect::<String>(),
        ];

        let listed = self.listed();
        let mut rows = String::new();
        let mut details = Vec::new();
        for (workload, risks) in listed.iter().take(MAX_LISTED) {
            for risk in risks {
                let best = risk.remedies.first().map(|best| text(&best.description)).unwrap_or_default();
                rows += &format!("| {} | {} | {} | {best} |\n", code(&name(workload)), risk.check, text(&risk.summary));
                if self.is_in_full {
                    details.push(remedies(&format!("**What to do about {}**", risk.check), &risk.remedies));
                }
            }
        }
        if !rows.is_empty() {
            parts.push(format!("| Workload | Check | Risk | What to do |\n|---|---|---|---|\n{rows}"));
        }
        if listed.len() > MAX_LISTED {
            parts.push(format!("And {} more, which `-o yaml` lists.\n", listed.len() - MAX_LISTED));
        }
        parts.extend(details);
        parts.extend(self.tied_by_disk().map(|names| format!("{}. {}\n", text(&names), text(TIED_BY_DISK))));
        parts.push(self.closing_lines().iter().map(|line| format!("- {}\n", text(line))).collect());
        parts.iter().filter(|part| !part.is_empty()).join("\n")
    }
}
