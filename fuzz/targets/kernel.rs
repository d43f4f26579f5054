//! The kernel against real compression: `cargo fuzz run --sanitizer none kernel`.
//!
//! The first bytes pick the options, and the rest is split into texts. A few byte values are
//! commands, so that short inputs reach long runs, far copies and zlib's limits.

#![no_main]

use fastncd::compressor::{Engine, Join, Order, Spec, Text};
use fastncd::corpus::Corpus;
use fastncd::kernel::instruction_sets;
use fastncd::metric::Metric;
use fastncd::threads::Run;

const NEXT_TEXT: u8 = 0xFF;
const COPY: u8 = 0xFE;
const NOISE: u8 = 0xFD;
const MOST_BYTES: usize = 70_000;

fn expand(mut input: &[u8]) -> Vec<Text> {
    let (mut all, mut ends) = (Vec::new(), vec![0]);
    while all.len() < MOST_BYTES && ends.len() < 20 {
        input = match *input {
            [] => break,
            [NEXT_TEXT, ref rest @ ..] => {
                ends.push(all.len());
                rest
            }
            [COPY, high, low, length, ref rest @ ..] if !all.is_empty() => {
                let distance = 1 + usize::from(u16::from_be_bytes([high, low])) % all.len();
                (0..usize::from(length).pow(2) / 32 + 3)
                    .for_each(|_| all.push(all[all.len() - distance]));
                rest
            }
            [NOISE, letters, length, ref rest @ ..] => {
                let mut state = all.len() as u64;
                all.extend((0..usize::from(length).pow(2) / 8).map(|_| {
                    state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                    ((state >> 33) % (u64::from(letters) + 4)) as u8
                }));
                rest
            }
            [byte, ref rest @ ..] => {
                all.push(byte);
                rest
            }
        };
    }
    ends.push(all.len());
    ends.windows(2).map(|range| all[range[0]..range[1]].into()).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [codec, separator, order, instructions, input @ ..] = input else { return };
    let spec = match codec % 12 {
        level @ 4..9 => Spec::named("deflate", Some(level.into())),
        0 | 1 => Spec::named("lz77", None),
        _ => Spec::named("gzip", None),
    };
    let separator = [&b" "[..], b"", b"\0", b"\0\x01\0"][usize::from(separator % 4)].into();
    let order = [Order::QueryFirst, Order::ReferenceFirst][usize::from(order % 2)];
    let (spec, join, sets, run) =
        (spec.unwrap(), Join { separator, order }, instruction_sets(), Run::unwatched(1));
    let level = sets[usize::from(*instructions) % sets.len()].1;

    // Each reference comes several times, so that the kernel finds the job worth its while.
    let texts = expand(input);
    let references: Vec<_> =
        texts.iter().cycle().take(16 * texts.len().div_ceil(16)).cloned().collect();
    let mut pairs = ndarray::Array2::zeros((1, references.len()));
    let mut corpus = Corpus::new(spec.compressor(&join, Engine::Kernel(level)), Metric::Ncd, false);
    corpus.extend(references, &run).unwrap();
    let columns = pairs.ncols();
    let (_, own) = corpus.lengths(&[&texts[0]], pairs.outer_iter_mut(), columns, &run).unwrap();
    for (place, text) in texts.iter().enumerate() {
        let expected = spec.pair(&join, &texts[0], text, &run).unwrap();
        assert_eq!((own[place], pairs[[0, place]]), (expected.reference, expected.pair));
    }
});
