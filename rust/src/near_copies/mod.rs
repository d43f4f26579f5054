//! The one rule for when a text repeats another.
//!
//! *Duplicates* are equal apart from the amount of white space, and have a similarity of 1.
//! *Near-copies* have a lower one. It ignores case, punctuation, reference numbers and the passages
//! that many texts share, and measures what is left by its compression distance under lz77.
//! Candidates come from MinHash, so a near-copy may be missed.

mod form;
mod shingles;

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

pub use form::fingerprint;
use shingles::{CommonPassages, HASHES, PASSAGE, best_candidates, signature};

use crate::compressor::{Join, Order, Spec};
use crate::error::Result;
use crate::metric::Metric;
use crate::threads::Run;

const MAX_SIMILARITY_IF_EDITED: f64 = 0.99;

/// The earlier row that a row repeats, and their similarity.
pub type Match = Option<(usize, f64)>;

pub struct CopyFinder {
    /// For each row, a number that it shares with its duplicates, and one for its form.
    duplicates: Vec<usize>,
    forms: Vec<usize>,
    /// Each form less the common passages. It is empty if too little is left to compare.
    contents: Vec<Vec<u8>>,
    least_similarity: f64,
    lz77: Spec,
}

/// Numbers the distinct keys of `texts` in order of appearance, and returns those keys too.
fn numbered<K: Hash + Eq>(
    texts: &[&[u8]],
    key: impl Fn(&[u8]) -> K,
    run: &Run,
) -> Result<(Vec<usize>, Vec<K>)> {
    let (mut numbers, mut known) = (Vec::with_capacity(texts.len()), HashMap::new());
    for text in texts {
        run.check()?;
        let next = known.len();
        numbers.push(*known.entry(key(text)).or_insert(next));
    }
    let mut keys = Vec::from_iter(known);
    keys.sort_unstable_by_key(|&(_, number)| number);
    Ok((numbers, keys.into_iter().map(|(key, _)| key).collect()))
}

impl CopyFinder {
    pub fn new(texts: &[&[u8]], least_similarity: f64, run: &Run) -> Result<Self> {
        let (duplicates, _) = numbered(texts, fingerprint, run)?;
        // Only duplicates reach a higher similarity, and finding them takes no forms.
        let form = if least_similarity > MAX_SIMILARITY_IF_EDITED {
            |_: &[u8]| vec![]
        } else {
            form::form
        };
        let (forms, mut contents) = numbered(texts, form, run)?;
        let common = CommonPassages::of(&contents, run)?;
        for content in &mut contents {
            run.check()?;
            let rest = common.rest_of(content);
            *content = if rest.len() >= content.len().min(PASSAGE) { rest } else { Vec::new() };
        }
        Ok(Self { duplicates, forms, contents, least_similarity, lz77: Spec::named("lz77", None)? })
    }

    /// For each of `rows`, the earlier row of `among` that it repeats.
    pub fn matches(
        &self,
        rows: Range<usize>,
        among: Range<usize>,
        run: &Run,
    ) -> Result<Vec<Match>> {
        let [first_duplicate, first_form] = [&self.duplicates, &self.forms].map(|numbers| {
            let mut first = vec![usize::MAX; numbers.len()];
            among.clone().rev().for_each(|row| first[numbers[row]] = row);
            first
        });
        let equal_to = |row: usize| {
            let duplicate = (first_duplicate[self.duplicates[row]], 1.0);
            [duplicate, (first_form[self.forms[row]], MAX_SIMILARITY_IF_EDITED)]
                .into_iter()
                .find(|&(other, similarity)| other < row && similarity >= self.least_similarity)
        };
        let mut found: Vec<Match> = rows.clone().map(equal_to).collect();
        if self.least_similarity > MAX_SIMILARITY_IF_EDITED {
            return Ok(found);
        }

        let signed = |row: usize| run.check().map(|()| (row, signature(self.content(row))));
        let left = rows.clone().filter(|row| found[row - rows.start].is_none());
        let left: Vec<_> = left.map(signed).collect::<Result<_>>()?;
        let references = among.clone().filter(|&row| first_form[self.forms[row]] == row);
        let references: Vec<_> = references.map(signed).collect::<Result<_>>()?;
        for (&(row, _), (other, agreeing)) in
            left.iter().zip(best_candidates(&left, &references, run)?)
        {
            // Texts that share fewer shingles are not worth compressing together.
            if agreeing as f64 >= HASHES as f64 * self.least_similarity / 5.0 {
                found[row - rows.start] = self.similarity(row, other, run)?.map(|it| (other, it));
            }
        }
        Ok(found)
    }

    /// For each row, the first row of its group. Each is a near-copy of that, so groups do not chain.
    pub fn groups(&self, run: &Run) -> Result<Vec<usize>> {
        let all = 0..self.forms.len();
        let mut firsts = Vec::from_iter(all.clone());
        for (row, found) in self.matches(all.clone(), all, run)?.into_iter().enumerate() {
            if let Some((other, _)) = found
                && (firsts[other] == other
                    || self.forms[other] == self.forms[row]
                    || self.similarity(row, firsts[other], run)?.is_some())
            {
                firsts[row] = firsts[other];
            }
        }
        Ok(firsts)
    }

    fn content(&self, row: usize) -> &[u8] {
        &self.contents[self.forms[row]]
    }

    /// The similarity of two rows' contents, if it is high enough.
    fn similarity(&self, row: usize, other: usize, run: &Run) -> Result<Option<f64>> {
        let (x, y) = (self.content(row), self.content(other));
        // A repeated phrase compresses like the phrase itself, so the lengths must agree too.
        let by_length = 2.0 * x.len().min(y.len()) as f64 / (x.len() + y.len()).max(1) as f64;
        if by_length < self.least_similarity {
            return Ok(None);
        }
        let join = Join { separator: b" ".as_slice().into(), order: Order::QueryFirst };
        let nearness =
            |y| self.lz77.pair(&join, x, y, run).map(|it| 1.0 - Metric::Ncd.distance(it));
        // A text's distance to itself is above 0, and the shorter the text, the more so.
        let alike = nearness(y)? / nearness(x)?.max(0.1);
        let similarity = alike.min(by_length).min(MAX_SIMILARITY_IF_EDITED);
        Ok((similarity >= self.least_similarity).then_some(similarity))
    }
}
