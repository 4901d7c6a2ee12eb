//! Seeded clusters so small that every set of new nodes can be tried.

use itertools::Itertools;
use serde_json::{Value, json};
use testbed::objects::{self, items, merged, text};

use crate::{
    dump::Dump,
    fleet::{self, PENDING_NAMESPACE},
    packing::{Node, Pod, Size},
};

const POOL_LABEL: &str = "cloud.google.com/gke-nodepool";
pub const POOLS: usize = 3;
/// Cores and gibibytes.
const MACHINES: [Size; 8] = [[2, 8], [4, 8], [4, 16], [4, 32], [8, 16], [8, 32], [16, 32], [16, 64]];

/// One full node of each pool, and some Deployments that wait.
pub struct Scene {
    pub pools: Vec<Size>,
    pub pods: Vec<Pod>,
}

impl Scene {
    pub fn draw(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let machines = random.choose_multiple(MACHINES, POOLS);
        let pools = machines.into_iter().map(|[cores, gibibytes]| [cores * 1000, gibibytes * 1024]).collect_vec();
        let mut pods = Vec::new();
        for workload in 0..random.usize(2..=4) {
            let pool = random.usize(..POOLS);
            let requests = pools[pool].map(|allocatable| allocatable * random.i64(10..=70) / 100);
            let pod = Pod {
                workload,
                requests,
                pool: (random.u8(..4) == 0).then_some(pool),
                repels_siblings: random.u8(..5) == 0,
            };
            pods.extend(std::iter::repeat_n(pod, random.usize(1..=3)));
        }
        Self { pools, pods }
    }

    fn dump(&self) -> Dump {
        let mut dump = Dump::default();
        let quantities = |[cpu, memory]: Size| (format!("{cpu}m"), format!("{memory}Mi"));
        for (pool, size) in self.pools.iter().enumerate() {
            let (name, (cpu, memory)) = (pool.to_string(), quantities(*size));
            dump.store(merged(
                objects::node(&name, &cpu, &memory),
                &json!({"metadata": {"labels": {POOL_LABEL: name}}}),
            ));
            dump.store(objects::running_on(&name, objects::pod("other", &format!("filler-{pool}"), &cpu, &memory)));
        }
        for replicas in self.pods.chunk_by(|a, b| a.workload == b.workload) {
            let (pod, app) = (replicas[0], format!("app-{}", replicas[0].workload));
            let (cpu, memory) = quantities(pod.requests);
            let mut spec = objects::pod_spec(&cpu, &memory);
            if let Some(pool) = pod.pool {
                spec["nodeSelector"] = json!({POOL_LABEL: pool.to_string()});
            }
            if pod.repels_siblings {
                spec["affinity"] = fleet::anti_affinity(&app);
            }
            let replica_set =
                fleet::deploy(PENDING_NAMESPACE, &app, replicas.len(), &spec, |object| dump.store(object));
            for index in 0..replicas.len() {
                dump.store(fleet::replica(&replica_set, index));
            }
        }
        dump
    }

    /// How many nodes of each pool podfit would add.
    pub fn planned(&self) -> Vec<usize> {
        let plan: Value = serde_json::from_str(&self.dump().read().plan()).expect("JSON");
        assert_eq!(plan["verified"], true, "{plan:#}");
        let mut counts = vec![0; POOLS];
        for step in items(&plan["actions"]).iter().flat_map(|action| items(&action["steps"])) {
            assert!(step["op"] == "CloneNode" && step["allocatable"].is_null(), "{plan:#}");
            let pool: usize = text(&step["target"]["name"]).parse().expect("a node is named after its pool");
            counts[pool] += step["count"].as_u64().unwrap_or(1) as usize;
        }
        counts
    }

    pub fn nodes(&self, counts: &[usize]) -> Vec<Node> {
        let of_pool = |(pool, count): (usize, &usize)| std::iter::repeat_n(Node::empty(pool, self.pools[pool]), *count);
        counts.iter().enumerate().flat_map(of_pool).collect()
    }
}
