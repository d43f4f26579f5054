//! The general path: join the two texts and compress them.

use std::sync::{Arc, OnceLock};

use super::{Compressor, Join, Order, Query, Text};
use crate::codecs::Codec;
use crate::error::Result;
use crate::metric::Lengths;
use crate::threads::Run;

pub struct Plain {
    codec: Arc<dyn Codec>,
    join: Join,
    /// Each document's own length, measured when a query first needs it.
    own: Vec<OnceLock<f64>>,
}

impl Plain {
    pub fn new(codec: Arc<dyn Codec>, join: Join) -> Self {
        Self { codec, join, own: Vec::new() }
    }
}

/// The length of `query` and `reference`, joined in the shorter direction of `order`.
pub fn pair_length(
    codec: &dyn Codec,
    (join, order): (&Join, Order),
    query: &[u8],
    reference: &[u8],
    run: &Run,
) -> Result<f64> {
    order.directions().iter().try_fold(f64::INFINITY, |least, &direction| {
        let pair = join.pair(query, reference, direction == Order::QueryFirst);
        Ok(least.min(codec.length(&pair, run)?))
    })
}

impl Compressor for Plain {
    fn prepare(&mut self, texts: &[Text], _: &Run) -> Result<()> {
        self.own.extend(texts.iter().map(|_| OnceLock::new()));
        Ok(())
    }

    fn truncate(&mut self, len: usize) {
        self.own.truncate(len);
    }

    fn codec(&self) -> &dyn Codec {
        &*self.codec
    }

    fn order(&self) -> Order {
        self.join.order
    }

    fn query<'a>(
        &'a self,
        texts: &'a [Text],
        query: &'a [u8],
        order: Order,
        run: &Run,
    ) -> Result<Box<dyn Query + 'a>> {
        let own = self.codec.length(query, run)?;
        Ok(Box::new(PlainQuery { plain: self, texts, query, order, own }))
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
}

impl Query for PlainQuery<'_> {
    fn own_length(&self) -> f64 {
        self.own
    }

    fn lengths(&mut self, documents: &[u32], out: &mut [Lengths], run: &Run) -> Result<()> {
        let Plain { codec, join, own } = self.plain;
        for (&document, out) in documents.iter().zip(out) {
            run.check()?;
            let (text, own) = (&self.texts[document as usize], &own[document as usize]);
            let reference = match own.get() {
                Some(&length) => length,
                None => {
                    let length = codec.length(text, run)?;
                    *own.get_or_init(|| length)
                }
            };
            let pair = pair_length(&**codec, (join, self.order), self.query, text, run)?;
            *out = Lengths { query: self.own, reference, pair };
        }
        Ok(())
    }
}
