//! One table of counts for all classes: a string's slot lists the classes that have seen it.
//!
//! The table is far larger than the cache, so its speed is that of memory. Two things follow, which
//! a general hash map does not offer. Strings are looked up in batches whose cache misses overlap.
//! Updates are queued by shard and applied a shard at a time, which also lets threads work without
//! locks. Counts are integers, so neither the order of updates nor the thread count changes them.

use std::hint::black_box;

use super::{Class, out_of_memory, zeros};
use crate::error::{Error, Result};
use crate::threads::Run;

const SHARDS: usize = 256;

/// The most strings that a table may hold: about 5 GB.
const MAX_STRINGS: usize = 100_000_000;

/// Updates queued before they are applied. A longer queue has fewer cache misses, and takes more
/// memory.
const QUEUE: usize = 1 << 21;

/// One class's count of one string.
#[derive(Clone, Copy, Default)]
pub struct ClassCount {
    pub class: Class,
    /// The number of different bytes seen after the string.
    pub followers: u16,
    pub count: u32,
}

/// A string's shard, and a number other than zero that names it.
#[derive(Clone, Copy, Default)]
pub struct Key(pub u8, pub u64);

/// The class that marks a slot whose counts are in `Shard::lists`.
const LISTED: Class = Class::MAX;

/// Most strings belong to one class, whose entry lies in the slot. Otherwise that entry's class is
/// `LISTED`, its `count` says where the list starts, and its `followers` how long the list is.
#[derive(Clone, Copy, Default)]
struct Slot {
    key: u64,
    entry: ClassCount,
}

impl Slot {
    fn list(self) -> Option<std::ops::Range<usize>> {
        let start = self.entry.count as usize;
        (self.entry.class == LISTED).then(|| start..start + usize::from(self.entry.followers))
    }
}

pub struct Shard {
    /// A hash table with linear probing. It is a power of two long, and at most two thirds full.
    slots: Vec<Slot>,
    /// Lists in the order of their classes, each with room up to the next power of two.
    lists: Vec<ClassCount>,
    strings: usize,
}

impl Shard {
    #[inline]
    fn home(&self, key: u64) -> usize {
        let mixed = u128::from(key) * 0x9e37_79b9_7f4a_7c15;
        ((mixed >> 64) as u64 ^ mixed as u64 >> 32) as usize & (self.slots.len() - 1)
    }

    /// The slot that holds `key`, or the empty one where it would go.
    #[inline]
    fn probe(&self, key: u64) -> usize {
        let mut at = self.home(key);
        while self.slots[at].key != key && self.slots[at].key != 0 {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    #[inline]
    fn get(&self, key: u64) -> &[ClassCount] {
        let slot = &self.slots[self.probe(key)];
        match slot.list() {
            Some(list) => &self.lists[list],
            None => &std::slice::from_ref(&slot.entry)[..usize::from(slot.key != 0)],
        }
    }

    /// The entry of `class` for `key`, which starts at zero.
    #[inline]
    pub fn entry(&mut self, key: u64, class: Class) -> Result<&mut ClassCount> {
        if 3 * (self.strings + 1) > 2 * self.slots.len() {
            self.grow()?;
        }
        let at = self.probe(key);
        let unseen = ClassCount { class, ..ClassCount::default() };
        if self.slots[at].key == 0 {
            self.slots[at] = Slot { key, entry: unseen };
            self.strings += 1;
        }
        if self.slots[at].entry.class == class {
            return Ok(&mut self.slots[at].entry);
        }
        let mut list = self.slots[at].list().unwrap_or_default();
        if list.is_empty() {
            self.lists.try_reserve(1).map_err(out_of_memory)?;
            list = self.lists.len()..self.lists.len() + 1;
            self.lists.push(self.slots[at].entry);
        }
        let rank = self.lists[list.clone()].partition_point(|entry| entry.class < class);
        if rank == list.len() || self.lists[list.start + rank].class != class {
            if list.len().is_power_of_two() {
                self.lists.try_reserve(2 * list.len()).map_err(out_of_memory)?;
                if list.end < self.lists.len() {
                    self.lists.extend_from_within(list.clone());
                }
                list = self.lists.len() - list.len()..self.lists.len();
                self.lists.resize(list.end + list.len(), ClassCount::default());
            }
            self.lists.copy_within(list.start + rank..list.end, list.start + rank + 1);
            self.lists[list.start + rank] = unseen;
            let count = u32::try_from(list.start).map_err(out_of_memory)?;
            self.slots[at].entry =
                ClassCount { class: LISTED, followers: list.len() as u16 + 1, count };
        }
        Ok(&mut self.lists[list.start + rank])
    }

    #[cold]
    fn grow(&mut self) -> Result<()> {
        let larger = zeros(2 * self.slots.len())?;
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot.key != 0 {
                let at = self.probe(slot.key);
                self.slots[at] = slot;
            }
        }
        Ok(())
    }

    /// Reads the shard into the cache in order, if that beats a miss for each of `updates`.
    fn warm(&self, updates: usize) {
        let (slots, lists) = (self.slots.iter().step_by(4), self.lists.iter().step_by(8));
        if slots.len() + lists.len() < 8 * updates {
            let counts = slots.map(|slot| &slot.entry).chain(lists);
            black_box(counts.fold(0, |read, entry| read ^ entry.count));
        }
    }
}

pub struct CountTable(Vec<Shard>);

impl Default for CountTable {
    fn default() -> Self {
        let empty = |_| Shard { slots: vec![Slot::default(); 2], lists: Vec::new(), strings: 0 };
        Self((0..SHARDS).map(empty).collect())
    }
}

impl CountTable {
    pub fn get(&self, Key(shard, key): Key) -> &[ClassCount] {
        self.0[usize::from(shard)].get(key)
    }

    /// Looks up a few dozen strings. The first and last passes only read what the next step needs:
    /// no branch waits on them, so the processor has many of their misses under way at once.
    #[inline]
    pub fn get_all<'a>(&'a self, keys: &[Key], found: &mut [&'a [ClassCount]]) {
        black_box(keys.iter().fold(0, |read, &Key(shard, key)| {
            let shard = &self.0[usize::from(shard)];
            read ^ shard.slots[shard.home(key)].key
        }));
        for (found, &key) in found.iter_mut().zip(keys) {
            *found = self.get(key);
        }
        let none = ClassCount::default();
        black_box(found[..keys.len()].iter().fold(0, |read, list| {
            read ^ list.first().unwrap_or(&none).count ^ list.last().unwrap_or(&none).count
        }));
    }

    /// Gives class `c` the number `numbers[c]`. The numbers must rise.
    pub fn renumber(&mut self, numbers: &[Class], run: &Run) -> Result<()> {
        run.for_each(10 * self.strings() as u64, self.0.iter_mut(), |shard| {
            let inline = shard.slots.iter_mut().map(|slot| &mut slot.entry);
            for entry in inline.filter(|entry| entry.class != LISTED).chain(&mut shard.lists) {
                entry.class = numbers[usize::from(entry.class)];
            }
            Ok(())
        })
    }

    fn strings(&self) -> usize {
        self.0.iter().map(|shard| shard.strings).sum()
    }
}

/// Updates on their way into a table. They are all in once [`Queue::flush`] returns.
pub struct Queue<'a, U, F> {
    table: &'a mut CountTable,
    apply: F,
    run: &'a Run<'a>,
    waiting: Vec<Vec<U>>,
    count: usize,
}

impl<'a, U: Send, F: Fn(&mut Shard, U) -> Result<()> + Sync> Queue<'a, U, F> {
    pub fn new(table: &'a mut CountTable, run: &'a Run<'a>, apply: F) -> Self {
        Self { table, apply, run, waiting: (0..SHARDS).map(|_| Vec::new()).collect(), count: 0 }
    }

    #[inline]
    pub fn push(&mut self, shard: u8, update: U) -> Result<()> {
        let waiting = &mut self.waiting[usize::from(shard)];
        waiting.try_reserve(1).map_err(out_of_memory)?;
        waiting.push(update);
        self.count += 1;
        if self.count == QUEUE { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        let (run, work) = (self.run, 30 * std::mem::take(&mut self.count) as u64);
        let busy = self.table.0.iter_mut().zip(&mut self.waiting).filter(|(_, w)| !w.is_empty());
        run.for_each(work, busy, |(shard, updates)| {
            shard.warm(updates.len());
            updates.drain(..).enumerate().try_for_each(|(done, update)| {
                if done % 4096 == 4095 {
                    run.check()?;
                }
                (self.apply)(shard, update)
            })
        })?;
        if self.table.strings() > MAX_STRINGS {
            return Err(Error::Invalid(format!(
                "the training texts hold over {} million different strings, which is the limit of \
                 the class models; train on fewer texts",
                MAX_STRINGS / 1_000_000
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn the_table_counts_as_a_map_of_maps_does() {
        let (run, mut random) = (Run::unwatched(3), fastrand::Rng::with_seed(1));
        let mut table = CountTable::default();
        let mut expected: BTreeMap<u64, BTreeMap<Class, u32>> = BTreeMap::new();
        let mut queue = Queue::new(&mut table, &run, |shard: &mut Shard, (key, class)| {
            shard.entry(key, class).map(|entry| entry.count += 1)
        });
        for _ in 0..50_000 {
            let common = 1 << random.u32(..16);
            let (key, class) = (random.u64(1..=common), random.u16(..70));
            *expected.entry(key).or_default().entry(2 * class + 1).or_default() += 1;
            queue.push(key as u8 % 3, (key, class)).unwrap();
        }
        queue.flush().unwrap();
        table.renumber(&(0..70).map(|class| 2 * class + 1).collect::<Vec<_>>(), &run).unwrap();

        let keys: Vec<_> = (1..40_000).map(|key| Key(key as u8 % 3, key)).collect();
        let mut found = vec![&[][..]; keys.len()];
        table.get_all(&keys, &mut found);
        for (Key(_, key), counts) in keys.into_iter().zip(found) {
            let counts = counts.iter().map(|entry| (entry.class, entry.count));
            assert!(counts.eq(expected.remove(&key).unwrap_or_default()), "key {key}");
        }
    }
}
