//! One text, prepared to come first in many pairs.

use fearless_simd::dispatch;

use super::parser::Parser;
use super::search::{LongPair, MatchSearcher};
use super::segments::Segments;
use super::stream::{TokenStream, code_blocks};
use super::substrings::{MAX_TEXT, Substrings};
use crate::error::Result;
use crate::kernel::coding::Coding;
use crate::lz77::chains::Chains;
use crate::lz77::matches::Matches;
use crate::lz77::parse::Lazy;
use crate::lz77::{LOOKAHEAD, WINDOW};
use crate::threads::Run;

/// Each byte of the separator is tried as a source, so a pair's time grows with its length.
const MAX_SEPARATOR: usize = 256;

pub struct LongHead {
    parser: Parser,
    /// The text, followed by the rest of the latest pair.
    data: Vec<u8>,
    len: usize,
    matches: Matches,
    substrings: Substrings,
    chains: Chains,
    segments: Box<Segments>,
    /// The part of the text's parse that nothing after the text can change: without zlib's limits,
    /// and with them. Each is made when a pair first needs it.
    settled: [Option<(TokenStream, Lazy)>; 2],
}

impl LongHead {
    /// An empty text is no head: the rest would start at position 0, which is never a source.
    pub fn admits(text: &[u8], separator: &[u8]) -> bool {
        (1..=MAX_TEXT).contains(&text.len()) && separator.len() <= MAX_SEPARATOR
    }

    pub fn new(parser: Parser, text: &[u8], run: &Run) -> Result<Self> {
        let mut chains = Chains::new(parser.rules);
        let (matches, later) = parser.find_matches::<true>(text, &mut chains, run)?;
        let first_source = match parser.coding {
            Coding::Deflate(_) => text.len().saturating_sub(WINDOW + LOOKAHEAD),
            _ => 0,
        };
        Ok(Self {
            parser,
            data: text.to_vec(),
            len: text.len(),
            matches,
            substrings: Substrings::new(text, &later, first_source, run)?,
            chains,
            segments: Box::default(),
            settled: [None, None],
        })
    }

    pub fn own_length(&mut self, run: &Run) -> Result<f64> {
        let stream = self.parse_pair(b"", b"", &Matches::default(), run)?;
        Ok(self.parser.lengths(&mut [stream])[0])
    }

    /// The parse of this text, `separator` and `tail`. `tail_matches` are those within `tail`.
    pub fn parse_pair(
        &mut self,
        separator: &[u8],
        tail: &[u8],
        tail_matches: &Matches,
        run: &Run,
    ) -> Result<TokenStream> {
        self.chains.truncate(&self.data, self.len);
        self.data.truncate(self.len);
        let tail_start = self.len + separator.len();
        let has_limits = self.parser.coding.has_zlib_limits(tail_start + tail.len());
        let (mut stream, lazy) = self.settled(has_limits, run)?;
        self.data.extend_from_slice(separator);
        self.data.extend_from_slice(tail);

        let Self { parser, data, len, matches, substrings, chains, segments, .. } = self;
        let pair = LongPair {
            data,
            head_len: *len,
            tail_start,
            head_matches: matches,
            tail_matches,
            substrings,
        };
        if has_limits {
            let searcher = &mut MatchSearcher::<true>::new(pair, chains);
            dispatch!(parser.simd_level, simd => segments.parse(simd, searcher, lazy, &mut stream, run))?;
        } else {
            let searcher = &mut MatchSearcher::<false>::new(pair, chains);
            dispatch!(parser.simd_level, simd => segments.parse(simd, searcher, lazy, &mut stream, run))?;
        }
        Ok(stream)
    }

    fn settled(&mut self, has_limits: bool, run: &Run) -> Result<(TokenStream, Lazy)> {
        let Self { parser, data, matches, chains, .. } = self;
        let slot = &mut self.settled[usize::from(has_limits)];
        if let Some(settled) = slot {
            return Ok(settled.clone());
        }
        let (end, limits) = (data.len().saturating_sub(LOOKAHEAD), has_limits.then_some(chains));
        let (mut stream, lazy) = parser.parse_start(data, end, matches, limits, |_| (), run)?;
        code_blocks(parser.simd_level, std::slice::from_mut(&mut stream), |_, _, _, _| ());
        Ok(slot.insert((stream, lazy)).clone())
    }
}
