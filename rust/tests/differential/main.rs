//! The kernel against real compression, on every instruction set that this processor has.

mod long;
mod plain_parse;
mod short;
mod texts;

use fastncd::compressor::{Engine, Join, Order, Spec};
use fastncd::corpus::Corpus;
use fastncd::kernel::instruction_sets;
use fastncd::metric::{Lengths, Metric};
use fastncd::threads::Run;
use ndarray::Array2;
use texts::Texts;

/// The lengths of all pairs, with the query in the row. The queries go to the corpus `at_once` at a
/// time: with more than one, the corpus may trade places with them.
fn lengths(
    (spec, join, engine): (&Spec, &Join, Engine),
    texts: &Texts,
    at_once: usize,
) -> Array2<Lengths> {
    let run = Run::unwatched(1);
    let mut corpus = Corpus::new(spec.compressor(join, engine), Metric::Ncd, false);
    corpus.extend(texts.iter().map(|text| text.as_slice().into()).collect(), &run).unwrap();
    let mut pairs = Array2::default((texts.len(), texts.len()));
    let mut rows = pairs.outer_iter_mut();
    for queries in texts.chunks(at_once) {
        let queries: Vec<_> = queries.iter().map(Vec::as_slice).collect();
        let rows = rows.by_ref().take(queries.len());
        corpus.matrix(&queries, rows, texts.len(), |lengths| lengths, &run).unwrap();
    }
    pairs
}

/// Every text against every other: in both orders a query at a time, and symmetric all at once.
fn check_with(name: &str, level: Option<i64>, separator: &[u8], texts: &Texts) {
    let spec = Spec::named(name, level).unwrap();
    let join = |order| Join { separator: separator.into(), order };
    let plain = lengths((&spec, &join(Order::QueryFirst), Engine::Plain), texts, 1);
    for (set, instructions) in instruction_sets() {
        for order in [Order::QueryFirst, Order::ReferenceFirst, Order::Symmetric] {
            let at_once = if order == Order::Symmetric { texts.len() } else { 1 };
            let got = lengths((&spec, &join(order), Engine::Kernel(instructions)), texts, at_once);
            let context = format!("{name} {level:?}, {separator:?}, {set}, {order:?}");
            for ((x, y), &lengths) in got.indexed_iter() {
                let pair = match order {
                    Order::QueryFirst => plain[[x, y]].pair,
                    Order::ReferenceFirst => plain[[y, x]].pair,
                    Order::Symmetric => plain[[x, y]].pair.min(plain[[y, x]].pair),
                };
                let expected = Lengths { pair, blocks: lengths.blocks, ..plain[[x, y]] };
                let show = |text: usize| {
                    format!("{text}: {:.300}", texts[text].escape_ascii().to_string())
                };
                assert_eq!(lengths, expected, "{context}\n{}\n{}", show(x), show(y));
                // The index needs the same block sizes from the lanes as from the joined text.
                if let (Some(blocks), Order::QueryFirst) = (lengths.blocks, order) {
                    let joined = join(order).pair(&texts[x], &texts[y], true);
                    let alone = spec.codec().block_sizes(&joined, &Run::unwatched(1)).unwrap();
                    assert_eq!(Some(blocks), alone, "{context}");
                    let (coded, stored) =
                        (blocks.dynamic.min(blocks.fixed).div_ceil(8), blocks.stored / 8);
                    assert_eq!(pair, f64::from(if coded + 1 < stored { coded } else { stored }));
                }
            }
        }
    }
}
