//! The four volume plugins.

use super::*;

const MOUNTS: &str = "spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}";
const BOUND: &str = "{kind: PersistentVolume, name: pv, spec: {csi: {driver: disk.io, volumeHandle: '1'}}},
    {kind: PersistentVolumeClaim, name: data, annotations: {pv.kubernetes.io/bind-completed: 'yes'}, spec: {volumeName: pv}}";
const DELAYED: &str = "{kind: StorageClass, name: disk, provisioner: disk.io, volumeBindingMode: WaitForFirstConsumer},
    {kind: PersistentVolumeClaim, name: data, spec: {storageClassName: disk, resources: {requests: {storage: 10Gi}}}}";

/// The harness spells out `required:`, so a volume's field of that name is quoted.
fn reach(key: &str, value: &str) -> String {
    format!(
        "nodeAffinity: {{'required': {{nodeSelectorTerms: [{{matchExpressions: [{{key: {key}, operator: In, values: [{value}]}}]}}]}}}}"
    )
}

#[test]
#[rustfmt::skip]
fn volume_restrictions() {
    let disk = |source: &str| format!("volumes: [{{name: d, {source}}}]");
    let (reads, writes) = (disk("gcePersistentDisk: {pdName: d, readOnly: true}"), disk("gcePersistentDisk: {pdName: d}"));
    let (reader, user) = (format!("{{kind: Pod, name: p, spec: {{nodeName: a, {reads}}}}}"), format!("{{kind: Pod, name: p, spec: {{nodeName: a}}}}, {{kind: Pod, name: p, {MOUNTS}}}"));
    check("1.34", BOUND, &[
        ("readers share a disk", &reader, &format!("spec: {{{reads}}}"), [FITS; 3]),
        ("a writer does not", &reader, &format!("spec: {{{writes}}}"), ["DiskInUse", FITS, FITS]),
        ("an ordinary claim is shared", &user, MOUNTS, [FITS; 3]),
        ("one for a single pod is not", &format!("{user}, {{kind: PersistentVolumeClaim, name: data, spec: {{accessModes: [ReadWriteOncePod]}}}}"), MOUNTS, ["ClaimInUse"; 3]),
    ]);
}

#[test]
#[rustfmt::skip]
fn node_volume_limits() {
    let limited = format!("{BOUND}, {{kind: PersistentVolume, name: other, spec: {{csi: {{driver: disk.io, volumeHandle: '2'}}}}}},
        {{kind: CSINode, name: a, spec: {{drivers: [{{name: disk.io, allocatable: {{count: 1}}}}, {{name: pxd.portworx.com, allocatable: {{count: 0}}}}]}}}},
        {{kind: CSINode, name: b}}");
    let attached = "{kind: VolumeAttachment, name: v, spec: {attacher: disk.io, nodeName: a, source: {persistentVolumeName: other}}}";
    let (full, missing, portworx) = ("VolumeLimitReached", "CsiDriverMissing", "spec: {volumes: [{name: d, portworxVolume: {volumeID: d}}]}");
    let required = |driver: &str| format!("{{kind: CSIDriver, name: {driver}, spec: {{preventPodSchedulingIfMissing: true}}}}");
    check("1.36", &limited, &[
        ("the last slot", "", MOUNTS, [FITS; 3]),
        ("a volume that the node has already", &format!("{{kind: Pod, name: p, spec: {{nodeName: a}}}}, {{kind: Pod, name: p, {MOUNTS}}}"), MOUNTS, [FITS; 3]),
        ("an attachment takes a slot", attached, MOUNTS, [full, FITS, FITS]),
        ("a driver that must be there", &required("disk.io"), MOUNTS, [FITS, missing, missing]),
        ("an in-tree volume needs it only beside a CSINode", &required("pxd.portworx.com"), portworx, [full, missing, FITS]),
    ]);
    check("1.31", &limited, &[("attachments did not count", attached, MOUNTS, [FITS; 3]), ("nor did Portworx", "", portworx, [FITS; 3])]);
}

#[test]
#[rustfmt::skip]
fn volume_binding() {
    let (far, none, small) = ("VolumeNodeConflict", "NoVolumeAvailable", "InsufficientStorage");
    check("1.34", "", &[
        ("no claim", "", MOUNTS, ["ClaimMissing"; 3]),
        ("a claim that should have been bound", &format!("{DELAYED}, {{kind: StorageClass, name: disk, volumeBindingMode: Immediate}}"), MOUNTS, ["ClaimUnbound"; 3]),
        ("a bound volume's reach", &format!("{BOUND}, {{kind: PersistentVolume, name: pv, spec: {{{}}}}}", reach("zone", "z")), MOUNTS, [far, far, FITS]),
    ]);
    let by_hand = |name: &str, size: &str, key: &str, value: &str| format!("{{kind: StorageClass, name: disk, provisioner: kubernetes.io/no-provisioner}},
        {{kind: PersistentVolume, name: {name}, spec: {{storageClassName: disk, capacity: {{storage: {size}}}, {}}}}}", reach(key, value));
    let room = |name: &str, size: &str, labels: &str| format!("{{kind: CSIDriver, name: disk.io, spec: {{storageCapacity: true}}}},
        {{kind: CSIStorageCapacity, name: {name}, storageClassName: disk, capacity: {size}, nodeTopology: {{matchLabels: {{{labels}}}}}}}");
    let second = "{kind: PersistentVolumeClaim, name: logs, spec: {storageClassName: disk}}";
    let both = "spec: {volumes: [{persistentVolumeClaim: {claimName: data}}, {persistentVolumeClaim: {claimName: logs}}]}";
    check("1.34", DELAYED, &[
        ("provisioned anywhere", "", MOUNTS, [FITS; 3]),
        ("or where the class allows", "{kind: StorageClass, name: disk, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [x]}]}]}", MOUNTS, [FITS, FITS, none]),
        ("where there is room", &[room("r", "5Gi", "zone: x"), room("s", "10Gi", "zone: x, disk: ssd")].join(", "), MOUNTS, [FITS, small, small]),
        ("an empty topology is every node", &room("r", "10Gi", ""), MOUNTS, [FITS; 3]),
        ("a volume that is large enough", &[by_hand("v", "5Gi", "zone", "x"), by_hand("w", "10Gi", "zone", "z")].join(", "), MOUNTS, [none, none, FITS]),
        ("one for each claim", &[by_hand("v", "20Gi", "zone", "x"), by_hand("w", "20Gi", "disk", "ssd"), second.into()].join(", "), both, [FITS, none, &format!("{none} {none}")]),
    ]);
}

#[test]
#[rustfmt::skip]
fn volume_zone() {
    let zoned = format!("{BOUND}, {{kind: Node, name: a, labels: {{topology.kubernetes.io/zone: x}}}}, {{kind: Node, name: b, labels: {{topology.kubernetes.io/zone: z}}}}");
    let labelled = |label: &str| format!("{{kind: PersistentVolume, name: pv, labels: {{{label}}}}}");
    let far = "VolumeZoneConflict";
    check("1.34", &zoned, &[
        ("a node with no zone passes", &labelled("topology.kubernetes.io/zone: x"), MOUNTS, [FITS, far, FITS]),
        ("several zones", &labelled("topology.kubernetes.io/zone: x__z"), MOUNTS, [FITS; 3]),
        ("the old label", &labelled("failure-domain.beta.kubernetes.io/zone: z"), MOUNTS, [far, FITS, FITS]),
    ]);
}
