//! How much of a device's capacities one request takes.

use crate::{
    k8s::{Device, DeviceAsk, DeviceCapacity, Quantity, ResourceList, ValidRange},
    scheduler::Obstacle,
};

/// An amount of every capacity, or none of a device that is not shared: there a request is only a minimum size.
pub fn share_of(device: &Device, ask: &DeviceAsk) -> Result<ResourceList, Obstacle> {
    let mut share = ResourceList::new();
    for (name, asked) in ask.capacity.iter().flat_map(|capacity| capacity.requests.iter()) {
        let capacity = device.capacity.get(name);
        let never = || Obstacle::NeverEnough { name: name.clone(), asked: *asked, most: capacity.map(largest_request) };
        share.insert(name.clone(), capacity.and_then(|capacity| granted(capacity, *asked)).ok_or_else(never)?);
    }
    if !device.allow_multiple_allocations {
        return Ok(ResourceList::new());
    }
    for (name, capacity) in device.capacity.iter() {
        let default = capacity.request_policy.as_ref().and_then(|policy| policy.default);
        share.try_insert(name.clone(), default.unwrap_or(capacity.value));
    }
    Ok(share)
}

/// The request as the policy rounds it up, if the device could ever give that.
fn granted(capacity: &DeviceCapacity, asked: Quantity) -> Option<Quantity> {
    let amount = match capacity.request_policy.as_deref().map(|policy| (&policy.valid_range, &policy.valid_values)) {
        Some((Some(range), _)) => {
            Some(rounded_up(range, asked)).filter(|amount| range.max.is_none_or(|max| *amount <= max))?
        }
        Some((None, values)) if !values.is_empty() => values.iter().copied().filter(|each| *each >= asked).min()?,
        _ => asked,
    };
    (amount <= capacity.value).then_some(amount)
}

/// Steps are in whole units, unless the range itself has fractions.
fn rounded_up(range: &ValidRange, asked: Quantity) -> Quantity {
    let Some(step) = range.step.filter(|step| *step > Quantity::default() && asked > range.min) else {
        return asked.max(range.min);
    };
    let is_whole = [range.min, step].iter().chain(&range.max).all(|each| each.is_whole());
    let count = if is_whole { Quantity::units } else { Quantity::millis };
    let (beyond, step) = (count(asked.minus(range.min)).unsigned_abs(), count(step).unsigned_abs());
    let rounded = i64::try_from(beyond.div_ceil(step).saturating_mul(step)).unwrap_or(i64::MAX);
    range.min.plus(if is_whole { Quantity::from_units(rounded) } else { Quantity::from_millis(rounded) })
}

fn largest_request(capacity: &DeviceCapacity) -> Quantity {
    let policy = capacity.request_policy.as_deref();
    let by_policy = policy.and_then(|policy| match &policy.valid_range {
        Some(range) => range.max,
        None => policy.valid_values.iter().copied().max(),
    });
    by_policy.map_or(capacity.value, |most| most.min(capacity.value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_is_rounded_up_by_the_policy_or_refused() {
        let range = json!({"validRange": {"min": "2Gi", "step": "4Gi", "max": "10Gi"}});
        for (policy, asked, amount) in [
            (json!({}), "3Gi", Some("3Gi")),
            (json!({}), "17Gi", None),
            (json!({"validValues": ["2Gi", "8Gi"]}), "3Gi", Some("8Gi")),
            (json!({"validValues": ["2Gi", "8Gi"]}), "9Gi", None),
            (range.clone(), "1", Some("2Gi")),
            (range.clone(), "6Gi", Some("6Gi")),
            (range.clone(), "7Gi", Some("10Gi")),
            (range, "11Gi", None),
            (json!({"validRange": {"min": "1", "step": "1"}}), "1500m", Some("2")),
            (json!({"validRange": {"min": "100m", "step": "250m"}}), "400m", Some("600m")),
        ] {
            let capacity = serde_json::from_value(json!({"value": "16Gi", "requestPolicy": policy})).unwrap();
            let expected = amount.map(|amount| amount.parse().unwrap());
            assert_eq!(granted(&capacity, asked.parse().unwrap()), expected, "{asked} under {policy}");
        }
    }
}
