//! Pairs beyond zlib's window: `gzip` against zlib, and `auto` and `lz77` against a plain parse.

use fastncd::compressor::Spec;
use fastncd::kernel::trace::{Trace, trace};
use fastncd::threads::Run;
use fastrand::Rng;

use crate::texts::{Texts, code, draw, edited, log, noise, prose};
use crate::{check_with, plain_parse};

/// The plain engine measures `auto` and `lz77` by parsing the joined text, and
/// `the_parse_with_no_window_is_the_plain_one` checks that parse.
fn check(separator: &[u8], texts: &Texts) {
    for name in ["gzip", "auto", "lz77"] {
        check_with(name, None, separator, texts);
    }
}

fn traced(name: &str, text: &[u8]) -> (Trace, f64) {
    let (spec, run) = (Spec::named(name, None).unwrap(), Run::unwatched(1));
    let mut trace = trace(spec.parser().0, text, &run).unwrap();
    // A copy that changes its source goes on in a step that costs nothing.
    trace.steps.dedup_by(|step, copy| {
        copy.length += if step.code_bits == 0.0 { step.length } else { 0 };
        step.code_bits == 0.0
    });
    (trace, spec.codec().length(text, &run).unwrap())
}

#[test]
fn the_parse_with_no_window_is_the_plain_one() {
    let random = &mut Rng::with_seed(1);
    let (words, bases) = (prose(random, 110_000), draw(random, b"ACGT", 18_000));
    let texts = [
        [&words[..], &edited(random, &words[..20_000], 100)].concat(),
        [&bases[..], &edited(random, &bases, 20)].concat(),
        code(random, 40_000),
        [&words[..34_000], &words[..1000], &log(random, 9000)].concat(),
    ];
    for text in texts {
        let tokens = plain_parse::parse(&text);
        assert!(tokens.iter().any(|&(_, distance)| distance > 32_768));
        let [(auto, _), (lz77, lz77_bits)] = ["auto", "lz77"].map(|name| traced(name, &text));
        for trace in [&auto, &lz77] {
            let found = trace.steps.iter().map(|step| (step.length, step.distance as usize));
            assert!(found.eq(tokens.iter().copied()));
        }
        let (alphabets, extra) = plain_parse::symbols(&text, &tokens);
        let entropy: f64 = alphabets.iter().map(|counts| plain_parse::entropy_bits(counts)).sum();
        assert!((16.0 + entropy + extra as f64 - lz77_bits).abs() < 0.1);

        for (tokens, steps) in tokens.chunks(16_383).zip(auto.steps.chunks(16_383)) {
            let (alphabets, extra) = plain_parse::symbols(&text[steps[0].start..], tokens);
            let huffman: usize = alphabets.iter().map(|it| plain_parse::huffman_bits(it)).sum();
            let bits: f64 = steps.iter().map(|it| it.code_bits + f64::from(it.extra_bits)).sum();
            // The steps leave out the end of the block, whose code has up to 15 bits.
            assert!((1.0..=15.0).contains(&((huffman + extra) as f64 - bits)));
        }
        assert!((200.0..800.0).contains(&(auto.overhead_bits / auto.blocks.len() as f64)));
    }
}

#[test]
fn prose_in_several_blocks() {
    let random = &mut Rng::with_seed(2);
    let long = prose(random, 100_000);
    let copy = edited(random, &long[30_000..70_000], 100);
    check(b" ", &vec![long[..2000].into(), long, copy, prose(random, 40), Vec::new()]);
}

#[test]
fn code_whose_indentation_passes_the_chain_limit() {
    let random = &mut Rng::with_seed(3);
    let texts = [45_000, 21_000, 9000, 700].map(|len| code(random, len)).into();
    check(b" ", &texts);
    check_with("gzip", Some(8), b"\n\n    ", &texts);
}

#[test]
fn logs_with_long_copies_on_both_sides_of_the_window() {
    let random = &mut Rng::with_seed(6);
    let texts = [600, 5000, 16_000, 20_000, 32_506, 50_000].map(|len| log(random, len)).into();
    check(b" ", &texts);
    check_with("auto", Some(6), b"", &texts);
}

#[test]
fn stored_blocks_and_blocks_that_end_with_the_text() {
    let random = &mut Rng::with_seed(4);
    let mut texts: Texts = [20_000, 70_000].map(|len| noise(random, len)).into();
    // No three bytes repeat, so two blocks are full at 32,766 bytes.
    let literal =
        |at: usize| if at.is_multiple_of(2) { at / 256 + 128 } else { at / 2 % 128 } as u8;
    texts.push((0..32_000).map(literal).collect());
    texts.extend((764..768).map(|len| (32_000..32_000 + len).map(literal).collect()));
    check_with("gzip", None, b"", &texts);
    check_with("auto", None, b"", &texts);
}

#[test]
fn runs_and_periods_across_the_seam() {
    let cycle = |period: &[u8], len| period.iter().cycle().take(len).copied().collect::<Vec<_>>();
    let passage = prose(&mut Rng::with_seed(5), 300);
    let texts =
        vec![cycle(b"a", 40_000), cycle(b"a ", 33_001), cycle(&passage, 35_000), cycle(b"a", 300)];
    for separator in [&b" "[..], b"", b"ab a"] {
        check(separator, &texts);
    }
}

#[test]
fn a_source_at_the_edge_of_the_window_when_zlib_slides_it() {
    // The mark stands at or beside 32,768, where zlib cuts its buffer, and again a window later.
    let mark = b"<MARK:12345>";
    let filler = |seed, len| draw(&mut Rng::with_seed(seed), b"abcdefghijklmnop", len);
    let heads = (32_767..32_770).map(|len| [filler(1, len), mark.into()].concat());
    let tails = [(32_493, 20), (32_494, 20), (32_494, 300), (32_495, 20)]
        .map(|(before, after)| [filler(2, before), mark.into(), filler(3, after)].concat());
    check_with("gzip", None, b"", &heads.chain(tails).collect());
}
