//! `--what-if` predicts counts. Then the manifests are applied, and the real controllers and scheduler must reach them.
//!
//! Each scene has a namespace and nodes of its own, so that all share one control plane.
//! `PODFIT_TEST_WHAT_IF_SCENES` sets how many random scenes join the written ones.

use std::{collections::BTreeMap, thread, time::Duration};

use serde_json::{Value, json};
use testbed::{ControlPlane, PATIENCE, Stage, objects::*, poll, setting};

use crate::program::{PODFIT, list};

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";
const CONTROLLERS: [&str; 8] = [
    "deployment",
    "replicaset",
    "statefulset",
    "daemonset",
    "job",
    "persistentvolume-binder",
    "ephemeral-volume",
    "resource-claim-controller",
];
/// Longer than the scheduler's backoff as set below, so a pod that could still be placed has had its turn.
const LAST_CHANCE: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Scene {
    name: String,
    cluster: Vec<Value>,
    manifests: Vec<Value>,
}

impl Scene {
    /// A node for each number of CPUs, in two zones by turns.
    fn new(name: &str, cpus: &[u32]) -> Self {
        let mut scene = Self { name: name.into(), cluster: vec![new_namespace(name)], ..Self::default() };
        let nodes: Vec<_> = cpus.iter().enumerate().map(|(number, cpu)| scene.node(number, *cpu)).collect();
        scene.cluster.extend(nodes);
        scene
    }

    fn node(&self, number: usize, cpu: u32) -> Value {
        let labels = json!({"scene": self.name, ZONE: format!("zone-{}", number % 2)});
        merged(
            node(&format!("{}-{number}", self.name), &cpu.to_string(), "16Gi"),
            &json!({"metadata": {"labels": labels}}),
        )
    }

    fn object(&self, api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
        merged(reference(api_version, kind, &self.name, name), &fields)
    }

    /// With no grace period, its pods go without a kubelet.
    fn workload(&self, kind: &str, name: &str, own: Value, pod: Value) -> Value {
        let base = json!({"nodeSelector": {"scene": self.name}, "terminationGracePeriodSeconds": 0});
        let spec = merged(merged(pod_spec("1", "64Mi"), &base), &pod);
        merged(workload(kind, &self.name, name, &spec), &json!({"spec": own}))
    }

    fn deployment(&self, name: &str, replicas: u32, pod: Value) -> Value {
        self.workload("Deployment", name, json!({"replicas": replicas, "strategy": {"type": "Recreate"}}), pod)
    }

    fn having(mut self, objects: impl FnOnce(&Self) -> Vec<Value>) -> Self {
        self.cluster.extend(objects(&self));
        self
    }

    fn trying(mut self, manifests: impl FnOnce(&Self) -> Vec<Value>) -> Self {
        self.manifests = manifests(&self);
        self
    }
}

fn container(fields: Value) -> Value {
    json!({"containers": [merged(json!({"name": "main", "image": "registry.example/app:1"}), &fields)]})
}

fn affinity(kind: &str, app: &str, key: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key});
    json!({"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})
}

fn spread(key: &str, skew: u32) -> Value {
    let selector = json!({"matchLabels": {"app": "web"}});
    let rule =
        json!({"maxSkew": skew, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector});
    json!({"topologySpreadConstraints": [rule]})
}

fn admission_scenes() -> Vec<Scene> {
    let bounds = json!({"spec": {"limits": [{"type": "Container", "default": {"cpu": "1500m"}}]}});
    vec![
        Scene::new("limits", &[4, 3])
            .trying(|s| vec![s.deployment("web", 5, container(json!({"resources": {"limits": {"cpu": 2}}})))]),
        Scene::new("range", &[4, 3])
            .having(|s| vec![s.object("v1", "LimitRange", "defaults", bounds)])
            .trying(|s| vec![s.deployment("web", 6, container(json!({})))]),
        Scene::new("overhead", &[4, 3])
            .having(|s| {
                vec![s.object(
                    "node.k8s.io/v1",
                    "RuntimeClass",
                    "vm",
                    json!({"handler": "vm", "overhead": {"podFixed": {"cpu": "250m"}}}),
                )]
            })
            .trying(|s| vec![s.deployment("web", 7, json!({"runtimeClassName": "vm"}))]),
        Scene::new("host-network", &[4, 4]).trying(|s| {
            vec![s.deployment(
                "web",
                3,
                merged(container(json!({"ports": [{"containerPort": 80}]})), &json!({"hostNetwork": true})),
            )]
        }),
    ]
}

fn workload_scenes() -> Vec<Scene> {
    let two_cpus = || container(json!({"resources": {"requests": {"cpu": 2}}}));
    let job = json!({"parallelism": 9, "completions": 4, "selector": null});
    vec![
        Scene::new("job", &[3]).trying(|s| {
            vec![merged(
                s.workload("Job", "work", job, json!({"restartPolicy": "Never"})),
                &json!({"apiVersion": "batch/v1"}),
            )]
        }),
        Scene::new("daemons", &[1, 2, 1, 4]).trying(|s| vec![s.workload("DaemonSet", "agent", json!({}), two_cpus())]),
        Scene::new("replace", &[4, 3])
            .having(|s| vec![s.deployment("web", 6, json!({}))])
            .trying(|s| vec![s.deployment("web", 4, two_cpus())]),
        Scene::new("new-node", &[2])
            .having(|s| vec![s.workload("DaemonSet", "agent", json!({}), json!({}))])
            .trying(|s| vec![s.node(1, 4), s.deployment("web", 6, json!({}))]),
        Scene::new("follower", &[4, 4]).trying(|s| {
            vec![s.deployment("web", 5, affinity("podAffinity", "cache", HOST)), s.deployment("cache", 1, json!({}))]
        }),
    ]
}

fn volume_scene(name: &str, kind: &str, uses: impl FnOnce(Value) -> (Value, Value)) -> Scene {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": name, "resources": {"requests": {"storage": "5Gi"}}});
    let (own, pod) = uses(claim);
    let local = |s: &Scene, number: usize, size: &str| {
        let host = json!({"key": HOST, "operator": "In", "values": [format!("{name}-{}", number % 2)]});
        let spec = json!({
            "capacity": {"storage": size}, "accessModes": ["ReadWriteOnce"], "storageClassName": name, "local": {"path": "/mnt"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [host]}]}},
        });
        s.object(
            "v1",
            "PersistentVolume",
            &format!("{name}-{number}"),
            json!({"spec": spec, "status": {"phase": "Available"}}),
        )
    };
    let class = json!({"provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
    Scene::new(name, &[8, 8])
        .having(|s| vec![s.object("storage.k8s.io/v1", "StorageClass", name, class)])
        .having(|s| {
            ["5Gi", "9Gi", "5Gi", "1Gi"].iter().enumerate().map(|(number, size)| local(s, number, size)).collect()
        })
        .trying(|s| vec![s.workload(kind, "db", merged(own, &json!({"replicas": 5})), pod)])
}

fn claim_scenes() -> Vec<Scene> {
    let api = "resource.k8s.io/v1";
    let slice = |s: &Scene, node: &str, count: usize| {
        let devices: Vec<_> = (0..count).map(|number| json!({"name": format!("gpu-{number}")})).collect();
        let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
        s.object(
            api,
            "ResourceSlice",
            node,
            json!({"spec": {"driver": "gpu.example", "nodeName": node, "pool": pool, "devices": devices}}),
        )
    };
    let needs = json!({"devices": {"requests": [{"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": 2}}]}});
    let by_template = |claim: Value| {
        let templates = json!([{"metadata": {"name": "data"}, "spec": claim}]);
        (json!({"podManagementPolicy": "Parallel", "serviceName": "db", "volumeClaimTemplates": templates}), json!({}))
    };
    let mut classless = volume_scene("classless", "StatefulSet", by_template);
    classless.cluster.retain(|object| object["kind"] != "StorageClass");
    vec![
        volume_scene("templates", "StatefulSet", by_template),
        classless,
        volume_scene("ephemeral", "Deployment", |claim| {
            (
                json!({}),
                json!({"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}]}),
            )
        }),
        Scene::new("devices", &[8, 8])
            .having(|s| {
                vec![
                    s.object(api, "DeviceClass", "gpu", json!({"spec": {}})),
                    slice(s, "devices-0", 5),
                    slice(s, "devices-1", 3),
                ]
            })
            .trying(|s| {
                let claims = json!({"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "pair"}]});
                vec![
                    s.object(api, "ResourceClaimTemplate", "pair", json!({"spec": {"spec": needs}})),
                    s.deployment("train", 5, claims),
                ]
            }),
    ]
}

fn random_scene(seed: u64) -> Scene {
    let mut dice = fastrand::Rng::with_seed(seed);
    let cpus: Vec<_> = (0..dice.usize(1..6)).map(|_| dice.u32(1..6)).collect();
    let key = if dice.bool() { ZONE } else { HOST };
    let rule = match dice.u8(0..4) {
        0 => json!({}),
        1 => affinity("podAntiAffinity", "web", key),
        _ => spread(key, dice.u32(1..3)),
    };
    let requests = json!({"cpu": format!("{}m", dice.u32(3..20) * 100), "memory": format!("{}Gi", dice.u32(1..7))});
    let pod = merged(container(json!({"resources": {"requests": requests}})), &rule);
    Scene::new(&format!("seed-{seed}"), &cpus).trying(|s| vec![s.deployment("web", dice.u32(1..12), pod)])
}

/// By `namespace/app`: how many pods have a node, and how many have been tried at all.
fn tally(plane: &ControlPlane) -> BTreeMap<String, (u64, u64)> {
    let mut counts = BTreeMap::<_, (u64, u64)>::new();
    for pod in plane.list("v1", "Pod") {
        let (placed, tried) =
            counts.entry(format!("{}/{}", namespace(&pod), text(&pod["metadata"]["labels"]["app"]))).or_default();
        *placed += u64::from(pod["spec"]["nodeName"].is_string());
        *tried += u64::from(scheduled_condition(&pod).is_some());
    }
    counts
}

#[track_caller]
fn reach(plane: &ControlPlane, expected: &BTreeMap<String, (u64, u64)>) {
    let differences = || {
        let real = tally(plane);
        let differing = expected.iter().filter(|(app, counts)| real.get(*app) != Some(counts));
        differing
            .map(|(app, counts)| format!("{app}: {counts:?} expected, {:?} real", real.get(app)))
            .collect::<Vec<_>>()
    };
    poll(PATIENCE, || differences().is_empty().then_some(()));
    assert_eq!(differences(), [""; 0]);
}

#[test]
fn the_scheduler_places_as_many_replicas_as_predicted() {
    let plane = ControlPlane::start();
    let mut scenes: Vec<_> = [admission_scenes(), workload_scenes()].into_iter().flatten().collect();
    let has_devices = plane.serves("resource.k8s.io/v1", "DeviceClass");
    if !has_devices {
        eprintln!("this version of Kubernetes has no resource.k8s.io/v1, so the scene with devices is left out");
    }
    scenes.extend(claim_scenes().into_iter().filter(|scene| has_devices || scene.name != "devices"));
    scenes.extend((0..setting("PODFIT_TEST_WHAT_IF_SCENES", 20)).map(random_scene));
    let mut stage = Stage::new(&plane);
    scenes.iter().flat_map(|scene| &scene.cluster).for_each(|object| drop(stage.add(object)));
    let _scheduler = plane.start_scheduler_with(&json!({"podMaxBackoffSeconds": 1}), None);
    let _controllers = plane.start_controller_manager(&CONTROLLERS);
    reach(&plane, &[("replace/web".into(), (6, 6)), ("new-node/agent".into(), (1, 1))].into());

    let manifests: Vec<_> = scenes.iter().flat_map(|scene| scene.manifests.clone()).collect();
    let file = plane.write_file("manifests.json", &list(&manifests)).display().to_string();
    let count = |item: &Value, field: &str| item["status"]["replicas"][field].as_u64().unwrap();
    let predicted: BTreeMap<_, _> = (plane.explain(PODFIT, &["--what-if", &file]).iter())
        .map(|item| (format!("{}/{}", namespace(item), name(item)), (count(item, "fitting"), count(item, "wanted"))))
        .collect();
    println!("{} workloads, as (fitting, wanted): {predicted:?}", predicted.len());
    for scene in scenes.iter().filter(|scene| !scene.name.starts_with("seed-")) {
        let mut own = predicted.iter().filter(|(app, _)| app.starts_with(&format!("{}/", scene.name)));
        assert!(own.any(|(_, (fitting, wanted))| (1..*wanted).contains(fitting)), "{} tests no limit", scene.name);
    }

    // A real node has its DaemonSet pods before it is ready for others.
    let (nodes, others): (Vec<_>, Vec<_>) = manifests.into_iter().partition(|object| object["kind"] == "Node");
    stage.add_all(&nodes);
    reach(&plane, &[("new-node/agent".into(), (2, 2))].into());
    let apply = |objects: &[Value]| {
        plane.kubectl(&["apply", "-f", &plane.write_file("workloads.json", &list(objects)).to_string_lossy()]);
    };
    // The scheduler of 1.34.3 can give one device to two pods that arrive together (kubernetes/kubernetes#136269).
    if let Some(&(fitting, wanted)) = predicted.get("devices/train") {
        let scene: Vec<_> = others.iter().filter(|object| namespace(object) == "devices").collect();
        for replicas in 1..=wanted {
            apply(&[scene[0].clone(), merged(scene[1].clone(), &json!({"spec": {"replicas": replicas}}))]);
            reach(&plane, &[("devices/train".into(), (replicas.min(fitting), replicas))].into());
        }
    }
    apply(&others);
    reach(&plane, &predicted);
    thread::sleep(LAST_CHANCE);
    reach(&plane, &predicted);
    // The control plane goes as a whole, which is faster than object by object.
    std::mem::forget(stage);
}
