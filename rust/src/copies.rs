//! Which rows of a corpus hold the same text.
//!
//! A *row* is a reference as the caller numbers it. A *document* is a distinct text, which is
//! prepared and measured once. Documents are numbered in the order of their first rows.

use std::hash::{BuildHasher, RandomState};

use rustc_hash::FxHashMap;

use crate::compressor::Text;

/// Marks the end of a document's rows.
const END: u32 = u32::MAX;

#[derive(Default)]
pub struct Copies {
    hasher: RandomState,
    /// Each document under the hash of its text, or under the next free number after a collision.
    by_hash: FxHashMap<u64, u32>,
    /// The first and the last row of each document.
    ends: Vec<(u32, u32)>,
    /// Each row's document, and the next row of that document.
    rows: Vec<(u32, u32)>,
}

impl Copies {
    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn document(&self, row: u32) -> u32 {
        self.rows[row as usize].0
    }

    /// The rows that hold a document, in order.
    #[inline]
    pub fn rows(&self, document: u32) -> impl Iterator<Item = u32> {
        let (first, last) = self.ends[document as usize];
        let next = move |&row: &u32| (row != last).then(|| self.rows[row as usize].1);
        std::iter::successors(Some(first), next)
    }

    /// The one of `documents` that is `text`, byte for byte.
    pub fn find(&self, text: &[u8], documents: &[Text]) -> Option<u32> {
        self.look_up(text, |document| &documents[document]).ok()
    }

    /// Returns the document of each of `texts`, and those texts that are not yet among `documents`.
    /// The caller follows this with `commit` or with `roll_back`.
    pub fn begin(&mut self, texts: Vec<Text>, documents: &[Text]) -> (Vec<u32>, Vec<Text>) {
        let mut new: Vec<Text> = Vec::new();
        self.by_hash.reserve(texts.len());
        let numbers = texts.into_iter().map(|text| {
            let known = |at: usize| documents.get(at).unwrap_or_else(|| &new[at - documents.len()]);
            self.look_up(&text, known).unwrap_or_else(|free_key| {
                let document = (documents.len() + new.len()) as u32;
                self.by_hash.insert(free_key, document);
                new.push(text);
                document
            })
        });
        (numbers.collect(), new)
    }

    /// Adds a row for each of the documents that `begin` returned.
    pub fn commit(&mut self, documents: Vec<u32>) {
        for document in documents {
            let row = self.rows.len() as u32;
            self.rows.push((document, END));
            match self.ends.get_mut(document as usize) {
                Some((_, last)) => self.rows[std::mem::replace(last, row) as usize].1 = row,
                None => self.ends.push((row, row)),
            }
        }
    }

    pub fn roll_back(&mut self) {
        self.by_hash.retain(|_, document| (*document as usize) < self.ends.len());
    }

    /// The document that is `text`, or else the key under which to store it.
    fn look_up<'a>(&self, text: &[u8], text_of: impl Fn(usize) -> &'a Text) -> Result<u32, u64> {
        let mut key = self.hasher.hash_one(text);
        while let Some(&document) = self.by_hash.get(&key) {
            if **text_of(document as usize) == *text {
                return Ok(document);
            }
            key = key.wrapping_add(1);
        }
        Err(key)
    }
}
