//! The general path: join the two texts and compress them.

use std::sync::{Arc, OnceLock};

use super::{Compressor, Join, Order, Query, Text};
use crate::codecs::Codec;
use crate::error::Result;
use crate::metric::Lengths;
use crate::threads::Run;

/// A text's own length in a pair within zlib's window, and in one beyond it. Each is measured when
/// it is first needed.
#[derive(Default)]
pub struct OwnLength([OnceLock<f64>; 2]);

impl OwnLength {
    pub fn get(
        &self,
        codec: &dyn Codec,
        text: &[u8],
        is_past_window: bool,
        run: &Run,
    ) -> Result<f64> {
        let slot = &self.0[usize::from(is_past_window)];
        if let Some(&length) = slot.get() {
            return Ok(length);
        }
        let length = match is_past_window {
            true => codec.length_past_window(text, self.get(codec, text, false, run)?, run)?,
            false => codec.length(text, run)?,
        };
        Ok(*slot.get_or_init(|| length))
    }
}

pub struct Plain {
    codec: Arc<dyn Codec>,
    join: Join,
    own: Vec<OwnLength>,
}

impl Plain {
    pub fn new(codec: Arc<dyn Codec>, join: Join) -> Self {
        Self { codec, join, own: Vec::new() }
    }
}

/// The lengths of two texts, and of the two joined in the shorter direction of `order`.
pub fn pair_lengths(
    codec: &dyn Codec,
    (join, order): (&Join, Order),
    [(query, of_query), (reference, of_reference)]: [(&[u8], &OwnLength); 2],
    run: &Run,
) -> Result<Lengths> {
    let is_past_window = join.is_past_window(query, reference);
    let mut lengths = Lengths::of_texts(
        of_query.get(codec, query, is_past_window, run)?,
        of_reference.get(codec, reference, is_past_window, run)?,
    );
    for &direction in order.directions() {
        let pair = join.pair(query, reference, direction == Order::QueryFirst);
        lengths.join(codec.length(&pair, run)?, None);
    }
    Ok(lengths)
}

impl Compressor for Plain {
    fn prepare(&mut self, texts: &[Text], _: &Run) -> Result<()> {
        self.own.extend(texts.iter().map(|_| OwnLength::default()));
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        self.own.truncate(len);
    }

    fn codec(&self) -> &dyn Codec {
        &*self.codec
    }

    fn join(&self) -> &Join {
        &self.join
    }

    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        order: Order,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        let lengths = OwnLength::default();
        let own = lengths.get(&*self.codec, query, false, run)?;
        Ok(Box::new(PlainQuery { plain: self, texts, query, order, own, lengths }))
    }

    fn pair_cost_ns(&self, query: u64, reference: u64) -> u64 {
        self.codec.cost_ns(query + reference)
    }
}

struct PlainQuery<'a> {
    plain: &'a Plain,
    texts: &'a [Text],
    query: &'a [u8],
    order: Order,
    own: f64,
    lengths: OwnLength,
}

impl Query for PlainQuery<'_> {
    fn own_length(&self) -> f64 {
        self.own
    }

    fn lengths(&mut self, documents: &[u32], out: &mut [Lengths], run: &Run) -> Result<()> {
        let Plain { codec, join, own } = self.plain;
        for (&document, out) in documents.iter().zip(out) {
            run.check()?;
            let reference = (&*self.texts[document as usize], &own[document as usize]);
            let pair = [(self.query, &self.lengths), reference];
            *out = pair_lengths(&**codec, (join, self.order), pair, run)?;
        }
        Ok(())
    }
}
