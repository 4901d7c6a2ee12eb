//! The CPU time and memory of each command on the dump of a large cluster, and of one a tenth the size. A fast answer
//! counts only if it is a whole one, so each is checked.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use testbed::objects::{self, items, merged};

use crate::{
    dump::Dump,
    fleet::{self, Fleet, PENDING_NAMESPACE},
    process::{Finished, Process},
};

const ONE_ZONE: &str = "topology.kubernetes.io/zone=zone-1";
/// Kinds that the fleet has none of. Their empty lists tell podfit that they were read.
const ABSENT: [(&str, &str); 5] = [
    ("policy/v1", "PodDisruptionBudget"),
    ("v1", "LimitRange"),
    ("v1", "ResourceQuota"),
    ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"),
];

pub struct Bench<'a> {
    pub binary: &'a Path,
    pub folder: &'a Path,
}

impl Bench<'_> {
    pub fn measure(&self, nodes: usize) {
        self.forecasts(nodes / 10);
        self.forecasts(nodes);
        for workloads in [nodes / 50, nodes / 5] {
            self.unlike_workloads(nodes / 5, workloads);
        }
        self.many_replicas(nodes);
        for namespaces in [50, 1] {
            self.loss_in_namespaces(nodes / 8, namespaces);
        }
    }

    fn forecasts(&self, nodes: usize) {
        println!("{nodes} nodes with {} pods", nodes * fleet::PODS_PER_NODE);
        let file = self.save(&format!("fleet-{nodes}"), &Dump::of(&Fleet::new(nodes)));

        let status = self.run(&file, &["status", "--all-namespaces"]);
        assert_eq!(status["items"], json!([]));

        self.lose_a_zone(&file);

        let upgrade = self.run(&file, &["plan", "--upgrade", "all"]);
        assert_eq!(upgrade["verdict"], "Clear", "{}", upgrade["summary"]);

        let audit = self.run(&file, &["audit", "--all-namespaces"]);
        assert_eq!(audit["items"], json!([]));
    }

    fn loss_in_namespaces(&self, nodes: usize, namespaces: usize) {
        println!("{nodes} nodes, with their pods in {namespaces} namespaces");
        let mut fleet = Fleet::new(nodes);
        // The DaemonSets come last, in a namespace of their own. A dump of only one is not taken for a whole cluster.
        fleet.workloads_per_namespace = (fleet.workloads() - 2).div_ceil(namespaces);
        self.lose_a_zone(&self.save(&format!("namespaces-{namespaces}"), &Dump::of(&fleet)));
    }

    /// The disks of that zone go with it, and nothing else is lost for good.
    fn lose_a_zone(&self, file: &Path) {
        let loss = self.run(file, &["plan", "--lose", ONE_ZONE]);
        assert_eq!(loss["verdict"], "Fails");
        for workload in items(&loss["impact"]).iter().filter(|workload| workload["fails"] == true) {
            assert_eq!(workload["workloadRef"]["kind"], "StatefulSet", "{workload}");
        }
    }

    fn unlike_workloads(&self, nodes: usize, workloads: usize) {
        println!("{nodes} nodes, on which {workloads} unlike workloads wait");
        let file = self.save(&format!("unlike-{workloads}"), &with_waiting(nodes, workloads, 1));
        let explained = self.run(&file, &["explain", "--all-namespaces", "--settle=0s"]);
        let diagnoses = items(&explained["items"]);
        assert_eq!(diagnoses.len(), workloads);
        let verified = diagnoses.iter().filter(|diagnosis| diagnosis["status"]["remedies"][0]["verified"] == true);
        let verified = verified.count();
        println!("  the first remedy of {verified} is verified");
        assert!(100 * verified >= 95 * workloads);
    }

    fn many_replicas(&self, nodes: usize) {
        let (workloads, replicas) = (100, nodes / 50);
        println!("{nodes} nodes, on which {workloads} workloads of {replicas} replicas wait");
        let plan = self.run(&self.save("replicas", &with_waiting(nodes, workloads, replicas)), &["plan"]);
        assert_eq!((&plan["verified"], &plan["pods"]["placed"]), (&json!(true), &json!(workloads * replicas)));
    }

    fn save(&self, name: &str, dump: &Dump) -> PathBuf {
        let path = self.folder.join(format!("{name}.json"));
        let mut file = File::create(&path).expect("a writable folder");
        io::copy(&mut dump.bytes(), &mut file).expect("room for the dump");
        for (version, kind) in ABSENT {
            let list = json!({"apiVersion": version, "kind": format!("{kind}List"), "items": []});
            writeln!(file, "{list}").expect("room for the dump");
        }
        path
    }

    /// Prints what the command took, and returns its answer.
    fn run(&self, file: &Path, arguments: &[&str]) -> Value {
        let mut command = Command::new(self.binary);
        command.args(arguments).args(["--output=json", "--filename"]).arg(file);
        let log = file.with_extension(format!("{}.log", arguments.concat().replace('/', "-")));
        let Finished { cpu_seconds, peak_mib, log, .. } = Process::spawn(&mut command, log).finish();
        println!("  {}: {cpu_seconds:.1} s of CPU, {peak_mib:.0} MiB", arguments.join(" "));

        let printed = fs::read_to_string(log).expect("its output");
        assert!(!printed.contains("\nwarning:") && !printed.starts_with("warning:"), "the answer is not whole");
        serde_json::from_str(&printed).expect("an answer in JSON")
    }
}

/// No node has room for a pod that waits. One workload in five keeps its pods apart.
fn with_waiting(nodes: usize, workloads: usize, replicas: usize) -> Dump {
    let refusal =
        json!({"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}});
    let mut dump = Dump::of(&Fleet::new(nodes));
    dump.store(objects::new_namespace(PENDING_NAMESPACE));
    for workload in 0..workloads {
        let app = format!("waiting-{workload}");
        let size = 2000 * workload / workloads;
        let (millicores, mebibytes) =
            if workload.is_multiple_of(2) { (9000 + size, 1024 + size / 2) } else { (1000 + size, 46_000 + size / 2) };
        let mut spec = objects::pod_spec(&format!("{millicores}m"), &format!("{mebibytes}Mi"));
        if workload.is_multiple_of(5) {
            spec["affinity"] = fleet::anti_affinity(&app);
        }
        let replica_set = fleet::deploy(PENDING_NAMESPACE, &app, replicas, &spec, |object| dump.store(object));
        for index in 0..replicas {
            dump.store(merged(fleet::replica(&replica_set, index), &refusal));
        }
    }
    dump
}
