//! A request that is far too large because its unit is wrong or missing.

use crate::{
    api::Action,
    cluster::{CPU, MEMORY, Resource},
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Suggestion, edit_of_requests},
    },
    k8s::{Quantity, ResourceList},
    simulation::Cut,
    text::{noun, own, public, text},
};

pub const RULE: Rule = Rule { codes: &[UNIT_SLIP], detect };

pub(super) const UNIT_SLIP: Code =
    Code { name: "UnitSlip", meaning: "A request or an overhead has the wrong unit or none, as `250M` for `250m`" };

pub(super) const MEBIBYTE: i64 = 1 << 20;

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let mut edits = Vec::new();
    for (_, shortage) in cx.shortages().filter(|(_, shortage)| shortage.is_too_large()) {
        let resource = &shortage.resource;
        let largest = cx.cluster.nodes.iter().map(|node| node.allocatable.get(resource)).max().unwrap_or(0);
        let slip = |list: &ResourceList| {
            let written = *list.get(resource.name())?;
            Some((written, meant(written, resource, shortage.allocatable, largest)?))
        };
        let mut is_absurd = false;
        for container in cx.pod.spec.all_containers() {
            let Some((written, meant)) = slip(&container.resources.requests) else { continue };
            out.clue(UNIT_SLIP, |f| {
                let name = own(&container.name);
                text!(f, "Container {} requests {} {}: probably {} was meant.", name, written, noun(resource), meant)
            });
            // A limit with the same typo is corrected with it.
            let limit = (container.resources.limits.get(resource.name()) == Some(&written)).then_some(meant);
            let cut = Cut { container: Some(container.name.clone()), request: meant, limit };
            edits.push(edit_of_requests(cx.pod, resource, vec![cut], true).0);
            is_absurd |= resource.is(CPU);
        }
        if let Some((written, meant)) = slip(&cx.pod.spec.overhead) {
            let class = public(&cx.pod.spec.runtime_class_name);
            out.clue(UNIT_SLIP, |f| {
                text!(
                    f,
                    "RuntimeClass {} adds an overhead of {} {}: probably {} was meant.",
                    class,
                    written,
                    noun(resource),
                    meant
                )
            });
            out.advise(Action::FixManifest, Rank::CorrectMistake, |f| {
                text!(
                    f,
                    "Correct overhead.podFixed.{} to {} in RuntimeClass {}, then recreate the pod.",
                    resource,
                    meant,
                    class
                )
            });
            is_absurd = true;
        }
        if is_absurd {
            out.veto_all(&[Action::UseLargerNodes, Action::FixAutoscaler]);
        }
    }
    if !edits.is_empty() {
        out.suggest(Suggestion::correction(Action::LowerRequests, edits));
    }
}

/// `250M` or a bare `500` for millicores, and `512Gi` for `512Mi`. The sizes are of the closest and the largest node.
fn meant(written: Quantity, resource: &Resource, closest: i64, largest: i64) -> Option<Quantity> {
    let (units, asked) = (written.units(), resource.amount(written));
    let is_far_out = asked / 4 >= closest;
    // People write millicores in round numbers, and machines come with 96, 128 or 192 cores.
    let (is_round, exceeds_all) = (units % 25 == 0, asked > largest);
    let is_millicores = match units {
        50 => is_far_out && exceeds_all,
        100..100_000 if is_round => is_far_out || exceeds_all,
        100..100_000 => is_far_out && exceeds_all,
        _ => false,
    };
    Some(match resource.name() {
        _ if !written.is_whole() || units == 0 => return None,
        CPU if units % 1_000_000 == 0 => Quantity::from_millis(units / 1_000_000),
        CPU if units % MEBIBYTE == 0 => Quantity::from_millis(units / MEBIBYTE),
        CPU if is_millicores => Quantity::from_millis(units),
        MEMORY if is_far_out && exceeds_all && units % (1 << 30) == 0 && units >= 256 << 30 => {
            Quantity::from_units(units >> 10)
        }
        _ => return None,
    })
}
