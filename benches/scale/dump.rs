//! What `podfit explain -f` needs for a dump of the whole cluster.

use std::fs;
use std::path::Path;
use std::time::Instant;

use crate::cluster::Cluster;
use crate::pending::{self, Kind};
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

pub fn explain(report: &mut Report, cluster: &Cluster, binary: &Path) {
    progress("dumping the cluster");
    pending::create(cluster, &Kind::Constrained.pod(0));
    let path = cluster.folder.join("dump.json");
    let mut file = fs::File::create(&path).expect("the cluster's folder is writable");
    let bytes: u64 = COLLECTIONS.iter().map(|collection| cluster.api.download(collection, &mut file)).sum();
    pending::clear(cluster);

    let started = Instant::now();
    let process = cluster.spawn(binary, "nobody", &["explain", "-f", &path.to_string_lossy()]);
    let (peak, output) = process.peak_mib_and_output();
    let seconds = started.elapsed().as_secs_f64();
    fs::remove_file(path).expect("our own file");
    assert!(output.contains("NodesFull"), "{output}");
    let size = bytes as f64 / f64::from(1 << 20);
    let figure = format!("{seconds:.1} s, {peak:.1} MiB");
    report.check(
        &format!("`explain -f` on a dump of {size:.0} MiB"),
        &figure,
        "less memory than the file",
        peak < size,
    );
}
