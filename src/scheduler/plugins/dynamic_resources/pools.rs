//! Whether a pool's slices make a whole, and what its allocated devices leave of its counters.

use std::collections::BTreeMap;

use itertools::Itertools;
use smol_str::format_smolstr;

use crate::{
    k8s::{CounterConsumption, Device, Quantity, ResourceSliceSpec, Str},
    scheduler::{Obstacle, PoolFault},
};

pub type Slices<'s, 'a> = &'s [&'a ResourceSliceSpec];

#[derive(Default)]
pub struct Counters<'a> {
    /// By counter set and counter.
    left: BTreeMap<(&'a str, &'a str), Quantity>,
    /// By counter set: the compatibility groups that all its devices in use have.
    groups: BTreeMap<&'a str, Vec<&'a str>>,
    /// One counter below zero closes the whole pool to devices that consume any.
    overdrawn: Option<(&'a str, &'a str)>,
}

fn devices<'a>(slices: Slices<'_, 'a>) -> impl Iterator<Item = &'a Device> {
    slices.iter().flat_map(|slice| &slice.devices)
}

pub fn device_twice(slices: Slices<'_, '_>) -> Option<PoolFault> {
    devices(slices).map(|device| &device.name).duplicates().next().cloned().map(PoolFault::DeviceTwice)
}

pub fn incomplete(slices: Slices<'_, '_>) -> Option<PoolFault> {
    let announced = slices.first()?.pool.resource_slice_count;
    (slices.len() != announced).then_some(PoolFault::Incomplete { slices: slices.len(), announced })
}

/// Devices that name no group go together, and with no others.
fn groups_of(consumption: &CounterConsumption) -> impl Iterator<Item = &str> {
    let named = &consumption.compatibility_groups;
    named.iter().map(Str::as_str).chain(named.is_empty().then_some(""))
}

impl<'a> Counters<'a> {
    pub fn of(slices: Slices<'_, 'a>, is_allocated: impl Fn(&Device) -> bool) -> Result<Self, PoolFault> {
        let sets = || slices.iter().flat_map(|slice| &slice.shared_counters);
        if let Some(twice) = sets().map(|set| &set.name).duplicates().next() {
            return Err(PoolFault::CounterSetTwice(twice.clone()));
        }
        let mut counters = Self::default();
        for set in sets() {
            counters
                .left
                .extend(set.counters.iter().map(|(name, each)| ((set.name.as_str(), name.as_str()), each.value)));
        }
        for device in devices(slices) {
            for consumption in &device.consumes_counters {
                let unknown = |name| PoolFault::UnknownCounter { device: device.name.clone(), name };
                counters.charge(consumption, is_allocated(device)).map_err(unknown)?;
            }
        }
        counters.overdrawn = counters.left.iter().find(|(_, left)| **left < Quantity::default()).map(|(key, _)| *key);
        Ok(counters)
    }

    /// Fails with the name of a counter that the pool lacks, even for a device that is not allocated.
    fn charge(&mut self, consumption: &'a CounterConsumption, is_allocated: bool) -> Result<(), Str> {
        let set = consumption.counter_set.as_str();
        for (name, amount) in consumption.counters.iter() {
            let left = self.left.get_mut(&(set, name.as_str())).ok_or_else(|| format_smolstr!("{set}/{name}"))?;
            *left = if is_allocated { left.minus(amount.value) } else { *left };
        }
        if is_allocated {
            let common = self.groups.entry(set).or_insert_with(|| groups_of(consumption).collect());
            common.retain(|group| groups_of(consumption).contains(group));
        }
        Ok(())
    }

    /// What keeps the device from being charged, after `others` of the same pool.
    pub fn obstacle(&self, device: &'a Device, others: impl Iterator<Item = &'a Device> + Clone) -> Option<Obstacle> {
        let short = |(set, counter): (&str, &str), needed, left| Obstacle::Counter {
            set: set.into(),
            counter: counter.into(),
            needed,
            left,
        };
        for own in &device.consumes_counters {
            let set = own.counter_set.as_str();
            let peers =
                others.clone().flat_map(|other| &other.consumes_counters).filter(|each| each.counter_set == set);
            for (name, needed) in own.counters.iter() {
                let charges = peers.clone().filter_map(|peer| peer.counters.get(name));
                let left =
                    charges.fold(*self.left.get(&(set, name.as_str()))?, |left, charge| left.minus(charge.value));
                if needed.value > left {
                    return Some(short((set, name), needed.value, left));
                }
            }
            let is_common = |group: &str| {
                self.groups.get(set).is_none_or(|common| common.contains(&group))
                    && peers.clone().all(|peer| groups_of(peer).contains(&group))
            };
            if !groups_of(own).any(is_common) {
                return Some(Obstacle::Incompatible { set: set.into() });
            }
        }
        let overdrawn = self.overdrawn.filter(|_| !device.consumes_counters.is_empty())?;
        Some(short(overdrawn, Quantity::default(), *self.left.get(&overdrawn)?))
    }
}
