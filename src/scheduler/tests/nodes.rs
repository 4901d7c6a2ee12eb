//! The plugins that look at one node alone.

use super::*;

const TAINT: &str = "UntoleratedTaint";
const MISMATCH: &str = "SelectorMismatch";
const SHORT: &str = "InsufficientResource";

#[test]
#[rustfmt::skip]
fn node_unschedulable() {
    check("1.34", "{kind: Node, name: a, spec: {unschedulable: true}}", &[
        ("a cordon holds without its taint", "", "", ["Cordoned", FITS, FITS]),
        ("it can be tolerated", "", "spec: {tolerations: [{key: node.kubernetes.io/unschedulable, operator: Exists}]}", [FITS; 3]),
        ("but not for another effect", "", "spec: {tolerations: [{operator: Exists, effect: NoExecute}]}", ["Cordoned", FITS, FITS]),
    ]);
}

#[test]
#[rustfmt::skip]
fn taint_toleration() {
    let tainted = "{kind: Node, name: a, spec: {taints: [{key: sla, value: '950', effect: NoSchedule}]}},
        {kind: Node, name: b, spec: {taints: [{key: sla, value: '0990', effect: NoExecute}]}},
        {kind: Node, name: c, spec: {taints: [{key: sla, effect: PreferNoSchedule}]}}";
    check("1.36", tainted, &[
        ("a preference does not block", "", "", [TAINT, TAINT, FITS]),
        ("Equal needs the value", "", "spec: {tolerations: [{key: z}, {key: sla, value: '950'}, {key: a}]}", [FITS, TAINT, FITS]),
        ("no key is any key", "", "spec: {tolerations: [{key: a}, {operator: Exists, effect: NoExecute}]}", [TAINT, FITS, FITS]),
        ("Gt takes plain integers only", "", "spec: {tolerations: [{key: sla, operator: Gt, value: '900'}]}", [FITS, TAINT, FITS]),
        ("Lt is strict", "", "spec: {tolerations: [{key: sla, operator: Lt, value: '950'}]}", [TAINT, TAINT, FITS]),
    ]);
}

#[test]
#[rustfmt::skip]
fn node_affinity() {
    let terms = |terms: &str| format!("spec: {{nodeSelector: {{zone: x}}, affinity: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{terms}]}}}}}}}}");
    let (ssd, large) = ("{matchExpressions: [{key: disk, operator: Exists}]}", "{matchExpressions: [{key: cores, operator: Gt, values: ['4']}]}");
    check("1.34", "", &[
        ("a selector", "", "spec: {nodeSelector: {zone: z}}", [MISMATCH, MISMATCH, FITS]),
        ("the selector and a term", "", &terms(large), [MISMATCH, FITS, MISMATCH]),
        ("any term will do", "", &terms(&format!("{ssd}, {large}")), [FITS, FITS, MISMATCH]),
        ("an empty term matches nothing", "", &terms("{}"), [MISMATCH; 3]),
        ("nor does a malformed one", "", &terms("{matchExpressions: [{key: disk, operator: NotIn, values: ['-']}]}"), [MISMATCH; 3]),
        ("by name", "", &terms("{matchFields: [{key: metadata.name, operator: In, values: [b]}]}"), [MISMATCH, FITS, MISMATCH]),
    ]);
}

#[test]
fn the_quick_test_of_a_daemon_sets_pod_serves_for_every_node() {
    let named = "{matchFields: [{key: metadata.name, operator: In, values: [b]}]}";
    let pod = pod_of(&format!(
        "ownerReferences: [{{kind: DaemonSet, controller: true}}],
         spec: {{nodeSelector: {{zone: x}}, affinity: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{named}]}}}}}}}}"
    ));
    let cluster = cluster_of("1.34", "");
    let local = NodeLocal::of(&cluster, &pod);
    assert_eq!(cluster.nodes.iter().map(|node| local.may_fit(node)).collect_vec(), [true, true, false]);
}

#[test]
#[rustfmt::skip]
fn node_ports() {
    let holders = "{kind: Pod, name: p, spec: {nodeName: a, containers: [{ports: [{hostPort: 443}, {hostPort: 80}]}]}},
        {kind: Pod, name: q, spec: {nodeName: b, containers: [{ports: [{hostPort: 80, hostIP: 192.0.2.1}]}]}}";
    let (held, sidecar) = ("HostPortConflict", "spec: {initContainers: [{restartPolicy: Always, ports: [{hostPort: 443}]}]}");
    check("1.34", holders, &[
        ("no address is every address", "", "spec: {containers: [{ports: [{hostPort: 81}, {hostPort: 80}]}]}", [held, held, FITS]),
        ("another address", "", "spec: {containers: [{ports: [{hostPort: 80, hostIP: 192.0.2.2}]}]}", [held, FITS, FITS]),
        ("another protocol", "", "spec: {containers: [{ports: [{hostPort: 80, protocol: UDP}]}]}", [FITS; 3]),
        ("a sidecar's port", "", sidecar, [held, FITS, FITS]),
    ]);
    check("1.33", holders, &[("was overlooked", "", sidecar, [FITS; 3])]);
}

#[test]
#[rustfmt::skip]
fn node_resources_fit() {
    let asks = |requests: &str| format!("spec: {{containers: [{{resources: {{requests: {{{requests}}}}}}}]}}");
    let nominee = "{kind: Pod, name: nominee, spec: {priority: 5, containers: [{resources: {requests: {cpu: 3}}}]}, status: {nominatedNodeName: b}}";
    check("1.34", "{kind: Pod, name: p, spec: {nodeName: a, containers: [{resources: {requests: {cpu: 5}}}]}}", &[
        ("exactly enough", "", &asks("cpu: 2"), [SHORT, FITS, FITS]),
        ("a request of zero passes an overcommitted node", "", &asks("cpu: 0"), [FITS; 3]),
        ("each resource counts", "", &asks("cpu: 2001m, memory: 9Gi"), [&format!("{SHORT} {SHORT}"), SHORT, &format!("{SHORT} {SHORT}")]),
        ("a pod slot", "{kind: Node, name: a, status: {allocatable: {pods: 1}}}", "", [SHORT, FITS, FITS]),
        ("an extended resource", "{kind: Node, name: b, status: {allocatable: {a.io/gpu: 1}}}", &asks("a.io/gpu: 1"), [SHORT, FITS, SHORT]),
        ("a nominee keeps its room", nominee, &asks("cpu: 2"), [SHORT, SHORT, FITS]),
        ("but not from a higher priority", nominee, &asks("cpu: 2").replace("spec: {", "spec: {priority: 6, "), [SHORT, FITS, FITS]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_nominee_that_is_being_bound_keeps_its_room_from_every_priority() {
    let being_bound = "{kind: PersistentVolumeClaim, name: data, annotations: {volume.kubernetes.io/selected-node: b}},
        {kind: Pod, name: nominee, status: {nominatedNodeName: b},
         spec: {volumes: [{persistentVolumeClaim: {claimName: data}}], containers: [{resources: {requests: {cpu: 3}}}]}}";
    let urgent = "spec: {priority: 9, containers: [{resources: {requests: {cpu: 2}}}]}";
    check("1.35", being_bound, &[("from 1.35", "", urgent, [FITS, SHORT, FITS])]);
    check("1.34", being_bound, &[("not before", "", urgent, [FITS; 3])]);
}

#[test]
#[rustfmt::skip]
fn node_declared_features() {
    let declared = "{kind: Node, name: b, status: {declaredFeatures: [RestartAllContainersOnContainerExits]}}";
    let (lacks, restarts) = ("FeatureNotDeclared", "spec: {initContainers: [{restartPolicyRules: [{action: RestartAllContainers}]}]}");
    check("1.36", declared, &[
        ("a restart rule", "", restarts, [lacks, FITS, lacks]),
        ("one that restarts its own container", "", "spec: {containers: [{restartPolicyRules: [{action: Restart}]}]}", [FITS; 3]),
        ("the host's network in a user namespace", "", "spec: {hostNetwork: true, hostUsers: false}", [lacks; 3]),
        ("mount options", "", "spec: {containers: [{volumeMounts: [{bindMountOptions: [noexec]}]}]}", [lacks; 3]),
    ]);
    check("1.35", "", &[("the gate is off", "", restarts, [FITS; 3]), ("unless a node reveals it", declared, restarts, [lacks, FITS, lacks])]);
    check_with("1.36", "", &[("an old snapshot cannot tell", "", restarts, ["Unknown"; 3])], |cluster| cluster.coverage.unread_fields.push(crate::cluster::Field::NodeFeatures));
}
