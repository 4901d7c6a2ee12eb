//! Why the pod wants a host port, and DaemonSets, which hold theirs on every node and are nothing without them.

use crate::{
    api::Action,
    cluster::platforms,
    diagnosis::{
        finding::{Code, Recorder},
        rule::{Rule, RuleContext},
        suggestion::{Rank, Veto},
    },
    k8s::{Key, Labels},
    scheduler::Blocker,
    text::{Formatter, text},
};

pub const RULE: Rule = Rule { codes: &[HOST_NETWORK, PORT_HELD_EVERYWHERE], detect };

const HOST_NETWORK: Code =
    Code { name: "HostNetwork", meaning: "The pod uses hostNetwork, so each container port is a host port" };
const PORT_HELD_EVERYWHERE: Code = Code {
    name: "PortHeldEverywhere",
    meaning: "A DaemonSet holds the port, and so holds it on every node that it runs on",
};

fn detect(cx: &RuleContext<'_>, out: &mut Recorder<'_>) {
    let Some(Blocker::Port { port: held, holder }) = cx.deciding() else { return };
    if cx.pod.spec.host_network {
        out.add(HOST_NETWORK, |_| "The pod uses hostNetwork, so each of its container ports is a host port.".into());
    }
    if cx.pod.is_daemon() {
        out.veto(Veto::Simulated(Action::RelaxConstraint));
    }
    let owner = cx.cluster.top_owner(&holder.shared);
    if owner == Some(cx.cluster.workload_of(cx.pod)) {
        return;
    }
    let Some(rival) = owner.filter(|owner| owner.kind == "DaemonSet") else {
        if cx.pod.is_daemon() {
            out.advise(Action::FixManifest, Rank::GiveUp, |f| {
                text!(f, "Give the DaemonSet or {} another port than {}.", f.other_pod(holder), held.port)
            });
        }
        return;
    };
    let holder = |f: &Formatter<'_>| {
        service_of(&holder.shared.labels).map_or_else(|| f.owner(&rival), |service| f.object("Service", &service))
    };
    out.clue(PORT_HELD_EVERYWHERE, |f| text!(f, "The port is held for {} on each node that it runs on.", holder(f)))
        .brief(|_| "A DaemonSet holds it on each node that it runs on.".into());
    out.advise(Action::FixManifest, Rank::CorrectMistake, |f| {
        let ours =
            service_of(&cx.pod.metadata.labels).map_or("the pod".into(), |service| f.object("Service", &service));
        text!(f, "Give {} another port than {}, or move or turn off {}.", ours, held.port, holder(f))
    });
}

/// k3s makes a DaemonSet for each Service of type LoadBalancer, so the ports are to be changed there.
fn service_of(labels: &Labels) -> Option<Key> {
    let (name, namespace) = platforms::SERVICE_LABELS;
    Some(Key::new(labels.get(namespace)?, labels.get(name)?))
}
