//! A limit on work. It counts steps and not time, so that one snapshot always gives the same answer.

use std::cell::Cell;

/// A step is about the work of checking one node for an ordinary pod.
#[derive(Debug)]
pub struct Steps {
    left: Cell<usize>,
}

impl Steps {
    pub fn new(limit: usize) -> Self {
        Self { left: Cell::new(limit) }
    }

    /// Returns whether any are left.
    pub fn spend(&self, steps: usize) -> bool {
        self.left.set(self.left.get().saturating_sub(steps));
        !self.are_spent()
    }

    pub fn left(&self) -> usize {
        self.left.get()
    }

    pub fn are_spent(&self) -> bool {
        self.left() == 0
    }
}
