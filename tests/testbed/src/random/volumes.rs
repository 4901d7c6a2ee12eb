//! Storage: classes, drivers, volumes, and claims in every state.

use serde_json::{Value, json};

use super::Draft;
use super::nodes::{BETA_REGION, BETA_ZONE, HOSTNAME, REGION, REGIONS, ZONE, ZONES};
use super::pods::owner;
use crate::objects::{merged, name, namespace, reference};

const DISK_DRIVER: &str = "disk.csi.example.com";
const SIZED_DRIVER: &str = "lvm.csi.example.com";
const MIGRATED_DRIVERS: [&str; 5] =
    ["ebs.csi.aws.com", "pd.csi.storage.gke.io", "disk.csi.azure.com", "cinder.csi.openstack.org", "pxd.portworx.com"];
const MIGRATED_PLUGINS: [&str; 3] = ["kubernetes.io/aws-ebs", "kubernetes.io/gce-pd", "kubernetes.io/portworx-volume"];
const ACCESS_MODES: [&str; 2] = ["ReadWriteOnce", "ReadWriteMany"];

fn storage_object(kind: &str, name: &str, fields: &Value) -> Value {
    merged(json!({"apiVersion": "storage.k8s.io/v1", "kind": kind, "metadata": {"name": name}}), fields)
}

impl Draft {
    pub(super) fn add_storage(&mut self) {
        self.add_classes();
        for index in 0..self.recipe.nodes {
            if self.dice.chance(85) {
                self.objects.push(self.csi_node(&format!("n{index}")));
            }
        }
        for _ in 0..self.dice.within(1..=4) {
            let name = self.new_name("capacity");
            self.objects.push(self.storage_capacity(&name));
        }
        for _ in 0..self.recipe.nodes / 2 + 4 {
            self.add_static_volume(&json!({}));
        }
    }

    fn add_classes(&mut self) {
        let dice = &self.dice;
        let class = |name: &str, provisioner: &str, mode: &str, topology_percent: usize| {
            let topologies = dice.maybe(topology_percent, || {
                let mut terms =
                    vec![json!({"matchLabelExpressions": [{"key": ZONE, "values": dice.few_of(2, &ZONES)}]})];
                let both = [json!({"key": "disk", "values": ["ssd"]}), json!({"key": REGION, "values": ["east-1"]})];
                terms.extend(dice.maybe(40, || json!({"matchLabelExpressions": both})));
                terms
            });
            let fields =
                json!({"provisioner": provisioner, "volumeBindingMode": mode, "allowedTopologies": topologies});
            storage_object("StorageClass", name, &fields)
        };
        let objects = [
            class("zonal", DISK_DRIVER, "WaitForFirstConsumer", 80),
            class("sized", SIZED_DRIVER, "WaitForFirstConsumer", 20),
            class("local", "kubernetes.io/no-provisioner", "WaitForFirstConsumer", 0),
            class("in-tree", "kubernetes.io/aws-ebs", "WaitForFirstConsumer", 30),
            class("instant", DISK_DRIVER, "Immediate", 0),
            storage_object("CSIDriver", SIZED_DRIVER, &json!({"spec": {"storageCapacity": dice.chance(90)}})),
        ];
        self.objects.extend(objects);
    }

    fn csi_node(&self, node: &str) -> Value {
        let dice = &self.dice;
        let installed = [DISK_DRIVER, SIZED_DRIVER].iter().chain(&MIGRATED_DRIVERS).filter(|_| dice.chance(80));
        let drivers: Vec<_> = installed
            .map(|driver| {
                let limit = dice.maybe_pick(85, &[0, 1, 1, 2, 2, 3, 25]).map(|count| json!({"count": count}));
                json!({"name": driver, "nodeID": node, "allocatable": limit})
            })
            .collect();
        let migrated = dice.maybe(50, || dice.few_of(3, &MIGRATED_PLUGINS).join(","));
        let annotations = json!({"storage.alpha.kubernetes.io/migrated-plugins": migrated});
        storage_object(
            "CSINode",
            node,
            &json!({"metadata": {"annotations": annotations}, "spec": {"drivers": drivers}}),
        )
    }

    fn storage_capacity(&self, name: &str) -> Value {
        let dice = &self.dice;
        let topologies =
            [json!({}), json!({"matchLabels": {ZONE: dice.pick(&ZONES)}}), json!({"matchLabels": {"disk": "ssd"}})];
        let fields = json!({
            "metadata": {"namespace": "kube-system"},
            "storageClassName": dice.pick(&["sized", "sized", "sized", "zonal"]),
            "nodeTopology": dice.maybe_pick(90, &topologies),
            "capacity": dice.maybe_pick(90, &["5Gi", "10Gi", "100Gi"]),
            "maximumVolumeSize": dice.maybe_pick(30, &["1Gi", "10Gi"]),
        });
        storage_object("CSIStorageCapacity", name, &fields)
    }

    /// A volume that waits for a claim.
    fn add_static_volume(&mut self, changes: &Value) {
        let name = self.new_name("static");
        let dice = &self.dice;
        // Sizes all differ, as the scheduler breaks a tie at random.
        let size = format!("{}Mi", dice.pick(&[1024, 5120, 10240, 20480]) + self.names_given);
        let terminating = dice.chance(6);
        let volume = json!({
            "apiVersion": "v1", "kind": "PersistentVolume",
            "metadata": {
                "name": name, "labels": {"speed": dice.maybe_pick(70, &["fast", "slow"])},
                "deletionTimestamp": terminating.then_some("{now}"), "finalizers": terminating.then_some(["example.com/hold"]),
            },
            "spec": {
                "storageClassName": dice.pick(&["local", "local", "local", "local", "zonal", "sized"]),
                "capacity": {"storage": size},
                "accessModes": if dice.chance(70) { ACCESS_MODES.to_vec() } else { dice.few_of(1, &ACCESS_MODES) },
                "volumeMode": dice.maybe_pick(20, &["Block", "Filesystem"]),
                "volumeAttributesClassName": dice.maybe(6, || "gold"),
                "claimRef": dice.maybe(8, || json!({"namespace": "red", "name": "another"})),
                "csi": {"driver": DISK_DRIVER, "volumeHandle": name},
                "nodeAffinity": dice.maybe(95, || self.volume_affinity()),
            },
            "status": {"phase": if dice.chance(90) { "Available" } else { "Released" }},
        });
        self.objects.push(merged(volume, changes));
    }

    fn volume_affinity(&self) -> Value {
        let dice = &self.dice;
        let one_of = |key: &str, values: Value| json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]});
        let terms = match dice.within(0..=9) {
            0..=2 => one_of(HOSTNAME, json!([format!("{}{}", dice.pick(&["", "", "", "host-"]), self.any_node())])),
            3..=6 => one_of(dice.pick(&[ZONE, ZONE, ZONE, BETA_ZONE]), json!(dice.few_of(2, &ZONES))),
            _ => self.node_terms(),
        };
        json!({"required": terms})
    }

    /// A disk of a kind that Kubernetes once drove itself, as both pods and volumes name it.
    fn in_tree_disk(&self, id: usize) -> Value {
        let dice = &self.dice;
        let read_only = dice.chance(40);
        match dice.within(0..=9) {
            0..=2 => json!({"awsElasticBlockStore": {"volumeID": format!("vol-{id}"), "readOnly": read_only}}),
            3 | 4 => json!({"gcePersistentDisk": {"pdName": format!("disk-{id}"), "readOnly": read_only}}),
            5 => json!({"iscsi": {
                "targetPortal": "192.0.2.9:3260", "iqn": format!("iqn.2001-04.com.example:disk{id}"),
                "lun": dice.within(0..=1), "readOnly": read_only,
            }}),
            6 => json!({"rbd": {
                "monitors": dice.few_of(2, &["192.0.2.7:6789", "192.0.2.8:6789"]), "pool": dice.maybe(20, || "other"),
                "image": format!("image-{id}"), "readOnly": read_only,
            }}),
            7 => json!({"azureDisk": {
                "kind": "Managed", "diskName": format!("disk-{id}"),
                "diskURI": format!("/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/disk-{id}"),
            }}),
            8 => json!({"cinder": {"volumeID": format!("cinder-{id}")}}),
            _ => json!({"portworxVolume": {"volumeID": format!("px-{id}")}}),
        }
    }

    /// Adds a volume for a bound claim, sometimes with an attachment, and returns its name.
    fn add_bound_volume(&mut self, namespace: &str, claim: &str) -> String {
        let name = self.new_name("volume");
        let dice = &self.dice;
        let driver = dice.pick(&[DISK_DRIVER, DISK_DRIVER, DISK_DRIVER, SIZED_DRIVER, MIGRATED_DRIVERS[0]]);
        let source = match dice.within(0..=9) {
            0 => json!({"local": {"path": "/mnt/disk"}, "nodeAffinity": self.volume_affinity()}),
            1 | 2 => self.in_tree_disk(dice.pick(&[0, self.names_given])),
            _ => {
                json!({"csi": {"driver": driver, "volumeHandle": format!("vol-{}", dice.pick(&[0, self.names_given, self.names_given]))}})
            }
        };
        let zones = || if dice.chance(6) { "east-1-a____east-1-b".into() } else { dice.few_of(2, &ZONES).join("__") };
        let volume = json!({
            "apiVersion": "v1", "kind": "PersistentVolume",
            "metadata": {"name": name, "labels": {
                ZONE: dice.maybe(30, zones), BETA_ZONE: dice.maybe(12, zones),
                REGION: dice.maybe_pick(10, &REGIONS), BETA_REGION: dice.maybe_pick(6, &REGIONS),
            }},
            "spec": merged(json!({
                "capacity": {"storage": "10Gi"}, "accessModes": ["ReadWriteOnce"],
                "claimRef": {"namespace": namespace, "name": claim},
                "nodeAffinity": dice.maybe(40, || self.volume_affinity()),
            }), &source),
        });
        let attachment = dice.maybe(30, || {
            let spec =
                json!({"attacher": driver, "nodeName": self.any_node(), "source": {"persistentVolumeName": name}});
            storage_object("VolumeAttachment", &name, &json!({"spec": spec}))
        });
        self.objects.extend(attachment.into_iter().chain([volume]));
        name
    }

    /// A claim that is bound or waits for its pod, or by `broken_percent` one that holds its pod back.
    fn claim(&mut self, namespace: &str, name: &str, broken_percent: usize) -> Value {
        let bound_to = |volume: &str| json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": volume}});
        let state = if self.dice.chance(broken_percent) {
            self.dice.pick(&[
                bound_to("gone"),
                merged(bound_to("gone"), &json!({"status": {"phase": "Lost"}})),
                json!({"metadata": {"deletionTimestamp": "{now}", "finalizers": ["example.com/hold"]}, "spec": {"storageClassName": "zonal"}}),
                json!({"spec": {"storageClassName": "instant"}}),
                json!({"spec": {"storageClassName": "absent"}}),
                json!({"spec": {"storageClassName": "zonal", "volumeName": "gone"}}),
                json!({}),
            ])
        } else if self.dice.chance(55) {
            let volume = self.add_bound_volume(namespace, name);
            let access = self.dice.maybe(15, || ["ReadWriteOncePod"]).unwrap_or(["ReadWriteOnce"]);
            merged(
                bound_to(&volume),
                &json!({"spec": {"accessModes": access, "storageClassName": self.dice.maybe(50, || "zonal")}}),
            )
        } else {
            self.delayed_claim(namespace, name)
        };
        let size = self.dice.pick(&["1Gi", "5Gi", "10Gi", "20Gi"]);
        let spec = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}});
        merged(merged(reference("v1", "PersistentVolumeClaim", namespace, name), &spec), &state)
    }

    fn delayed_claim(&mut self, namespace: &str, name: &str) -> Value {
        // A replay sees that a pod was placed by the promise of a volume, so there none is promised beforehand.
        let promised_percent = if self.for_verdicts() { 10 } else { 0 };
        // A probe's own claims are renamed with each of its copies, which a volume's reference would not follow.
        if !name.starts_with("probe") && self.dice.chance(promised_percent * 2) {
            let uid = self.dice.maybe(15, || "uid-of-an-earlier-claim");
            self.add_static_volume(&json!({"spec": {"claimRef": {"namespace": namespace, "name": name, "uid": uid}}}));
        }
        let dice = &self.dice;
        let classes = ["local", "local", "local", "zonal", "zonal", "sized", "sized", "in-tree"];
        json!({
            "metadata": {"annotations": {
                "volume.kubernetes.io/selected-node": dice.maybe(promised_percent, || self.any_node()),
                "volume.beta.kubernetes.io/storage-class": dice.maybe_pick(8, &classes),
            }},
            "spec": {
                "storageClassName": dice.pick(&classes),
                "accessModes": dice.few_of(2, &ACCESS_MODES),
                "volumeMode": dice.maybe(8, || "Block"),
                "volumeAttributesClassName": dice.maybe(6, || "gold"),
                "selector": dice.maybe(20, || json!({"matchLabels": {"speed": "fast"}})),
            },
        })
    }

    /// A volume with a claim that others may share, or one written into the pod.
    fn shared_or_inline_volume(&mut self, in_namespace: &str, broken_percent: usize) -> Value {
        let claims = self.all_of("PersistentVolumeClaim");
        let shared = claims.iter().filter(|claim| namespace(claim) == in_namespace && name(claim).starts_with("claim"));
        let shared: Vec<_> = shared.map(|claim| name(claim).to_owned()).collect();
        let claim_name = match self.dice.within(0..=19) {
            0..=4 => return self.in_tree_disk(self.dice.within(0..=1)),
            5 => {
                return self
                    .dice
                    .pick(&[json!({"emptyDir": {"sizeLimit": "1Ti"}}), json!({"csi": {"driver": DISK_DRIVER}})]);
            }
            6 if self.dice.chance(broken_percent * 5) => "missing".into(),
            7..=12 if !shared.is_empty() => self.dice.pick(&shared),
            _ => {
                let name = self.new_name("claim");
                let claim = self.claim(in_namespace, &name, broken_percent);
                self.objects.push(claim);
                name
            }
        };
        json!({"persistentVolumeClaim": {"claimName": claim_name}})
    }

    /// A generic ephemeral volume, and the claim that its controller would make.
    fn ephemeral_volume(&mut self, namespace: &str, pod: &str, volume: &str, broken_percent: usize) -> (Value, Value) {
        let claim = self.claim(namespace, &format!("{pod}-{volume}"), broken_percent);
        let template = json!({"accessModes": ["ReadWriteOnce"], "resources": claim["spec"]["resources"]});
        (json!({"ephemeral": {"volumeClaimTemplate": {"spec": template}}}), claim)
    }

    pub(super) fn neighbour_volumes(&mut self, namespace: &str, pod: &str) -> Vec<Value> {
        let volume = |index| {
            let name = format!("v{index}");
            let source = if self.for_verdicts() && self.dice.chance(8) {
                let (source, claim) = self.ephemeral_volume(namespace, pod, &name, 0);
                self.objects.push(merged(claim, &json!({"metadata": {"ownerReferences": [owner("Pod", pod)]}})));
                source
            } else {
                self.shared_or_inline_volume(namespace, 3)
            };
            merged(source, &json!({"name": name}))
        };
        (0..2).map(volume).collect()
    }

    pub(super) fn probe_volumes(&mut self, namespace: &str, pod: &str, own_claims: &mut Vec<Value>) -> Vec<Value> {
        let count = self.dice.pick(&[1, 1, 2, 2, 3]);
        let volume = |index| {
            let name = format!("v{index}");
            let source = if self.for_verdicts() && self.dice.chance(12) {
                let (source, claim) = self.ephemeral_volume(namespace, pod, &name, 6);
                let owners = self.dice.maybe(92, || [owner("Pod", pod)]);
                own_claims
                    .extend(self.dice.maybe(92, || merged(claim, &json!({"metadata": {"ownerReferences": owners}}))));
                source
            } else {
                self.shared_or_inline_volume(namespace, 8)
            };
            merged(source, &json!({"name": name}))
        };
        (0..count).map(volume).collect()
    }
}
