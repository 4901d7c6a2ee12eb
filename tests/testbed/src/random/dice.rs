//! Seeded draws, through a shared reference so that they can nest inside `json!`.

use std::cell::RefCell;
use std::ops::RangeInclusive;

pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(RefCell::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn within(&self, range: RangeInclusive<usize>) -> usize {
        self.0.borrow_mut().usize(range)
    }

    pub fn chance(&self, percent: usize) -> bool {
        self.within(0..=99) < percent
    }

    pub fn maybe<T>(&self, percent: usize, draw: impl FnOnce() -> T) -> Option<T> {
        self.chance(percent).then(draw)
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.within(0..=choices.len() - 1)].clone()
    }

    pub fn maybe_pick<T: Clone>(&self, percent: usize, choices: &[T]) -> Option<T> {
        (!choices.is_empty() && self.chance(percent)).then(|| self.pick(choices))
    }

    /// One to `most` different choices.
    pub fn few_of<T: Clone>(&self, most: usize, choices: &[T]) -> Vec<T> {
        let mut chosen = choices.to_vec();
        self.0.borrow_mut().shuffle(&mut chosen);
        chosen.truncate(self.within(1..=most));
        chosen
    }

    pub fn repeat<T>(&self, times: RangeInclusive<usize>, draw: impl FnMut(usize) -> T) -> Vec<T> {
        (0..self.within(times)).map(draw).collect()
    }
}
