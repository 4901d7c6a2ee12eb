//! A list whose clones share its items, in chunks that a change copies.
//!
//! Unlike in a tree of pointers, the items lie side by side. An analysis passes over all nodes several times, mostly
//! with cold caches, and that decides its speed.

use std::{ops::Index, sync::Arc};

const CHUNK: usize = 32;

#[derive(Clone, Debug)]
pub struct Chunks<T> {
    /// All but the last are full.
    chunks: Arc<Vec<Arc<Vec<T>>>>,
    len: usize,
}

impl<T> Default for Chunks<T> {
    fn default() -> Self {
        Self { chunks: Arc::default(), len: 0 }
    }
}

impl<T> Index<usize> for Chunks<T> {
    type Output = T;

    fn index(&self, position: usize) -> &T {
        &self.chunks[position / CHUNK][position % CHUNK]
    }
}

impl<T: Clone> Chunks<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, position: usize) -> Option<&T> {
        self.chunks.get(position / CHUNK)?.get(position % CHUNK)
    }

    pub fn get_mut(&mut self, position: usize) -> Option<&mut T> {
        Arc::make_mut(Arc::make_mut(&mut self.chunks).get_mut(position / CHUNK)?).get_mut(position % CHUNK)
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.chunks.iter().flat_map(|chunk| chunk.iter())
    }

    /// As for a slice: the number of leading items for which `is_before` holds.
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let whole = self.chunks.partition_point(|chunk| chunk.last().is_some_and(&is_before));
        self.chunks.get(whole).map_or(self.len, |chunk| whole * CHUNK + chunk.partition_point(is_before))
    }

    pub fn push(&mut self, item: T) {
        let chunks = Arc::make_mut(&mut self.chunks);
        match chunks.last_mut().filter(|last| last.len() < CHUNK) {
            Some(last) => Arc::make_mut(last).push(item),
            None => chunks.push(Arc::new(vec![item])),
        }
        self.len += 1;
    }

    /// Takes the items from this position on.
    pub fn split_off(&mut self, position: usize) -> Vec<T> {
        let chunks = Arc::make_mut(&mut self.chunks);
        let mut tail =
            chunks.split_off((position / CHUNK).min(chunks.len())).into_iter().flat_map(Arc::unwrap_or_clone);
        self.len = self.len.min(position / CHUNK * CHUNK);
        tail.by_ref().take(position % CHUNK).for_each(|item| self.push(item));
        tail.collect()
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
        fn it_acts_as_a_vector_and_leaves_its_clones_alone(len in 0..4 * CHUNK, position in 0..5 * CHUNK) {
            let (mut chunks, plain) = (Chunks::default(), Vec::from_iter(0..len));
            plain.iter().for_each(|item| chunks.push(*item));
            let (clone, (head, tail)) = (chunks.clone(), plain.split_at(position.min(len)));
            prop_assert_eq!(chunks.get(position), plain.get(position));
            prop_assert_eq!(chunks.partition_point(|item| *item < position), head.len());
            prop_assert_eq!(chunks.split_off(position), tail);
            prop_assert_eq!(chunks.len(), head.len());
            prop_assert!(chunks.iter().eq(head));
            chunks.get_mut(0).into_iter().for_each(|first| *first = 7);
            prop_assert!(clone.iter().eq(&plain));
        }
    }
}
