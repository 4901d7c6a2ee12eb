//! A set of nodes that is gone through in a circle, as the scheduler goes on from where its last search ended.

/// Thousands of classes of pod may each hold one, so it takes a byte for a node, and nothing while it is empty.
#[derive(Clone, Default)]
pub struct NodeRing {
    /// By position.
    is_member: Vec<bool>,
    len: usize,
    next: usize,
}

impl NodeRing {
    pub fn of_all(nodes: usize, first: usize) -> Self {
        Self { is_member: vec![true; nodes], len: nodes, next: first }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The position of the node whose turn it is.
    pub fn current(&mut self) -> Option<usize> {
        let (before, after) = self.is_member.split_at_checked(self.next)?;
        let first_in = |part: &[bool]| part.iter().position(|is_member| *is_member);
        self.next = first_in(after).map(|offset| self.next + offset).or_else(|| first_in(before))?;
        Some(self.next)
    }

    pub fn advance(&mut self) {
        self.next = self.current().map_or(0, |position| position + 1);
    }

    pub fn remove_current(&mut self) {
        let Some(position) = self.current() else { return };
        self.is_member[position] = false;
        self.len -= 1;
        if self.len == 0 {
            *self = Self::default();
        }
    }

    pub fn insert(&mut self, position: usize) {
        if self.is_member.len() <= position {
            self.is_member.resize(position + 1, false);
        }
        if !self.is_member[position] {
            self.is_member[position] = true;
            self.len += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_set, prelude::*};

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_round_gives_the_members_that_are_left(members in btree_set(0..40usize, 0..40)) {
            let mut ring = NodeRing::default();
            members.iter().for_each(|position| ring.insert(*position));
            for position in &members {
                prop_assert_eq!(ring.current(), Some(*position));
                if position % 3 == 0 { ring.remove_current() } else { ring.advance() }
            }
            for position in members.iter().filter(|position| *position % 3 != 0) {
                prop_assert_eq!(ring.current(), Some(*position));
                ring.remove_current();
            }
            prop_assert_eq!((ring.len(), ring.current()), (0, None));
        }
    }
}
