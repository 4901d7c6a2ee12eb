//! What resources cost. The API has no prices, so each counts in about the ratio at which clouds sell it.

use crate::cluster::{CPU, MEMORY, Resource, Resources};

/// In thousandths of a core.
const PRICE_OF_A_GIBIBYTE: i64 = 135;
const PRICE_OF_AN_ACCELERATOR: i64 = 64_000;
const ACCELERATORS: [&str; 7] = ["gpu", "/mig-", "/tpu", "/neuron", "/gaudi", "ascend", "fpga"];

pub fn price_of(resources: &Resources) -> i64 {
    let price = |(resource, amount): (Resource, i64)| match resource.name() {
        CPU => amount,
        MEMORY => (amount >> 20).saturating_mul(PRICE_OF_A_GIBIBYTE) >> 10,
        _ if is_accelerator(&resource) => amount.saturating_mul(PRICE_OF_AN_ACCELERATOR),
        _ => 0,
    };
    resources.iter().map(price).fold(0, i64::saturating_add)
}

pub fn has_accelerators(resources: &Resources) -> bool {
    resources.iter().any(|(resource, _)| is_accelerator(&resource))
}

pub fn is_accelerator(resource: &Resource) -> bool {
    resource.is_special() && ACCELERATORS.iter().any(|part| resource.name().contains(part))
}
