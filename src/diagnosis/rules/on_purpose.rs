//! Pods that are meant to wait.

use crate::{
    api::Action,
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
    },
};

pub const RULE: Rule = Rule { codes: &[WAITS_ON_PURPOSE], detect };

const WAITS_ON_PURPOSE: Code =
    Code { name: "WaitsOnPurpose", meaning: "The pod is a placeholder, or is annotated podfit.dev/ignore" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if !cx.cluster.waits_on_purpose(cx.pod) {
        return;
    }
    out.clue(WAITS_ON_PURPOSE, |_| match cx.pod.spec.is_placeholder() {
        true => "It is a placeholder, which holds spare room for other pods and waits on purpose.".into(),
        false => "It waits on purpose: it or its namespace is annotated podfit.dev/ignore.".into(),
    });
    out.veto_all(&[Action::FreeCapacity, Action::RaisePriority]);
}
