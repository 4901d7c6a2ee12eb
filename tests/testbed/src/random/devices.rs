//! Dynamic resource allocation: classes, slices, devices in use, and the claims of probes.

use serde_json::{Value, json};

use super::Draft;
use super::nodes::{ZONE, ZONES};
use super::pods::owner;
use crate::objects::{items, merged};

const GPU: &str = "gpu.example.com";
const LINK: &str = "link.example.com";

/// `@` stands for the GPU driver's attributes, and `#` for its capacities.
const GPU_SELECTORS: [&str; 18] = [
    "@.model == 'large'",
    "@.model in ['small', 'medium']",
    "@.model.startsWith('l') || @.numa == 0",
    "@.model.matches('^(sm|la)')",
    "@.model.upperAscii() != 'SMALL'",
    "@.numa >= 1 && @.healthy",
    "!@.healthy",
    "has(@.shared) && @.shared",
    "'shared' in @",
    "@.?shared.orValue(false) == false",
    "#.memory.compareTo(quantity('40Gi')) >= 0",
    "#.memory.isLessThan(quantity('81920Mi'))",
    "#.memory == quantity('16384Mi')",
    "sign(#.memory.sub(quantity('16Gi'))) > 0",
    "@.firmware.isGreaterThan(semver('1.9.0'))",
    "@.firmware.major() == 2 || @.firmware.compareTo(semver('1.2.3')) == 0",
    "cel.bind(gpu, @, gpu.healthy && gpu.model != 'small')",
    "device.attributes['fabric.example.com'].switch == 'a' && size(device.attributes['unknown.example.com']) == 0",
];

fn device_object(kind: &str, metadata: Value, fields: &Value) -> Value {
    merged(json!({"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": metadata}), fields)
}

fn cel(expression: &str) -> Value {
    let expression = expression.replace('@', &format!("device.attributes['{GPU}']"));
    json!({"cel": {"expression": expression.replace('#', &format!("device.capacity['{GPU}']"))}})
}

impl Draft {
    pub(super) fn add_devices(&mut self) {
        let of_driver = |driver: &str| cel(&format!("device.driver == '{driver}'"));
        let classes = [
            ("gpu", vec![of_driver(GPU)]),
            ("healthy-gpu", vec![of_driver(GPU), cel("@.healthy")]),
            ("link", vec![of_driver(LINK)]),
            ("any", vec![]),
        ];
        for (name, selectors) in classes {
            self.objects.push(device_object(
                "DeviceClass",
                json!({"name": name}),
                &json!({"spec": {"selectors": selectors}}),
            ));
        }
        // One unsound pool aborts many attempts, so only a few clusters have any.
        let unsound_percent = if self.for_verdicts() && self.dice.chance(15) { 100 / self.recipe.nodes + 1 } else { 0 };
        for index in 0..self.recipe.nodes {
            if self.dice.chance(80) {
                self.add_node_pool(&format!("n{index}"), unsound_percent);
            }
        }
        // The scheduler meets pools in random order, so a device beside an unsound pool would be found by chance.
        let most_links = if unsound_percent > 0 { 0 } else { 2 };
        let zone =
            json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": self.dice.few_of(2, &ZONES)}]});
        for (pool, reach) in
            [("zonal", json!({"nodeSelector": {"nodeSelectorTerms": [zone]}})), ("global", json!({"allNodes": true}))]
        {
            let link = |index| json!({"name": format!("link-{index}"), "attributes": self.fabric_attributes()});
            let spec = json!({"driver": LINK, "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1}, "devices": self.dice.repeat(0..=most_links, link)});
            self.add_slice(merged(spec, &reach));
        }
    }

    fn fabric_attributes(&self) -> Value {
        json!({"fabric.example.com/switch": {"string": self.dice.pick(&["a", "b"])}})
    }

    fn gpu(&self, index: usize, slice: usize) -> Value {
        let dice = &self.dice;
        let attributes = json!({
            "model": {"string": dice.pick(&["small", "medium", "large"])},
            "slice": {"int": slice},
            "numa": {"int": dice.within(0..=1)},
            "gpu.example.com/healthy": {"bool": dice.chance(80)},
            "firmware": {"version": dice.pick(&["1.2.3", "1.10.0", "2.0.0-rc.1"])},
            "shared": dice.maybe(40, || json!({"bool": dice.chance(70)})),
        });
        json!({
            "name": format!("gpu-{index}"),
            "attributes": merged(attributes, &self.fabric_attributes()),
            "capacity": {"memory": {"value": dice.pick(&["16Gi", "40Gi", "80Gi"])}},
        })
    }

    fn add_node_pool(&mut self, node: &str, unsound_percent: usize) {
        let slices = self.dice.pick(&[1, 1, 2]);
        let announced = slices + usize::from(self.dice.chance(unsound_percent));
        let stride = if self.dice.chance(unsound_percent) { 0 } else { 4 };
        let outdated = self.dice.maybe(15, || (1, 0));
        for (generation, slice) in (0..slices).map(|slice| (2, slice)).chain(outdated) {
            let devices = self.dice.repeat(1..=4 / slices, |index| self.gpu(slice * stride + index, slice));
            let pool = json!({"name": node, "generation": generation, "resourceSliceCount": announced});
            self.add_slice(json!({"driver": GPU, "nodeName": node, "pool": pool, "devices": devices}));
        }
    }

    /// Adds a slice, and sometimes a claim that holds one of its devices.
    fn add_slice(&mut self, spec: Value) {
        if let Some(device) = self.dice.maybe_pick(35, items(&spec["devices"])) {
            let name = self.new_name("holder");
            let result = json!({"driver": spec["driver"], "pool": spec["pool"]["name"], "device": device["name"]});
            self.objects.push(self.allocated_claim("green", &name, result, Value::Null));
        }
        let name = self.new_name("slice");
        self.objects.push(device_object("ResourceSlice", json!({"name": name}), &json!({"spec": spec})));
    }

    fn allocated_claim(&self, namespace: &str, name: &str, result: Value, reach: Value) -> Value {
        let admin = self.dice.maybe(20, || true);
        let result = merged(result, &json!({"request": "r0", "adminAccess": admin}));
        let fields = json!({
            "spec": {"devices": {"requests": [{"name": "r0", "exactly": {"deviceClassName": "any", "adminAccess": admin}}]}},
            "status": {"allocation": {"devices": {"results": [result]}, "nodeSelector": reach}},
        });
        device_object("ResourceClaim", json!({"name": name, "namespace": namespace}), &fields)
    }

    /// The fields by which a probe names its claims, as a patch on the pod.
    pub(super) fn device_claims(&mut self, namespace: &str, pod: &str, own_claims: &mut Vec<Value>) -> Value {
        let (mut entries, mut statuses) = (Vec::new(), Vec::new());
        // The scheduler is silent on a pod whose claim is not ready, so a replay would have no answer.
        let broken_percent = if self.for_verdicts() { 3 } else { 0 };
        for index in 0..self.dice.pick(&[1, 1, 2]) {
            let entry = format!("c{index}");
            if self.for_verdicts() && self.dice.chance(20) {
                let name = format!("{pod}-{entry}");
                let owners = self.dice.maybe(90, || [owner("Pod", pod)]);
                own_claims.push(merged(
                    self.device_claim(namespace, &name),
                    &json!({"metadata": {"ownerReferences": owners}}),
                ));
                statuses.extend(
                    self.dice.maybe(90, || json!({"name": entry, "resourceClaimName": self.dice.maybe(90, || &name)})),
                );
                entries.push(json!({"name": entry, "resourceClaimTemplateName": "template"}));
                continue;
            }
            let name = self.new_name("devices");
            let mut claim = self.device_claim(namespace, &name);
            if self.dice.chance(broken_percent) {
                claim = merged(
                    claim,
                    &json!({"metadata": {"deletionTimestamp": "{now}", "finalizers": ["example.com/hold"]}}),
                );
            }
            self.objects.extend(self.dice.maybe(100 - broken_percent, || claim));
            entries.push(json!({"name": entry, "resourceClaimName": name}));
        }
        let status = (!statuses.is_empty()).then(|| json!({"resourceClaimStatuses": statuses}));
        json!({"spec": {"resourceClaims": entries}, "status": status})
    }

    fn device_claim(&self, namespace: &str, name: &str) -> Value {
        let dice = &self.dice;
        // A working scheduler would free such a claim and try again, which changes the cluster.
        if self.for_verdicts() && dice.chance(12) {
            let zones = json!({"key": ZONE, "operator": "In", "values": dice.few_of(2, &ZONES)});
            let by_name = json!({"key": "metadata.name", "operator": "In", "values": [self.any_node()]});
            let terms = [json!({"matchExpressions": [zones]}), json!({"matchFields": [by_name]})];
            let reach = dice.maybe_pick(80, &terms).map(|term| json!({"nodeSelectorTerms": [term]}));
            let result = json!({"driver": LINK, "pool": "retired", "device": "link-0"});
            return self.allocated_claim(namespace, name, result, json!(reach));
        }
        let requests = dice.repeat(1..=2, |index| {
            let name = format!("r{index}");
            if dice.chance(25) {
                let options = dice.repeat(1..=3, |option| merged(self.alternative(), &json!({"name": format!("o{option}")})));
                return json!({"name": name, "firstAvailable": options});
            }
            json!({"name": name, "exactly": merged(self.device_request(), &json!({"adminAccess": dice.maybe(12, || true)}))})
        });
        // Under `All` a broken constraint aborts the attempt, which leaves little to compare.
        let takes_all = json!(requests).to_string().contains("\"All\"");
        let constraints = dice.maybe(if takes_all { 5 } else { 45 }, || {
            let attribute = dice.pick(&[
                "gpu.example.com/numa",
                "gpu.example.com/shared",
                "gpu.example.com/firmware",
                "fabric.example.com/switch",
            ]);
            let scopes = ["r0", if requests[0]["firstAvailable"].is_array() { "r0/o0" } else { "r0" }];
            [json!({"matchAttribute": attribute, "requests": dice.maybe(30, || [dice.pick(&scopes)])})]
        });
        let fields = json!({"spec": {"devices": {"requests": requests, "constraints": constraints}}});
        device_object("ResourceClaim", json!({"name": name, "namespace": namespace}), &fields)
    }

    /// One that wants `All` keeps to one slice: across several, the scheduler's verdict is left to chance.
    fn alternative(&self) -> Value {
        let request = self.device_request();
        if request["allocationMode"] != "All" {
            return request;
        }
        let selectors = [items(&request["selectors"]), &[cel("@.slice == 0")]].concat();
        merged(request, &json!({"deviceClassName": "gpu", "selectors": selectors}))
    }

    fn device_request(&self) -> Value {
        let dice = &self.dice;
        let class =
            if dice.chance(2) { "absent" } else { dice.pick(&["gpu", "gpu", "gpu", "healthy-gpu", "link", "any"]) };
        let selectors = dice.maybe(if class.ends_with("gpu") { 70 } else { 0 }, || {
            [cel(if dice.chance(2) { "@.unheardOf == 1" } else { dice.pick(&GPU_SELECTORS) })]
        });
        let all = dice.chance(15);
        json!({
            "deviceClassName": class, "selectors": selectors,
            "allocationMode": if all { "All" } else { "ExactCount" },
            "count": (!all).then(|| dice.pick(&[1, 1, 1, 2, 3])),
        })
    }
}
