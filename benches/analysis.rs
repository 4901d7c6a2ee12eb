//! The analysis alone, with no server: every filter on every node, the remedies and the wording, for one pod.

#[path = "fleet/dump.rs"]
mod dump;
mod fleet;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use dump::Dump;
use fleet::Kind;

fn analysis(criterion: &mut Criterion) {
    for nodes in [500, 5000] {
        let fleet = Dump::of(&fleet::Fleet::new(nodes));
        for kind in Kind::ALL {
            let mut dump = fleet.clone();
            dump.store(kind.pod(0));
            let snapshot = dump.read();
            // A fast answer counts only if it is the right one.
            assert!(snapshot.diagnose().contains(r#""cause": "NodesFull""#));
            let id = BenchmarkId::new(kind.description(), nodes);
            criterion.bench_with_input(id, &snapshot, |bencher, snapshot| bencher.iter(|| snapshot.diagnose()));
        }
    }
}

criterion_group!(benches, analysis);
criterion_main!(benches);
