//! What the command line needs for the whole cluster, beside programs that only read it.

use std::fs;
use std::path::Path;

use crate::cluster::Cluster;
use crate::pending::{self, Kind};
use crate::process::Finished;
use crate::report::{Report, progress};

const COLLECTIONS: [&str; 8] = [
    "/api/v1/persistentvolumes",
    "/api/v1/persistentvolumeclaims",
    "/apis/apps/v1/statefulsets",
    "/apis/apps/v1/daemonsets",
    "/api/v1/nodes",
    "/api/v1/pods",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/replicasets",
];

pub fn explain_dump(report: &mut Report, cluster: &Cluster, binary: &Path) {
    progress("dumping the cluster");
    pending::create(cluster, &Kind::Constrained.pod(0));
    let path = cluster.folder.join("dump.json");
    let mut file = fs::File::create(&path).expect("the cluster's folder is writable");
    let bytes: u64 = COLLECTIONS.iter().map(|collection| cluster.api.download(collection, &mut file)).sum();
    pending::clear(cluster);

    let name = path.to_string_lossy();
    let explain = answered(cluster.spawn(binary, "nobody", &["explain", "-f", &name]).finish());
    let jq = cluster.spawn("jq".as_ref(), "nobody", &["empty", &name]).finish();
    fs::remove_file(&path).expect("our own file");
    report.compare("`explain -f` on the JSON dump", "s", explain.seconds, "`jq empty`", jq.seconds);
    report.compare("Its memory", "MiB", explain.peak_mib, "the file", bytes as f64 / f64::from(1 << 20));
}

pub fn status(report: &mut Report, cluster: &Cluster, binary: &Path) {
    progress("status and kubectl");
    pending::create(cluster, &Kind::Short.pod(0));
    let status = answered(cluster.spawn(binary, "admin", &["status", "-A", "--settle", "0s"]).finish());
    pending::clear(cluster);
    progress(&format!("status took {:.1} s and {:.0} MiB", status.seconds, status.peak_mib));
    let kubectl = cluster.spawn("kubectl".as_ref(), "admin", &["get", "pods", "-A", "-o", "json"]).finish();
    fs::remove_file(kubectl.log).expect("our own file");
    report.compare("`status -A`", "s", status.seconds, "`kubectl get pods -A -o json`", kubectl.seconds);
}

/// A fast answer counts only if it is the right one.
fn answered(run: Finished) -> Finished {
    let output = fs::read_to_string(&run.log).expect("its output");
    assert!(output.contains("NodesFull"), "{output}");
    run
}
