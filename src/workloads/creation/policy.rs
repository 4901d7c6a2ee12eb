//! `RejectedAtAdmission` by a webhook or a policy that has judged the pod, or for a reason that no other rule knows.

use super::{Refused, Rule};
use crate::{findings::errors::Layer, workloads::Recorder};

pub const RULE: Rule = Rule { codes: &[], detect };

fn detect(cx: &Refused<'_>, out: &mut Recorder<'_>) {
    match &cx.refusal {
        Some(refusal) => cx
            .because(out, &cx.f.refusal(refusal))
            .headline("the API server would refuse the pods")
            .recommend(refusal.action(), cx.f.refusal_remedy(refusal)),
        None => cx.failed(out, &Layer::Policy.read(cx.reason(), &cx.known()), cx.reason()).blame_unclear_if(false),
    };
}
