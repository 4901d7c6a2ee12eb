//! A cluster as a file in memory, for the benchmarks that need no server.

use std::io::Read;

use podfit::Snapshot;
use serde_json::{Value, json};
use testbed::objects::merged;

use crate::fleet::{self, Fleet};

/// The items of a JSON list, each after a comma.
#[derive(Clone, Default)]
pub struct Dump(Vec<u8>);

impl Dump {
    pub fn of(fleet: &Fleet) -> Self {
        let mut dump = Self::default();
        for object in (0..fleet.nodes).map(fleet::node).chain(fleet.namespaces()) {
            dump.store(object);
        }
        for workload in 0..fleet.workloads() {
            for pod in fleet.pods(workload, |object| dump.store(object)) {
                dump.store(pod);
            }
        }
        dump
    }

    pub fn store(&mut self, object: Value) -> Value {
        let stored = merged(object, &json!({"metadata": {"uid": self.0.len().to_string()}}));
        self.0.push(b',');
        serde_json::to_writer(&mut self.0, &stored).expect("writing to memory");
        stored
    }

    pub fn read(&self) -> Snapshot {
        Snapshot::read(self.bytes()).expect("a readable dump")
    }

    pub fn bytes(&self) -> impl Read + Send {
        b"[".chain(&self.0[1..]).chain(b"]".as_slice())
    }
}
