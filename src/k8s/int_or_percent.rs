//! A number of pods, given outright or as a share of the replicas.

use serde::{Deserialize, Serialize};

use super::Str;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a count, or a percentage such as 25%")]
pub enum IntOrPercent {
    Int(u32),
    Percent(Str),
}

impl IntOrPercent {
    pub fn rounded_down(&self, total: usize) -> usize {
        self.hundredths(total) / 100
    }

    pub fn rounded_up(&self, total: usize) -> usize {
        self.hundredths(total).div_ceil(100)
    }

    /// Text that is no percentage counts as none. The API server does not store it.
    fn hundredths(&self, total: usize) -> usize {
        match self {
            Self::Int(count) => (*count as usize).saturating_mul(100),
            Self::Percent(text) => {
                total.saturating_mul(text.strip_suffix('%').and_then(|share| share.parse().ok()).unwrap_or(0))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_share_lies_between_its_two_roundings(percent in 0..=100_usize, total in 0..200_000_usize) {
            let share = IntOrPercent::Percent(format!("{percent}%").into());
            let (down, up) = (share.rounded_down(total), share.rounded_up(total));
            prop_assert!(down * 100 <= percent * total && percent * total <= up * 100);
            prop_assert_eq!(up - down, usize::from(percent * total % 100 != 0));
        }
    }
}
