//! Many short lists in one array, as in a compressed sparse row matrix.

use std::ops::Index;

use crate::class_models::{out_of_memory, zeros};
use crate::error::Result;

#[derive(Clone)]
pub struct Lists<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts `pairs` of a list's number and an item into `count` lists, keeping their order.
    pub fn group(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Result<Self> {
        let mut starts: Vec<usize> = zeros(count + 2)?;
        pairs.clone().for_each(|(list, _)| starts[list + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = zeros(starts[count + 1])?;
        pairs.for_each(|(list, item)| {
            items[starts[list + 1]] = item;
            starts[list + 1] += 1;
        });
        starts.pop();
        Ok(Self { starts, items })
    }

    pub fn push(&mut self, list: &[T]) -> Result<()> {
        self.items.try_reserve(list.len()).map_err(out_of_memory)?;
        self.items.extend_from_slice(list);
        self.starts.push(self.items.len());
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The items of all lists.
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> + Clone {
        self.starts.windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    #[inline(always)]
    fn index(&self, list: usize) -> &[T] {
        &self.items[self.starts[list]..self.starts[list + 1]]
    }
}
