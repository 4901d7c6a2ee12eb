//! A verified plan holds in whatever order pods come and nodes join, by a model that shares no code with podfit.

use testbed::setting;

use crate::{packing::is_scheduled_in_any_order, scene::Scene};

#[test]
fn no_verified_plan_leaves_a_pod_in_a_random_order() {
    let leaves_a_pod = |seed: &u64| {
        let scene = Scene::draw(*seed);
        !is_scheduled_in_any_order(&scene.pods, &scene.nodes(&scene.planned()))
    };
    let seeds = 0..setting("PODFIT_TEST_ORDERS", 30);
    assert_eq!(Vec::from_iter(seeds.filter(leaves_a_pod)), [0_u64; 0]);
}
