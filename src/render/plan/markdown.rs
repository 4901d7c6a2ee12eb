//! A plan as markdown.

use itertools::Itertools;

use super::{MAX_LISTED, asides, by_reason, how_far_checked, name, reason};
use crate::{
    api::Plan,
    render::markdown::{code, remedies, text},
};

pub fn markdown(plan: &Plan) -> String {
    let mut parts = vec![format!("### podfit plan: {}\n", plan.verdict), text(&plan.summary) + "\n"];
    let groups = by_reason(plan);
    if !groups.is_empty() {
        let rows = groups.iter().take(MAX_LISTED).map(|alike| {
            let shown = || alike.iter().take(MAX_LISTED);
            let names = shown().map(|each| code(&name(&each.namespace, &each.workload_ref))).join("<br>");
            let counts = shown().map(|each| format!("{} → {} → {}", each.before, each.lowest, each.after)).join("<br>");
            format!("| {names} | {counts} | {} | {} |\n", text(&alike[0].cause), text(&reason(alike)))
        });
        let rows: String = rows.collect();
        parts.push(format!("| Fails | Ready: now, lowest, end | Cause | Why |\n|---|---|---|---|\n{rows}"));
        let shown: usize = groups.iter().take(MAX_LISTED).map(|alike| alike.len().min(MAX_LISTED)).sum();
        let rest = groups.iter().map(Vec::len).sum::<usize>() - shown;
        if rest > 0 {
            parts.push(format!("And {rest} more, which `-o yaml` lists.\n"));
        }
    }
    parts.push(asides(plan).iter().map(|aside| format!("- {}\n", text(aside))).collect());
    parts.push(remedies(&format!("**What to do** ({})", how_far_checked(plan)), &plan.actions));
    parts.push(remedies("**Advice** (not verified)", &plan.advice[..plan.advice.len().min(MAX_LISTED)]));
    parts.iter().filter(|part| !part.is_empty()).join("\n")
}
