//! Why the pod wants a host port.

use crate::{
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
    },
    scheduler::Blocker,
};

pub const RULE: Rule = Rule { codes: &[HOST_NETWORK], detect };

const HOST_NETWORK: Code =
    Code { name: "HostNetwork", meaning: "The pod uses hostNetwork, so each container port is a host port" };

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    if matches!(cx.deciding(), Some(Blocker::Port { .. })) && cx.pod.spec.host_network {
        out.add(HOST_NETWORK, |_| "The pod uses hostNetwork, so each of its container ports is a host port.".into());
    }
}
