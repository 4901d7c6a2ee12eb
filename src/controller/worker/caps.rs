//! Shares `--max-diagnoses` among workloads. At the cap, a diagnosis that only repeats a sibling's makes way for another
//! workload's first of a cause.

#[derive(Default)]
pub struct Caps {
    /// The pods that have a diagnosis, or are about to.
    pub held: usize,
    /// The first diagnoses that found no room.
    pub unmet: usize,
    /// Some workload has had less than it wanted since the last sweep for that.
    is_tight: bool,
    shared_at: (usize, usize),
}

/// What one workload wants, within `--max-per-workload`, and what it has.
pub struct Demand {
    pub firsts: usize,
    pub all: usize,
    pub held: usize,
    pub unmet: usize,
}

impl Caps {
    /// Returns how many diagnoses the workload gets.
    pub fn allot(&mut self, cap: usize, demand: &Demand) -> usize {
        let (held_by_others, unmet_of_others) = (self.held - demand.held, self.unmet - demand.unmet);
        let free = cap.saturating_sub(held_by_others);
        let free_for_repeats = free.saturating_sub(unmet_of_others);
        let allowed = demand.firsts.min(free).max(demand.all.min(free_for_repeats));
        self.held = held_by_others + allowed;
        self.unmet = unmet_of_others + demand.firsts.saturating_sub(allowed);
        self.is_tight |= allowed < demand.all;
        allowed
    }

    /// Near the cap, one workload's gain or loss changes what the others may have.
    pub fn take_need_to_share(&mut self) -> bool {
        let has_changed = self.shared_at != (self.held, self.unmet);
        self.shared_at = (self.held, self.unmet);
        has_changed && std::mem::take(&mut self.is_tight)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn sharing_comes_to_rest_with_firsts_before_repeats(cap in 0..30_usize, wants in vec((1..4_usize, 0..6_usize, 0..9_usize), 1..8)) {
            let demand = |&(firsts, repeats, held): &(usize, usize, usize)| Demand { firsts, all: firsts + repeats, held, unmet: 0 };
            let mut demands: Vec<_> = wants.iter().map(demand).collect();
            let mut caps = Caps { held: demands.iter().map(|demand| demand.held).sum(), ..Caps::default() };
            let has_rested = (0..20).any(|_| {
                let mut is_asked_again = false;
                for demand in &mut demands {
                    demand.held = caps.allot(cap, demand);
                    demand.unmet = demand.firsts.saturating_sub(demand.held);
                    is_asked_again |= caps.take_need_to_share();
                }
                !is_asked_again
            });
            let sum = |part: fn(&Demand) -> usize| demands.iter().map(part).sum::<usize>();
            prop_assert!(has_rested);
            prop_assert_eq!(sum(|demand| demand.held), cap.min(sum(|demand| demand.all)));
            prop_assert_eq!(sum(|demand| demand.unmet), sum(|demand| demand.firsts).saturating_sub(cap));
        }
    }
}
