//! A plan's price beside the optimum.

use itertools::Itertools;

use crate::{
    packing::{Node, can_be_packed, is_scheduled_in_any_order},
    scene::{POOLS, Scene},
};

pub fn measure(seeds: u64) {
    let (mut to_safe, mut to_perfect) = (Vec::new(), Vec::new());
    for seed in 0..seeds {
        let scene = Scene::draw(seed);
        let planned = scene.planned();
        assert!(is_scheduled_in_any_order(&scene.pods, &scene.nodes(&planned)), "seed {seed}: the plan leaves a pod");
        let ratio = |least| scene.price(&planned) as f64 / least as f64;
        to_safe.push(ratio(scene.least_price(|nodes| is_scheduled_in_any_order(&scene.pods, nodes))));
        to_perfect.push(ratio(scene.least_price(|nodes| can_be_packed(&scene.pods, nodes))));
    }
    println!("{seeds} small clusters, with no plan that leaves a pod in any order tried");
    for (optimum, ratios) in [("that suffice in those orders", to_safe), ("if packed perfectly", to_perfect)] {
        let (mean, worst) = (ratios.iter().sum::<f64>() / seeds as f64, ratios.iter().copied().fold(0.0, f64::max));
        println!("  price against the cheapest nodes {optimum}: mean {mean:.3}, worst {worst:.2}");
    }
}

impl Scene {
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
