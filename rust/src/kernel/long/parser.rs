//! The parse and the length of one text on its own.

use fearless_simd::Level;

use super::stream::{TokenStream, code_blocks};
use crate::error::Result;
use crate::kernel::coding::Coding;
use crate::lz77::MAX_MATCH;
use crate::lz77::chains::Chains;
use crate::lz77::entropy;
use crate::lz77::matches::Matches;
use crate::lz77::parse::{Lazy, LazyRules, Token};
use crate::threads::Run;

#[derive(Clone, Copy)]
pub struct Parser {
    pub coding: Coding,
    pub rules: LazyRules,
    pub simd_level: Level,
}

impl Parser {
    /// A text's own length, and the matches that it brings to a pair as its second text.
    pub fn prepare(&self, text: &[u8], run: &Run) -> Result<(f64, Matches)> {
        let (stream, matches) = self.parse_text(text, |_| (), run)?;
        Ok((self.lengths(&mut [stream])[0], matches))
    }

    /// The length of `text` without zlib's limits, however short it is, and whether it repeats
    /// enough bytes for a long copy.
    pub fn length_without_limits(&self, text: &[u8], run: &Run) -> Result<(f64, bool)> {
        let matches = self.matches(text, run)?;
        let (stream, _) = self.parse_start(text, text.len(), &matches, None, |_| (), run)?;
        let has_long_copy = matches.iter().any(|found| found.length == MAX_MATCH as u32);
        Ok((self.lengths(&mut [stream])[0], has_long_copy))
    }

    /// The matches that `text` brings to a pair as its second text.
    pub fn matches(&self, text: &[u8], run: &Run) -> Result<Matches> {
        Ok(self.find_matches::<false>(text, &mut Chains::new(self.rules), run)?.0)
    }

    /// Parses a text on its own, and hands each token to `seen`.
    pub(in crate::kernel) fn parse_text(
        &self,
        text: &[u8],
        seen: impl FnMut(Token),
        run: &Run,
    ) -> Result<(TokenStream, Matches)> {
        let mut chains = Chains::new(self.rules);
        let (matches, _) = self.find_matches::<false>(text, &mut chains, run)?;
        let limits = self.coding.has_zlib_limits(text.len()).then_some(&mut chains);
        Ok((self.parse_start(text, text.len(), &matches, limits, seen, run)?.0, matches))
    }

    /// The earlier matches of `text`, and the later ones if `LATER`. Where zlib's limits apply to
    /// every pair, the earlier matches are the best within those limits.
    pub(super) fn find_matches<const LATER: bool>(
        &self,
        text: &[u8],
        chains: &mut Chains,
        run: &Run,
    ) -> Result<(Matches, Matches)> {
        let is_within = |source, at| chains.is_within(text, source, at, self.rules.max_chain);
        match self.coding {
            Coding::Deflate(_) => Matches::find::<LATER>(text, is_within, run),
            _ => Matches::find::<LATER>(text, |_, _| true, run),
        }
    }

    /// The parse of `text` up to the search at `end`, within zlib's `limits` if there are any.
    pub(super) fn parse_start(
        &self,
        text: &[u8],
        end: usize,
        matches: &Matches,
        mut limits: Option<&mut Chains>,
        mut seen: impl FnMut(Token),
        run: &Run,
    ) -> Result<(TokenStream, Lazy)> {
        let mut stream = TokenStream::new(self.coding, limits.is_some());
        let mut lazy = Lazy::new(self.rules);
        let find = |at, in_hand| match (matches.at(at), &mut limits) {
            (best, Some(chains)) => chains.correction(text, at, best, in_hand).unwrap_or(best),
            (best, None) => best,
        };
        lazy.run(end, find, |token| {
            seen(token);
            stream.add(token, text, run)
        })?;
        Ok((stream, lazy))
    }

    /// The length of each finished parse. Coding sixteen blocks takes no longer than coding one.
    pub fn lengths(&self, streams: &mut [TokenStream]) -> Vec<f64> {
        let Some(deflate) = self.coding.deflate() else {
            return streams.iter().map(|stream| entropy::bits(stream.open.counts())).collect();
        };
        streams.iter_mut().for_each(TokenStream::finish);
        code_blocks(self.simd_level, streams, |_, _, _, _| ());
        streams.iter().map(|stream| deflate.length_of_stream(stream.bits)).collect()
    }
}
