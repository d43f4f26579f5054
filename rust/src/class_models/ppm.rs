//! A byte context model for each class, all in one table.
//!
//! The table counts each string of up to six bytes of lower-cased text. After a context seen `t`
//! times, with `d` different followers, a byte that followed it `n` times has the probability
//!
//! ```text
//! p = (max(n - DISCOUNT, 0) + (CONCENTRATION + DISCOUNT * d) * shorter) / (t + CONCENTRATION)
//! ```
//!
//! where `shorter` is its probability after the next shorter context. The string that is the event
//! at one byte is the context at the next, so a byte costs one look-up an order for all classes.
//!
//! Each class's probability is then averaged with the mean over classes, which caps what one
//! surprising word can cost. A byte's code length is the mean of those at orders 2 to 5.

use super::count_table::{ClassCount, CountTable, Key, Queue, Shard};
use super::lowercase::lowercase_in_place;
use super::{Class, total_bytes, zeros};
use crate::error::Result;
use crate::threads::Run;

/// The longest string counted: a context of five bytes and its follower.
const LONGEST: usize = 6;
/// The shortest context whose code length counts.
const LOWEST_ORDER: usize = 2;
const DISCOUNT: f32 = 0.85;
/// How many times a context must be seen before it outweighs the shorter ones.
const CONCENTRATION: f32 = 1.0;
/// This is put before each text, so that a first word is both the start of a text and a word like
/// any other.
const START: &[u8] = b"\n ";

/// Bytes looked up together, so that their cache misses overlap. Their probabilities are
/// multiplied, and one logarithm serves them all.
const BLOCK: usize = 8;
/// The least probability of a byte at one order: a block's product must stay within an `f64`.
const FLOOR: f32 = 1e-9;

/// The key of the string in the low `length` bytes of `bytes`.
fn key(bytes: u64, length: usize) -> u64 {
    bytes & ((1 << (8 * length)) - 1) | (length as u64) << 56
}

/// `text` in lower case, between [`START`] and a space.
fn prepared(text: &[u8], run: &Run) -> Result<Vec<u8>> {
    let mut text = [START, text, b" "].concat();
    lowercase_in_place(&mut text, run)?;
    Ok(text)
}

#[derive(Default)]
pub struct Ppm {
    /// The table is sharded by first byte, so that a string and its context are updated together.
    table: CountTable,
    /// The empty context, for each class.
    root: Vec<ClassCount>,
    classes: usize,
    byte_entropy: f64,
}

impl Ppm {
    /// Makes room for `classes` classes, of which the old class `c` is now `numbers[c]`.
    pub fn renumber(&mut self, numbers: &[Class], classes: usize, run: &Run) -> Result<()> {
        self.classes = classes;
        if numbers.iter().enumerate().any(|(old, &new)| old != usize::from(new)) {
            self.table.renumber(numbers, run)?;
        }
        Ok(())
    }

    /// Counts each further text as often as `copies` says.
    ///
    /// After an error the model is half updated, and must be dropped.
    pub fn learn(
        &mut self,
        texts: &[&[u8]],
        labels: &[Class],
        copies: &[u16],
        run: &Run,
    ) -> Result<()> {
        let count_prefixes =
            |shard: &mut Shard, (bytes, longest, class, copies): (u64, u8, Class, u16)| {
                let (longest, mut new_follower) = (usize::from(longest), false);
                for length in (1..=longest).rev() {
                    let entry =
                        shard.entry(key(bytes >> (8 * (longest - length)), length), class)?;
                    entry.followers += u16::from(new_follower);
                    new_follower = entry.count == 0;
                    entry.count = entry.count.saturating_add(copies.into());
                }
                Ok(())
            };
        let mut queue = Queue::new(&mut self.table, run, count_prefixes);
        let rows = texts.iter().zip(labels).zip(copies).filter(|&(_, &copies)| copies > 0);
        for ((text, &class), &copies) in rows {
            let text = prepared(text, run)?;
            for (at, &first) in text.iter().enumerate() {
                let string = &text[at..text.len().min(at + LONGEST)];
                let bytes = string.iter().fold(0, |bytes, &byte| bytes << 8 | u64::from(byte));
                queue.push(first, (bytes, string.len() as u8, class, copies))?;
            }
        }
        queue.flush()?;

        let unseen = |class| ClassCount { class: class as Class, followers: 0, count: 0 };
        self.root = (0..self.classes).map(unseen).collect();
        let of_byte = |byte: u8| self.table.get(Key(byte, key(byte.into(), 1)));
        for entry in (0..=u8::MAX).flat_map(of_byte) {
            let root = &mut self.root[usize::from(entry.class)];
            root.followers += 1;
            root.count = root.count.saturating_add(entry.count);
        }
        self.root.retain(|root| root.count > 0);

        let total_of =
            |counts: &[ClassCount]| counts.iter().map(|own| f64::from(own.count)).sum::<f64>();
        let totals: Vec<f64> =
            (0..=u8::MAX).map(of_byte).map(total_of).filter(|&n| n > 0.0).collect();
        let all: f64 = totals.iter().sum();
        self.byte_entropy = totals.iter().map(|n| n / all * (all / n).log2()).sum();
        Ok(())
    }

    /// The entropy of the training texts' byte frequencies, in bits.
    pub fn byte_entropy(&self) -> f64 {
        self.byte_entropy
    }

    /// Code lengths in bits: a row for each text and a column for each class.
    pub fn code_lengths(&self, texts: &[&[u8]], run: &Run) -> Result<Vec<f64>> {
        let mut bits = zeros(texts.len() * self.classes)?;
        let cost_ns = total_bytes(texts) * (100 + 5 * self.classes as u64);
        let rows = texts.iter().zip(bits.chunks_mut(self.classes.max(1)));
        run.for_each(cost_ns, rows, |(text, row)| {
            self.walk(text, BLOCK, run, |_, class, cost| row[class] += cost)
        })?;
        Ok(bits)
    }

    /// Code lengths in bits: a row for each byte of `text` and a column for each class.
    pub fn byte_costs(&self, text: &[u8], run: &Run) -> Result<Vec<f64>> {
        let mut bits = zeros(text.len() * self.classes)?;
        // The space that closes the text is charged to its last byte.
        if let Some(last) = text.len().checked_sub(1) {
            let charge = |at: usize, class, cost| bits[at.min(last) * self.classes + class] += cost;
            self.walk(text, 1, run, charge)?;
        }
        Ok(bits)
    }

    /// Calls `charge(block, class, bits)` for each block of `size` bytes, at most [`BLOCK`].
    fn walk(
        &self,
        text: &[u8],
        size: usize,
        run: &Run,
        mut charge: impl FnMut(usize, usize, f64),
    ) -> Result<()> {
        let text = prepared(text, run)?;
        let mut history = 0;
        // The strings that end at the next byte, the shortest first.
        let mut strings_to = |byte: u8| -> [Key; LONGEST] {
            history = history << 8 | u64::from(byte);
            std::array::from_fn(|order| {
                Key((history >> (8 * order)) as u8, key(history, order + 1))
            })
        };
        let start = START.iter().fold(Default::default(), |_, &byte| strings_to(byte));
        let mut contexts = start.map(|key| self.table.get(key));
        contexts[START.len()..].fill(&[]);

        let mut probabilities = Probabilities::new(self.classes, &self.root);
        let check_every = (1 << 16) / (self.classes + 16) + 1;
        let (mut keys, mut events) = ([start; BLOCK], [contexts; BLOCK]);
        for (block, bytes) in text[START.len()..].chunks(size).enumerate() {
            for (keys, &byte) in keys.iter_mut().zip(bytes) {
                *keys = strings_to(byte);
            }
            self.table.get_all(keys[..bytes.len()].as_flattened(), events.as_flattened_mut());
            for found in &events[..bytes.len()] {
                probabilities.multiply(&contexts, found);
                contexts = *found;
            }
            for (class, product) in probabilities.products.iter_mut().enumerate() {
                charge(block, class, -product.log2() / (LONGEST - LOWEST_ORDER) as f64);
                *product = 1.0;
            }
            if (block + 1) % check_every == 0 {
                run.check()?;
            }
        }
        Ok(())
    }
}

/// The probabilities of a run of bytes under every class.
struct Probabilities<'a> {
    root: &'a [ClassCount],
    /// Each class's probability of the present byte, and the reciprocal of its context's count.
    present: Vec<f32>,
    scales: Vec<f32>,
    products: Vec<f64>,
}

impl<'a> Probabilities<'a> {
    fn new(classes: usize, root: &'a [ClassCount]) -> Self {
        let (present, scales) = (vec![0.0; classes], vec![0.0; classes]);
        Self { root, present, scales, products: vec![1.0; classes] }
    }

    /// Takes in one byte, given the strings that end before it and those that end with it.
    #[inline]
    fn multiply(&mut self, before: &[&[ClassCount]; LONGEST], events: &[&[ClassCount]; LONGEST]) {
        let (present, scales) = (&mut self.present[..], &mut self.scales[..]);
        // A class with no text stays at zero, and so adds nothing to the background.
        each(self.root, present, scales, |_, present, _| *present = 1.0 / 256.0);
        for (order, events) in events.iter().enumerate() {
            let contexts = if order == 0 { self.root } else { before[order - 1] };
            each(contexts, present, scales, |context, present, scale| {
                *scale = 1.0 / (context.count as f32 + CONCENTRATION);
                *present *= (CONCENTRATION + DISCOUNT * f32::from(context.followers)) * *scale;
            });
            if !contexts.is_empty() {
                each(events, present, scales, |event, present, scale| {
                    *present += (event.count as f32 - DISCOUNT) * *scale;
                });
            }
            if order >= LOWEST_ORDER {
                let background = present.iter().sum::<f32>() / self.root.len() as f32 + 2.0 * FLOOR;
                for (product, own) in self.products.iter_mut().zip(&*present) {
                    *product *= f64::from(0.5 * (own + background));
                }
            }
        }
    }
}

/// Calls `step` with each entry and its class's cells.
#[inline]
fn each(
    counts: &[ClassCount],
    present: &mut [f32],
    scales: &mut [f32],
    step: impl Fn(&ClassCount, &mut f32, &mut f32),
) {
    if counts.len() == present.len() {
        // Every class has seen a common string, and this loop is vectorised.
        for ((entry, present), scale) in counts.iter().zip(present).zip(scales) {
            step(entry, present, scale);
        }
    } else {
        for entry in counts {
            let class = usize::from(entry.class);
            step(entry, &mut present[class], &mut scales[class]);
        }
    }
}
