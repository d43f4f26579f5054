//! The kernel against real compression: `cargo fuzz run --sanitizer none kernel`.
//!
//! The first bytes pick the options, and the rest is split into texts. A few byte values are
//! commands, so that short inputs reach long copies, far copies, zlib's limits, and the alphabets
//! and counts at which Huffman nodes change their width. `lz77`, and `auto` beyond the window, are
//! compared with their parse of the joined text, and so are the block sizes of short pairs.

#![no_main]

use fastncd::compressor::{Engine, Join, Order, Spec, Text};
use fastncd::kernel::instruction_sets;
use fastncd::metric::Lengths;
use fastncd::threads::Run;

const NEXT_TEXT: u8 = 0xFF;
const COPY: u8 = 0xFE;
const NOISE: u8 = 0xFD;
const SKEWED: u8 = 0xFC;
const MOST_BYTES: usize = 80_000;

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
            [kind @ (NOISE | SKEWED), letters, length, ref rest @ ..] => {
                let mut state = all.len() as u64;
                all.extend((0..usize::from(length).pow(2) / 8).map(|_| {
                    state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                    let letter = (state >> 33) % (u64::from(letters) + 4);
                    (if kind == SKEWED { (state >> 17) % (letter + 1) } else { letter }) as u8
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
        2 | 3 => Spec::named("auto", None),
        _ => Spec::named("gzip", None),
    };
    let separator = [&b" "[..], b"", b"\0", b"\0\x01\0"][usize::from(separator % 4)].into();
    let order =
        [Order::QueryFirst, Order::ReferenceFirst, Order::Symmetric][usize::from(order % 3)];
    let (spec, join, sets, run) =
        (spec.unwrap(), Join { separator, order }, instruction_sets(), Run::unwatched(1));
    let level = sets[usize::from(*instructions) % sets.len()].1;

    // Short texts come several times, so that the kernel finds the job worth its while. A corpus
    // would measure the copies once, so they go straight to the compressor.
    let texts = expand(input);
    let is_short = texts.iter().map(|text| text.len()).sum::<usize>() < 10_000;
    let count = texts.len().max(if is_short { 16 } else { 3 });
    let references: Vec<_> = texts.iter().cycle().take(count).cloned().collect();
    let mut compressor = spec.compressor(&join, Engine::Kernel(level));
    compressor.prepare(&references, &run).unwrap();
    // With the longest first, as searches have them, the later lanes of a batch stop early.
    let mut documents: Vec<_> = (0..count as u32).collect();
    if instructions & 0x80 != 0 {
        documents.sort_by_key(|&it| std::cmp::Reverse(references[it as usize].len()));
    }
    let mut found = vec![Lengths::default(); count];
    let mut query = compressor.query(&references, &texts[0], order, &run).unwrap();
    query.lengths(&documents, &mut found, &run).unwrap();
    for (&document, found) in documents.iter().zip(found) {
        let Some(text) = texts.get(document as usize) else { continue };
        let expected = spec.pair(&join, &texts[0], text, &run).unwrap();
        let parts = |it: Lengths| (it.query, it.reference, it.pair);
        assert_eq!(parts(found), parts(expected));
        if let (Some(blocks), [direction]) = (found.blocks, order.directions()) {
            let joined = join.pair(&texts[0], text, *direction == Order::QueryFirst);
            assert_eq!(Some(blocks), spec.codec().block_sizes(&joined, &run).unwrap());
        }
    }
});
