//! The training texts as lists of numbered tokens and phrases.
//!
//! A token that recurs is one entry of a row, and the phrases inside it are listed once for all
//! rows. A row therefore takes about as many bytes as its text.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use rustc_hash::{FxHashMap, FxHashSet};

use super::hashing::Key;
use super::lists::Lists;
use super::phrases::{Kind, Phrase, PhraseReader, TextToken, Visitor, Weighting, is_ngram};
use super::tokens::MAX_TOKEN_BYTES;
use crate::class_models::{out_of_memory, total_bytes};
use crate::error::Result;
use crate::threads::{Run, lock};

/// The most tokens and phrases that an [`Entry`] can number.
const MAX_ITEMS: usize = 1 << 23;
/// The rarest phrases are left out until about this many remain.
const MAX_PHRASES: usize = 3_000_000;
/// A commoner n-gram says little that its words do not, and would take most of the time. The limit
/// falls with [`crowding`], as each n-gram then needs more weights.
const MAX_NGRAM_COUNT: f32 = 2000.0;

/// The share of the training bytes that lie in tokens of at most the usual length.
const USUAL_SHARE: f32 = 0.9;
/// The share of the training texts that have at most the usual length.
const USUAL_TEXTS: f32 = 0.97;
/// The extra weight of the first token where texts are long, as their titles and first sentences say
/// most. It is half as much where the usual text has the second number of bytes.
const START_BOOST: f32 = 2.0;
const HALF_BOOST_TEXT_BYTES: f32 = 150.0;
/// The texts of one task, and the tasks whose phrases wait in memory to be numbered.
const TASK_BYTES: usize = 1 << 16;
const TASKS_AT_ONCE: usize = 64;

/// An item's number in 23 bits, and a positive value as a float of 9 bits.
#[derive(Clone, Copy, Default)]
pub struct Entry(u32);

impl Entry {
    /// The bits of the least value, which is 2 to the power of -16.
    const LEAST: u32 = (127 - 16) << 23;

    fn new(item: u32, value: f32) -> Self {
        let rounded = (value.to_bits() + (1 << 18)).saturating_sub(Self::LEAST) >> 19;
        Self(item << 9 | rounded.min(511))
    }

    #[inline(always)]
    pub fn item(self) -> usize {
        (self.0 >> 9) as usize
    }

    #[inline(always)]
    pub fn value(self) -> f32 {
        f32::from_bits(((self.0 & 511) << 19) + Self::LEAST)
    }
}

/// An *item* is a token or a phrase. The tokens come first, and the commonest items tend to.
pub struct Matrix {
    pub weighting: Weighting,
    pub keys: Vec<Key>,
    pub kinds: Vec<Kind>,
    /// The phrases inside each token.
    pub tokens: Lists<Entry>,
    pub rows: Lists<Entry>,
    pub norms: Vec<f32>,
}

impl Matrix {
    pub fn new(texts: &[&[u8]], classes: usize, run: &Run) -> Result<Self> {
        let counts = Counts::new(total_bytes(texts) as usize)?;
        let tokens = count_tokens_and_phrases(texts, &counts, run)?;
        let text_bytes = usual_text_bytes(texts);
        let weighting = Weighting {
            start_boost: START_BOOST * text_bytes / (text_bytes + HALF_BOOST_TEXT_BYTES),
            token_bytes: usual_token_bytes(&tokens),
            text_bytes,
        };
        let spellings: Vec<&[u8]> = tokens.iter().map(|token| &*token.bytes).collect();
        let nothing = FxHashSet::default();
        run.for_each(200 * total_bytes(&spellings), tokens.chunks(256), |tokens| {
            let (mut reader, mut found) =
                (PhraseReader::new(weighting), Found::new(&nothing, true));
            tokens.iter().try_for_each(|token| {
                reader.read(&token.bytes, run, &mut found)?;
                found.merged().for_each(|(key, ..)| counts.add(key, token.count));
                Ok(())
            })
        })?;

        let least = counts.least_to_keep();
        let recurs = |token: &&Token| token.count >= least.max(2).into();
        let known = tokens.iter().take(MAX_ITEMS / 4).take_while(recurs).count();
        let mut numbering = Numbering::default();
        tokens[..known].iter().for_each(|token| _ = numbering.number(token.key, 0));
        let most = MAX_NGRAM_COUNT / crowding(classes);
        let keep = |key: Key, kind: Kind| {
            let count = counts.get(key);
            count >= least && (f32::from(count) <= most || !is_ngram(kind))
        };
        let inside = Weighting { start_boost: 0.0, ..weighting };
        let (token_lists, _) =
            numbering.read(&spellings[..known], inside, &nothing, true, keep, run)?;
        let known = numbering.keys[..known].iter().copied().collect();
        drop(tokens);
        let (rows, norms) = numbering.read(texts, weighting, &known, false, keep, run)?;
        let Numbering { keys, kinds, .. } = numbering;
        Ok(Self { weighting, keys, kinds, tokens: token_lists, rows, norms })
    }

    /// Calls `found` with each phrase of a row and its value. A phrase may come several times.
    #[inline(always)]
    pub fn phrases(&self, row: usize, mut found: impl FnMut(usize, f32)) {
        let scale = self.norms[row].recip();
        for entry in &self.rows[row] {
            let value = entry.value() * scale;
            if entry.item() < self.tokens.len() {
                let inside = self.tokens[entry.item()].iter();
                inside.for_each(|phrase| found(phrase.item(), phrase.value() * value));
            } else {
                found(entry.item(), value);
            }
        }
    }
}

/// 1 for up to 200 classes, and beyond that it grows with their square root.
pub fn crowding(classes: usize) -> f32 {
    (classes as f32 / 200.0).max(1.0).sqrt()
}

/// Cuts `texts` into runs of about [`TASK_BYTES`].
pub fn tasks<'a, 'b>(texts: &'a [&'b [u8]]) -> Vec<&'a [&'b [u8]]> {
    let mut bytes = 0;
    let is_last = |text: &&[u8]| {
        bytes += text.len() + 16;
        bytes >= TASK_BYTES && std::mem::take(&mut bytes) > 0
    };
    texts.split_inclusive(is_last).collect()
}

/// How often each phrase occurs. Keys that share a counter are counted together, so a count is
/// never too low, and it does not depend on the order of the additions.
struct Counts(Vec<AtomicU16>);

impl Counts {
    fn new(text_bytes: usize) -> Result<Self> {
        let (mut counters, size) =
            (Vec::new(), (4 * text_bytes).clamp(1 << 10, 1 << 26).max(text_bytes / 2));
        counters.try_reserve_exact(size).map_err(out_of_memory)?;
        counters.resize_with(size, AtomicU16::default);
        Ok(Self(counters))
    }

    #[inline(always)]
    fn counter(&self, key: Key) -> &AtomicU16 {
        &self.0[((u128::from(key) * self.0.len() as u128) >> 32) as usize]
    }

    fn add(&self, key: Key, count: u32) {
        let count = count.min(u16::MAX.into()) as u16;
        let add = |old: u16| (old < u16::MAX).then(|| old.saturating_add(count));
        _ = self.counter(key).fetch_update(Relaxed, Relaxed, add);
    }

    #[inline(always)]
    fn get(&self, key: Key) -> u16 {
        self.counter(key).load(Relaxed)
    }

    /// The least count that leaves no more than [`MAX_PHRASES`].
    fn least_to_keep(&self) -> u16 {
        let reaching = |least| self.0.iter().filter(|count| count.load(Relaxed) >= least).count();
        (1..u16::MAX).find(|&least| reaching(least) <= MAX_PHRASES).unwrap_or(u16::MAX)
    }
}

/// A distinct token of the training texts.
struct Token {
    key: Key,
    count: u32,
    bytes: Box<[u8]>,
}

#[derive(Default)]
struct Counter {
    tokens: FxHashMap<Key, Token>,
    phrases: Vec<Key>,
}

impl Counter {
    /// Of two tokens with the same key, the lesser spelling is kept, whichever comes first.
    fn count(&mut self, key: Key, count: u32, bytes: &[u8]) {
        let token =
            self.tokens.entry(key).or_insert_with(|| Token { key, count: 0, bytes: bytes.into() });
        token.count = token.count.saturating_add(count);
        if *bytes < *token.bytes {
            token.bytes = bytes.into();
        }
    }
}

impl Visitor for Counter {
    fn token(&mut self, token: &TextToken, _: f32) {
        self.count(token.key(), 1, token.bytes());
    }

    fn phrase(&mut self, phrase: Phrase, _: f32) {
        self.phrases.push(phrase.key);
    }
}

/// Counts the phrases between tokens, and returns the tokens, the commonest first.
fn count_tokens_and_phrases(texts: &[&[u8]], counts: &Counts, run: &Run) -> Result<Vec<Token>> {
    let all = Mutex::new(Counter::default());
    run.for_each(50 * total_bytes(texts), tasks(texts).into_iter(), |texts| {
        let weighting = Weighting { start_boost: 0.0, token_bytes: f32::MAX, text_bytes: f32::MAX };
        let (mut reader, mut counter) = (PhraseReader::new(weighting), Counter::default());
        texts.iter().try_for_each(|text| reader.read(text, run, &mut counter).map(drop))?;
        counter.phrases.iter().for_each(|&key| counts.add(key, 1));
        let mut all = lock(&all);
        counter.tokens.values().for_each(|token| all.count(token.key, token.count, &token.bytes));
        Ok(())
    })?;
    let mut tokens: Vec<Token> = std::mem::take(&mut lock(&all).tokens).into_values().collect();
    tokens.sort_unstable_by_key(|token| (!token.count, token.key));
    Ok(tokens)
}

/// The length of a long word in prose, and of a whole token where those are the content.
fn usual_token_bytes(tokens: &[Token]) -> f32 {
    let mut bytes = vec![0; MAX_TOKEN_BYTES + 1];
    for token in tokens {
        bytes[token.bytes.len()] += token.bytes.len() * token.count as usize;
    }
    let mut left = (USUAL_SHARE * bytes.iter().sum::<usize>() as f32) as usize;
    let reached = bytes.iter().position(|&bytes| {
        left = left.saturating_sub(bytes);
        left == 0
    });
    (reached.unwrap_or(MAX_TOKEN_BYTES) as f32).max(8.0)
}

fn usual_text_bytes(texts: &[&[u8]]) -> f32 {
    let mut lengths: Vec<usize> = texts.iter().map(|text| text.len()).collect();
    (*lengths.select_nth_unstable((USUAL_TEXTS * texts.len() as f32) as usize).1).max(32) as f32
}

/// The items of one text. A token that is not `known` is replaced by the phrases inside it.
struct Found<'a> {
    known: &'a FxHashSet<Key>,
    /// Whether the text is one token, of which only the phrases inside are wanted, unweighted.
    inside: bool,
    items: Vec<(Key, Kind, f32)>,
}

impl<'a> Found<'a> {
    fn new(known: &'a FxHashSet<Key>, inside: bool) -> Self {
        Self { known, inside, items: Vec::new() }
    }

    /// Empties the list, and returns each key once with the sum of its weights.
    fn merged(&mut self) -> impl Iterator<Item = (Key, Kind, f32)> {
        self.items.sort_by_key(|&(key, ..)| key);
        self.items.dedup_by(|later, first| {
            first.2 += if later.0 == first.0 { later.2 } else { 0.0 };
            later.0 == first.0
        });
        self.items.drain(..)
    }
}

impl Visitor for Found<'_> {
    fn token(&mut self, token: &TextToken, weight: f32) {
        let weight = if self.inside { 1.0 } else { weight };
        if self.known.contains(&token.key()) {
            self.items.push((token.key(), Kind::MAX, weight));
        } else {
            token.phrases(|phrase| self.items.push((phrase.key, phrase.kind, weight)));
        }
    }

    fn phrase(&mut self, phrase: Phrase, weight: f32) {
        if !self.inside {
            self.items.push((phrase.key, phrase.kind, weight));
        }
    }
}

/// Numbers items in the order in which they first occur.
#[derive(Default)]
struct Numbering {
    numbers: FxHashMap<Key, u32>,
    keys: Vec<Key>,
    kinds: Vec<Kind>,
}

impl Numbering {
    #[inline(always)]
    fn number(&mut self, key: Key, kind: Kind) -> Option<u32> {
        if self.keys.len() == MAX_ITEMS {
            return self.numbers.get(&key).copied();
        }
        Some(*self.numbers.entry(key).or_insert_with(|| {
            self.keys.push(key);
            self.kinds.push(kind);
            self.keys.len() as u32 - 1
        }))
    }

    /// The entries and the norm of each text. Threads cut the texts, and one thread numbers them.
    fn read(
        &mut self,
        texts: &[&[u8]],
        weighting: Weighting,
        known: &FxHashSet<Key>,
        inside: bool,
        keep: impl Fn(Key, Kind) -> bool + Sync,
        run: &Run,
    ) -> Result<(Lists<Entry>, Vec<f32>)> {
        let (mut rows, mut norms, mut row) = (Lists::default(), Vec::new(), Vec::new());
        // A phrase inside a token is left out if it shares its key with a token.
        let first = if inside { texts.len() } else { 0 };
        for tasks in tasks(texts).chunks(if inside { TASKS_AT_ONCE / 4 } else { TASKS_AT_ONCE }) {
            let cut = run.map(50 * (TASK_BYTES * tasks.len()) as u64, tasks.iter(), |texts| {
                let (mut reader, mut found) =
                    (PhraseReader::new(weighting), Found::new(known, inside));
                let (mut lists, mut norms) = (Lists::default(), Vec::new());
                for text in *texts {
                    norms.push(reader.read(text, run, &mut found)?);
                    found.items.retain(|&(key, kind, _)| kind == Kind::MAX || keep(key, kind));
                    lists.push(&found.merged().collect::<Vec<_>>())?;
                }
                Ok((lists, norms))
            })?;
            for (lists, their_norms) in cut {
                norms.extend(their_norms);
                for items in lists.iter() {
                    row.clear();
                    row.extend(items.iter().filter_map(|&(key, kind, value)| {
                        Some(Entry::new(self.number(key, kind)?, value))
                    }));
                    row.retain(|entry| entry.item() >= first);
                    row.sort_unstable_by_key(|entry| entry.0);
                    rows.push(&row)?;
                }
            }
        }
        Ok((rows, norms))
    }
}
