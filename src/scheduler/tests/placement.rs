//! The plugins that relate pods to each other.

use super::*;

const WEB_ON_A: &str = "{kind: Pod, name: p, labels: {app: web, version: old}, spec: {nodeName: a}}";
const WEB: &str = "labelSelector: {matchLabels: {app: web}}";

#[test]
#[rustfmt::skip]
fn pod_topology_spread() {
    let spread = |rule: &str, spec: &str| format!("spec: {{topologySpreadConstraints: [{{maxSkew: 1, whenUnsatisfiable: DoNotSchedule, {WEB}, {rule}}}], {spec}}}");
    let (skew, by_zone) = ("SpreadSkew", spread("topologyKey: zone", ""));
    let web_on_c = "{kind: Pod, name: q, labels: {app: web}, spec: {nodeName: c}}";
    let tainted = "{kind: Node, name: c, spec: {taints: [{key: t, effect: NoSchedule}]}}";
    check("1.34", WEB_ON_A, &[
        ("the fuller zone is closed", "", &by_zone, [skew, skew, FITS]),
        ("even zones are open", web_on_c, &by_zone, [FITS; 3]),
        ("too few domains count as one that is empty", web_on_c, &spread("topologyKey: zone, minDomains: 3", ""), [skew; 3]),
        ("a node needs the key", "", &spread("topologyKey: disk", ""), [FITS, "SpreadLabelMissing", "SpreadLabelMissing"]),
        ("a terminating pod does not count", "{kind: Pod, name: p, deletionTimestamp: '2026-01-01T00:00:00Z'}", &by_zone, [FITS; 3]),
        ("nor one of another namespace", "{kind: Pod, name: p, namespace: other}", &by_zone, [FITS; 3]),
        ("nor one of another version", "", &format!("labels: {{version: new}}, {}", spread("topologyKey: zone, matchLabelKeys: [version]", "")), [FITS; 3]),
        ("the pod's selector limits the domains", "", &spread("topologyKey: zone", "nodeSelector: {zone: x}"), [FITS, FITS, "SelectorMismatch"]),
        ("a tainted node holds the minimum down", tainted, &by_zone, [skew, skew, "UntoleratedTaint"]),
        ("unless taints are honoured", tainted, &spread("topologyKey: zone, nodeTaintsPolicy: Honor", ""), [FITS, FITS, "UntoleratedTaint"]),
        ("a preference does not filter", "", &by_zone.replace("DoNotSchedule", "ScheduleAnyway"), [FITS; 3]),
    ]);
}

#[test]
#[rustfmt::skip]
fn inter_pod_affinity() {
    let rule = |kind: &str, term: &str| format!("spec: {{affinity: {{{kind}: {{required: [{{{term}}}]}}}}}}");
    let (by_zone, by_host) = (format!("{WEB}, topologyKey: zone"), format!("{WEB}, topologyKey: kubernetes.io/hostname"));
    let (unmet, averse, repelled) = ("PodAffinityUnmet", "PodAntiAffinity", "ExistingPodAntiAffinity");
    let (elsewhere, repeller) = ("{kind: Pod, name: p, namespace: other}", |term: &str| format!("{{kind: Pod, name: p, {}}}", rule("podAntiAffinity", term)));
    check("1.34", WEB_ON_A, &[
        ("beside a selected pod", "", &rule("podAffinity", &by_zone), [FITS, FITS, unmet]),
        ("the first of its group goes anywhere", elsewhere, &rule("podAffinity", &by_zone), [FITS; 3]),
        ("but not one that wants others", elsewhere, &format!("labels: {{app: db}}, {}", rule("podAffinity", &by_zone)), [unmet; 3]),
        ("away from a selected pod", "", &rule("podAntiAffinity", &by_host), [averse, FITS, FITS]),
        ("of its own namespace", elsewhere, &rule("podAntiAffinity", &by_zone), [FITS; 3]),
        ("or of any", elsewhere, &rule("podAntiAffinity", &format!("{by_zone}, namespaceSelector: {{}}")), [averse, averse, FITS]),
        ("a placed pod's own rule", &repeller(&by_zone), "", [repelled, repelled, FITS]),
        ("on a key that its node lacks", &repeller(&format!("{WEB}, topologyKey: cores")), "", [FITS; 3]),
    ]);
}
