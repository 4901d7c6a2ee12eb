//! `400m` of memory is less than a byte. It never keeps a pod Pending, but it is never what was meant.

use super::unit_typo::{MEBIBYTE, UNIT_SLIP};
use crate::{
    cluster::MEMORY,
    diagnosis::{
        finding::Recorder,
        rule::{Rule, RuleContext},
    },
    k8s::Quantity,
    text::{own, text},
};

pub const RULE: Rule = Rule { codes: &[], detect };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    for container in cx.pod.spec.all_containers() {
        let Some(written) = container.resources.requests.get(MEMORY).copied() else { continue };
        if written > Quantity::default() && written.units() < 64 && !written.is_whole() {
            let meant = Quantity::from_units(written.millis() * MEBIBYTE);
            out.add(UNIT_SLIP, |f| {
                text!(
                    f,
                    "Container {} requests {} memory, where m means thousandths of a byte: probably {} was meant.",
                    own(&container.name),
                    written,
                    meant
                )
            });
        }
    }
}
