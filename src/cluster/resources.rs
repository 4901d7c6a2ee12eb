//! Resource totals as the scheduler counts them: millicores for CPU, whole units for everything else.

use crate::{
    k8s::Quantity,
    k8s::{Map, ResourceList, Str},
};

pub const CPU: &str = "cpu";
pub const MEMORY: &str = "memory";
pub const STORAGE: &str = "ephemeral-storage";
/// Pod slots. Every pod requests one.
pub const PODS: &str = "pods";
const COMMON: [&str; 4] = [CPU, MEMORY, STORAGE, PODS];

/// A resource's name, resolved once so that the node loop compares no strings for the common ones.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Common(usize),
    Other(Str),
}

impl Resource {
    pub const CPU_AND_MEMORY: [Self; 2] = [Self::Common(0), Self::Common(1)];

    pub fn named(name: &str) -> Self {
        COMMON.iter().position(|common| *common == name).map_or_else(|| Self::Other(name.into()), Self::Common)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Common(index) => COMMON[*index],
            Self::Other(name) => name,
        }
    }

    pub fn is(&self, name: &str) -> bool {
        self.name() == name
    }

    pub fn is_pod_slots(&self) -> bool {
        *self == Self::Common(COMMON.len() - 1)
    }

    pub fn is_bytes(&self) -> bool {
        self.is(MEMORY) || self.is(STORAGE) || self.is_huge_pages()
    }

    pub fn is_huge_pages(&self) -> bool {
        self.name().starts_with("hugepages-")
    }

    /// Extended resources and huge pages: only some nodes have them, and a request must equal its limit.
    pub fn is_special(&self) -> bool {
        matches!(self, Self::Other(_))
    }

    pub fn amount(&self, quantity: Quantity) -> i64 {
        if self.is(CPU) { quantity.millis() } else { quantity.units() }.max(0)
    }

    pub fn amount_in(&self, list: &ResourceList) -> Option<i64> {
        list.get(self.name()).map(|quantity| self.amount(*quantity))
    }

    pub fn quantity(&self, amount: i64) -> Quantity {
        if self.is(CPU) { Quantity::from_millis(amount) } else { Quantity::from_units(amount) }
    }

    /// The scheduler ignores names outside these families.
    fn is_counted(&self) -> bool {
        let name = self.name();
        !self.is_special() || name.contains('/') || self.is_huge_pages() || name.starts_with("attachable-volumes-")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    common: [i64; 4],
    other: Map<i64>,
}

impl Resources {
    pub fn from_list(list: &ResourceList) -> Self {
        let mut resources = Self::default();
        for (name, quantity) in list.iter() {
            let resource = Resource::named(name);
            if resource.is_counted() {
                resources.set(&resource, resource.amount(*quantity));
            }
        }
        resources
    }

    #[inline]
    pub fn get(&self, resource: &Resource) -> i64 {
        match resource {
            Resource::Common(index) => self.common[*index],
            Resource::Other(name) => self.get_other(name),
        }
    }

    /// Its search would keep [`Self::get`] out of the loops over all nodes.
    #[inline(never)]
    fn get_other(&self, name: &Str) -> i64 {
        self.other.get(name).copied().unwrap_or(0)
    }

    pub fn set(&mut self, resource: &Resource, amount: i64) {
        match resource {
            Resource::Common(index) => self.common[*index] = amount,
            Resource::Other(name) => drop(self.other.insert(name.clone(), amount)),
        }
    }

    pub fn add(&mut self, more: &Self) {
        for (total, amount) in self.common.iter_mut().zip(more.common) {
            *total = total.saturating_add(amount.max(0));
        }
        for (name, amount) in more.other.iter().filter(|(_, amount)| **amount > 0) {
            let total = self.other.entry(name.clone()).or_default();
            *total = total.saturating_add(*amount);
        }
    }

    /// Undoes [`Self::add`] for a part of common resources alone. It does nothing, and says so, for any other part or if
    /// a total has saturated.
    pub fn try_subtract(&mut self, part: &Self) -> bool {
        let is_exact = part.other.is_empty() && !self.common.contains(&i64::MAX);
        for (total, amount) in self.common.iter_mut().zip(part.common).filter(|_| is_exact) {
            *total -= amount.max(0);
        }
        is_exact
    }

    /// The amounts above zero.
    pub fn iter(&self) -> impl Iterator<Item = (Resource, i64)> {
        let common = self.common.iter().enumerate().map(|(index, amount)| (Resource::Common(index), *amount));
        let other = self.other.iter().map(|(name, amount)| (Resource::Other(name.clone()), *amount));
        common.chain(other).filter(|(_, amount)| *amount > 0)
    }
}
