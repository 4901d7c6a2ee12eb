//! A plan's price beside the optimum, on clusters so small that every set of new nodes can be tried.

use itertools::Itertools;
use serde_json::{Value, json};
use testbed::objects::{self, items, merged, text};

use crate::{
    dump::Dump,
    fleet::{self, PENDING_NAMESPACE},
    packing::{Node, Pod, Size, can_be_packed, is_scheduled_in_any_order},
};

const POOL_LABEL: &str = "cloud.google.com/gke-nodepool";
const POOLS: usize = 3;
/// Cores and gibibytes.
const MACHINES: [Size; 8] = [[2, 8], [4, 8], [4, 16], [4, 32], [8, 16], [8, 32], [16, 32], [16, 64]];

/// One full node of each pool, and some Deployments that wait.
struct Scene {
    pools: Vec<Size>,
    pods: Vec<Pod>,
}

impl Scene {
    fn draw(seed: u64) -> Self {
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
    fn planned(&self) -> Vec<usize> {
        let plan: Value = serde_json::from_str(&self.dump().read().plan(&[]).expect("a plan")).expect("JSON");
        assert_eq!(plan["verified"], true, "{plan:#}");
        let mut counts = vec![0; POOLS];
        for step in items(&plan["actions"]).iter().flat_map(|action| items(&action["steps"])) {
            assert!(step["op"] == "CloneNode" && step["allocatable"].is_null(), "{plan:#}");
            let pool: usize = text(&step["target"]["name"]).parse().expect("a node is named after its pool");
            counts[pool] += step["count"].as_u64().unwrap_or(1) as usize;
        }
        counts
    }

    fn nodes(&self, counts: &[usize]) -> Vec<Node> {
        let of_pool = |(pool, count): (usize, &usize)| std::iter::repeat_n(Node::empty(pool, self.pools[pool]), *count);
        counts.iter().enumerate().flat_map(of_pool).collect()
    }

    /// By the prices in docs/plans.md.
    fn price(&self, counts: &[usize]) -> i64 {
        self.pools.iter().zip(counts).map(|([cpu, memory], count)| (cpu + memory / 1024 * 135) * *count as i64).sum()
    }

    fn least_price(&self, suffices: impl Fn(&mut [Node]) -> bool) -> i64 {
        let all = (0..POOLS).map(|_| 0..=self.pods.len()).multi_cartesian_product();
        let cheapest = all.sorted_by_key(|counts| self.price(counts)).find(|counts| suffices(&mut self.nodes(counts)));
        self.price(&cheapest.expect("a node of each pool for each pod is enough"))
    }
}

pub fn measure(seeds: u64) {
    let (mut to_safe, mut to_perfect, mut order_dependent) = (Vec::new(), Vec::new(), Vec::new());
    for seed in 0..seeds {
        let scene = Scene::draw(seed);
        let planned = scene.planned();
        assert!(can_be_packed(&scene.pods, &mut scene.nodes(&planned)), "seed {seed}: the plan is invalid");
        order_dependent.extend((!is_scheduled_in_any_order(&scene.pods, &scene.nodes(&planned))).then_some(seed));
        let ratio = |least| scene.price(&planned) as f64 / least as f64;
        to_safe.push(ratio(scene.least_price(|nodes| is_scheduled_in_any_order(&scene.pods, nodes))));
        to_perfect.push(ratio(scene.least_price(|nodes| can_be_packed(&scene.pods, nodes))));
    }
    println!("{seeds} small clusters, with no invalid plan");
    for (optimum, ratios) in [("that suffice in any order", to_safe), ("if packed perfectly", to_perfect)] {
        let (mean, worst) = (ratios.iter().sum::<f64>() / seeds as f64, ratios.iter().copied().fold(0.0, f64::max));
        println!("  price against the cheapest nodes {optimum}: mean {mean:.3}, worst {worst:.2}");
    }
    println!("  plans that leave a pod in at least one random order: {}", order_dependent.len());
}
