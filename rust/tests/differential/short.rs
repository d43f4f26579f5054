//! Pairs within zlib's window, and around each limit of the vector lanes.

use fastncd::compressor::Spec;
use fastncd::kernel::trace::trace;
use fastncd::threads::Run;
use fastrand::Rng;

use crate::check_with;
use crate::texts::{Texts, draw, log, many, noise, prose};

fn check(texts: &Texts) {
    check_with("gzip", None, b" ", texts);
    check_with("lz77", None, b" ", texts);
    if texts.iter().any(|text| text.len() > 16_000) {
        check_with("auto", None, b" ", texts);
    }
}

fn check_every_separator(texts: &Texts) {
    check(texts);
    for separator in [&b""[..], b"a", b"ab a"] {
        check_with("gzip", None, separator, texts);
        check_with("lz77", None, separator, texts);
    }
}

#[test]
fn every_text_of_up_to_three_bytes() {
    let spell =
        |len: u32, number: usize| (0..len).map(move |place| b"ab "[number / 3usize.pow(place) % 3]);
    let texts = (0..=3)
        .flat_map(|len| (0..3usize.pow(len)).map(move |number| spell(len, number).collect()));
    check_every_separator(&texts.collect());
}

#[test]
fn small_alphabets_with_matches_across_the_seam() {
    for (seed, alphabet) in (0..).zip([&b"a "[..], b"ab", b"ab ", b"ACGT"]) {
        check_every_separator(&many(seed, 35, 40, |random, len| draw(random, alphabet, len)));
        check(&many(seed, 12, 2500, |random, len| draw(random, alphabet, len)));
    }
}

#[test]
fn zero_bytes_like_those_that_pad_the_shorter_lanes() {
    for (seed, alphabet) in (16..).zip([&b"\0a"[..], b"\0\0\0\0ab"]) {
        let with_zeros = many(seed, 20, 90, |random, len| draw(random, alphabet, len));
        check_every_separator(
            &[with_zeros, many(seed, 8, 90, |random, len| draw(random, b"ab", len))].concat(),
        );
    }
}

#[test]
fn every_length_of_match_and_each_end_of_every_distance_symbol() {
    let source = noise(&mut Rng::with_seed(17), 260);
    let lengths = (3..=260).flat_map(|len| [&source[..len], &[len as u8, !len as u8]].concat());
    let mut texts: Texts = lengths.collect::<Vec<_>>().chunks(4400).map(Vec::from).collect();
    texts.push([b"-", &source[..]].concat());
    check(&texts);

    let ends = (1..15).flat_map(|bit| [2 << bit, 3 << bit]).map(|end: usize| end / 2);
    let texts = ends.flat_map(|end| [end, end + 1]).map(|distance| {
        let mut text = draw(&mut Rng::with_seed(distance as u64), b"abcdefghijkl", distance + 1);
        text[1] = b'<';
        (0..12).for_each(|_| text.push(text[text.len() - distance]));
        text
    });
    // The lanes also measure each text alone, so a few partners are enough.
    for few in texts.collect::<Vec<_>>().chunks(3) {
        check_with("lz77", None, b" ", &few.into());
    }
}

#[test]
fn a_whole_window_of_literals() {
    let mut random = Rng::with_seed(18);
    check(&[16_252, 16_253, 16_251, 8190, 8191].map(|len| noise(&mut random, len)).into());
}

#[test]
fn runs_and_periods_around_the_longest_match() {
    let mut texts = Texts::new();
    for period in [&b"a"[..], b" ", b"a ", b"ab a", b"the quick brown fox "] {
        for len in [5, 256, 257, 258, 259, 260, 517, 1100] {
            texts.push(period.iter().cycle().take(len).copied().collect());
        }
    }
    check_every_separator(&texts);
}

#[test]
fn slices_of_one_text_with_long_repeats() {
    let mut random = Rng::with_seed(3);
    let passage = prose(&mut random, 400);
    let source = [&passage[..], &passage[..300], b"!", &passage[20..], &passage].concat();
    check_every_separator(&many(4, 24, 900, |random, len| {
        source[random.usize(..source.len() - len)..][..len].into()
    }));
}

#[test]
fn logs_with_long_copies() {
    check_every_separator(&many(14, 20, 3000, log));
}

#[test]
fn random_bytes() {
    check(&many(5, 40, 60, noise));
    check(&many(6, 18, 3000, noise));
}

#[test]
fn prose_at_every_level() {
    let texts = [many(7, 30, 120, prose), many(8, 10, 1500, prose)].concat();
    check(&texts);
    for level in 1..=9 {
        check_with("deflate", Some(level), b" ", &texts);
    }
}

#[test]
fn alphabets_and_counts_around_the_limits_of_narrow_nodes() {
    // Narrow nodes change at 128 symbols, at 256, at counts of 24 and 48, and at 63 such counts.
    for letters in [18, 60, 66, 110, 124, 130, 245] {
        let alphabet: Vec<u8> = (0..letters).collect();
        check(&many(letters.into(), 17, 32 * alphabet.len(), |random, len| {
            draw(random, &alphabet, len)
        }));
    }
}

#[test]
fn queries_around_the_longest_whose_edges_hold_their_sources() {
    let text = prose(&mut Rng::with_seed(15), 4000);
    // A run after another byte has two states for each of its bytes, the most that any text has.
    let run = |len: usize| [vec![b'a'; len - 1], b"b".into()].concat();
    let prose = (2044..2050).map(|len| text[len - 2044..][..len].into());
    check(&prose.chain((2045..2049).map(run)).chain([text[1500..].into(), run(9)]).collect());
}

#[test]
fn skewed_counts_that_overflow_the_header_code() {
    check(&many(9, 40, 2500, |random, len| {
        let spread = 4.0 + 40.0 * random.f64();
        (0..len).map(|_| ((-random.f64().ln() * spread) as u8).wrapping_mul(37)).collect()
    }));
}

#[test]
fn fibonacci_counts_that_overflow_the_literal_code() {
    let texts = (0..6).map(|seed| {
        // 48 common bytes, then rarer and rarer ones, in an order that repeats no three.
        let mut random = Rng::with_seed(seed);
        let mut pool: Vec<u8> = (0..13_000).map(|_| random.u8(64..112)).collect();
        for (byte, count) in (0..).zip([1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144]) {
            pool.extend(std::iter::repeat_n(byte, count));
        }
        random.shuffle(&mut pool);
        let (mut text, mut seen) = (vec![64, 65], std::collections::HashSet::new());
        let mut add = |byte| {
            let is_new = seen.insert([text[text.len() - 2], text[text.len() - 1], byte]);
            text.extend(is_new.then_some(byte));
            is_new
        };
        for byte in pool {
            while !add(byte) {
                add(random.u8(64..112));
            }
        }
        // The tree wanted to be deeper: the limit gives the three rarest bytes one length.
        let steps = trace(Spec::named("gzip", None).unwrap().parser().0, &text, &Run::unwatched(1))
            .unwrap()
            .steps;
        assert!(steps.iter().all(|step| text[step.start] > 2 || step.code_bits == 15.0));
        text
    });
    check(&[texts.collect(), many(10, 10, 3, prose)].concat());
}

#[test]
fn three_byte_matches_around_4096_back() {
    let texts = (4085..4100).map(|len| {
        let mut text =
            draw(&mut Rng::with_seed(len as u64), b"abcdefghijklmnopqrstuvwxyz0123456789", len);
        text[1..4].copy_from_slice(b"<=>");
        text.extend(b"[|]");
        text
    });
    check(&texts.chain([b"<=>".into(), b".<=>.".into(), b"..[|]".into()]).collect());
}

#[test]
fn around_one_block_of_symbols() {
    // No three bytes repeat, so every byte is a token.
    let literals = |len: usize| {
        (0..len).map(|at| if at % 2 == 0 { at / 256 + 128 } else { at / 2 % 128 } as u8).collect()
    };
    let mut texts: Texts = (16_378..16_386).map(literals).collect();
    texts.extend((0..6).map(|len| b"\xF0\xF1\xF2\xF3\xF4"[..len].into()));
    check(&texts);
}

#[test]
fn around_the_window() {
    let text = prose(&mut Rng::with_seed(11), 33_000);
    let lens = [1, 2, 100, 16_251, 16_252, 16_253, 16_254, 16_384, 32_503, 32_504, 32_506, 32_768];
    check(&lens.into_iter().map(|len| text[..len].into()).collect());
}

#[test]
fn sources_at_the_edge_of_the_window() {
    // In a pair of a long text and a short one, the marks stand 32,503 to 32,508 bytes apart.
    let filler = |seed, len| prose(&mut Rng::with_seed(seed), len);
    let marked = |before: usize, seed, len: usize| {
        let mut text = filler(seed, len);
        text[before..before + 12].copy_from_slice(b"<MARK:12345>");
        text
    };
    let mut texts: Texts = (0..6).map(|shift| marked(12_552 + shift, 20, 13_000)).collect();
    texts.extend([marked(50, 21, 20_000), [marked(50, 22, 19_990), b"<MARK:9999".into()].concat()]);
    check_with("gzip", None, b" ", &texts);
}

#[test]
fn around_the_chain_limit() {
    let texts = [300, 500, 512, 520, 1000, 2040, 2100].map(|count| {
        // Each record begins alike, and the last ones repeat the first from far down the chain.
        let mut random = Rng::with_seed(count as u64);
        let mut text: Vec<u8> =
            (0..count).flat_map(|_| [b"key".into(), noise(&mut random, 2)].concat()).collect();
        text.extend_from_within(5..45);
        text.extend_from_within(4..90);
        text
    });
    check(&texts.into());
}

#[test]
fn traced_bits_add_up_to_the_compressed_length() {
    let run = Run::unwatched(1);
    let mut kinds = std::collections::BTreeSet::new();
    for text in [many(12, 30, 400, prose), many(13, 10, 400, noise)].concat() {
        for (name, bits_per_unit) in [("gzip", 8.0), ("lz77", 1.0)] {
            let traced = trace(Spec::named(name, None).unwrap().parser().0, &text, &run).unwrap();
            let bits: f64 =
                traced.steps.iter().map(|step| step.code_bits + f64::from(step.extra_bits)).sum();
            let length = Spec::named(name, None).unwrap().codec().length(&text, &run).unwrap();
            assert!((bits + traced.overhead_bits - length * bits_per_unit).abs() < 1e-6);
            assert!((0.0..800.0).contains(&traced.overhead_bits));
            assert_eq!(traced.steps.iter().map(|step| step.length).sum::<usize>(), text.len());
            kinds.extend(traced.blocks);
        }
    }
    assert_eq!(kinds, ["dynamic", "fixed", "stored"].into());
}
