//! The analysis alone, with no server: every filter on every node, the remedies and the wording, for one pod.

mod fleet;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use fleet::{Fleet, Kind};
use podfit::Snapshot;
use serde_json::{Value, json};
use testbed::objects::merged;

/// The objects as JSON values one after another.
#[derive(Clone, Default)]
struct Dump(Vec<u8>);

impl Dump {
    fn of_fleet(nodes: usize) -> Self {
        let (mut dump, fleet) = (Self::default(), Fleet::new(nodes));
        for object in (0..nodes).map(fleet::node).chain(fleet.namespaces()) {
            dump.store(object);
        }
        for workload in 0..fleet.workloads() {
            for pod in fleet.pods(workload, |object| dump.store(object)) {
                dump.store(pod);
            }
        }
        dump
    }

    fn store(&mut self, object: Value) -> Value {
        let stored = merged(object, &json!({"metadata": {"uid": self.0.len().to_string()}}));
        serde_json::to_writer(&mut self.0, &stored).expect("writing to memory");
        stored
    }
}

fn analysis(criterion: &mut Criterion) {
    for nodes in [500, 5000] {
        let fleet = Dump::of_fleet(nodes);
        for kind in Kind::ALL {
            let mut dump = fleet.clone();
            dump.store(kind.pod(0));
            let snapshot = Snapshot::read(dump.0.as_slice()).expect("a readable dump");
            // A fast answer counts only if it is the right one.
            assert!(snapshot.diagnose().contains(r#""cause": "NodesFull""#));
            let id = BenchmarkId::new(kind.description(), nodes);
            criterion.bench_with_input(id, &snapshot, |bencher, snapshot| bencher.iter(|| snapshot.diagnose()));
        }
    }
}

criterion_group!(benches, analysis);
criterion_main!(benches);
