//! A request that is far too large because its unit is wrong or missing.

use crate::{
    api::Action,
    cluster::{CPU, MEMORY},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Suggestion, Veto, edit_of_requests},
    },
    k8s::Quantity,
    scheduler::Shortage,
    simulation::Cut,
    text::{noun, own, text},
};

pub const RULE: Rule = Rule { codes: &[UNIT_SLIP], detect };

pub(super) const UNIT_SLIP: Code =
    Code { name: "UnitSlip", meaning: "A request has the wrong unit or none, as `250M` for `250m`" };

const MEBIBYTE: i64 = 1 << 20;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let mut edits = Vec::new();
    for (_, shortage) in cx.shortages() {
        let resource = &shortage.resource;
        for container in cx.pod.spec.all_containers() {
            let Some(written) = container.resources.requests.get(resource.name()).copied() else { continue };
            let Some(meant) = meant(written, shortage) else { continue };
            out.clue(UNIT_SLIP, |f| {
                text!(
                    f,
                    "Container {} requests {} {}: probably {} was meant.",
                    own(&container.name),
                    written,
                    noun(resource),
                    meant
                )
            });
            // A limit with the same typo is corrected with it.
            let limit = (container.resources.limits.get(resource.name()) == Some(&written)).then_some(meant);
            let cut = Cut { container: Some(container.name.clone()), request: meant, limit };
            edits.push(edit_of_requests(cx.pod, resource, vec![cut], true).0);
            // No machine has 250M cores.
            if resource.is(CPU) {
                out.veto(Veto::Action(Action::UseLargerNodes));
            }
        }
    }
    if !edits.is_empty() {
        out.suggest(Suggestion::Edits {
            action: Action::LowerRequests,
            rank: Rank::CorrectMistake,
            edits,
            nodes: Vec::new(),
        });
    }
}

/// `250M` or a bare `500` for millicores, and `512Gi` for `512Mi`.
fn meant(written: Quantity, shortage: &Shortage) -> Option<Quantity> {
    let (resource, units) = (&shortage.resource, written.units());
    if !written.is_whole() || resource.amount(written) / 4 < shortage.allocatable {
        return None;
    }
    Some(match resource.name() {
        CPU if units % 1_000_000 == 0 => Quantity::from_millis(units / 1_000_000),
        CPU if units % MEBIBYTE == 0 => Quantity::from_millis(units / MEBIBYTE),
        CPU if (100..100_000).contains(&units) => Quantity::from_millis(units),
        MEMORY if units % (1 << 30) == 0 && units >= 256 << 30 => Quantity::from_units(units >> 10),
        _ => return None,
    })
}
