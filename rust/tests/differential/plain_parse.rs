//! The parse with no window, written as plainly as it can be. It shares no code with the kernel.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

/// A token's length and distance. A literal is `(1, 0)`. A copy of 258 bytes or more has the
/// distance of its first 258.
pub type Token = (usize, usize);

pub fn parse(text: &[u8]) -> Vec<Token> {
    let mut places: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for (at, gram) in text.windows(3).enumerate().skip(1) {
        places.entry(gram).or_default().push(at);
    }
    let longest_match = |at: usize| {
        let sources = text.get(at..at + 3).and_then(|gram| places.get(gram));
        let matches =
            sources.into_iter().flatten().take_while(|&&source| source < at).map(|&source| {
                let pairs = text[source..].iter().zip(&text[at..]).take(258);
                (pairs.take_while(|(a, b)| a == b).count(), at - source)
            });
        // The last of the equally long matches is the nearest.
        let best = matches.max_by_key(|&(length, _)| length);
        best.filter(|&(length, distance)| length > 3 || distance <= 4096).unwrap_or((1, 0))
    };
    let (mut tokens, mut at, mut before) = (Vec::<Token>::new(), 0, 0);
    while at < text.len() {
        let here = longest_match(at);
        let token = if longest_match(at + 1).0 > here.0 { (1, 0) } else { here };
        match tokens.last_mut() {
            Some(copy) if before == 258 && token.1 > 0 => copy.0 += token.0,
            _ => tokens.push(token),
        }
        (at, before) = (at + token.0, token.0);
    }
    tokens
}

/// The symbol and the extra bits of `value`, where the first `2 * step` symbols stand for one value
/// each, and after them the extra bits grow by one every `step` symbols.
fn symbol_of(value: usize, step: usize) -> (usize, usize) {
    let (mut symbol, mut end) = (0, 0);
    loop {
        let extra = (symbol / step).max(1) - 1;
        end += 1 << extra;
        if value < end {
            return (symbol, extra);
        }
        symbol += 1;
    }
}

/// The counts of the two alphabets' symbols and the extra bits, for a block that starts `text`.
pub fn symbols(text: &[u8], tokens: &[Token]) -> ([Vec<usize>; 2], usize) {
    let (mut first, mut second, mut extra, mut at) = (vec![0; 286], vec![0; 64], 0, 0);
    first[256] = 1;
    for &(length, distance) in tokens {
        if distance == 0 {
            first[usize::from(text[at])] += 1;
        } else {
            let of_length = if length >= 258 { (28, 0) } else { symbol_of(length - 3, 4) };
            let of_distance = symbol_of(distance - 1, 2);
            first[257 + of_length.0] += 1;
            second[of_distance.0] += 1;
            extra += of_length.1 + of_distance.1;
        }
        at += length;
    }
    let used = |counts: Vec<usize>| counts.into_iter().filter(|&count| count > 0).collect();
    ([used(first), used(second)], extra)
}

pub fn entropy_bits(counts: &[usize]) -> f64 {
    let total = counts.iter().sum::<usize>() as f64;
    counts.iter().map(|&count| count as f64 * (total / count as f64).log2()).sum()
}

/// The bits of the symbols under a Huffman code.
pub fn huffman_bits(counts: &[usize]) -> usize {
    let (mut heap, mut bits): (BinaryHeap<_>, _) =
        (counts.iter().copied().map(Reverse).collect(), 0);
    while let (Some(Reverse(least)), Some(Reverse(next))) = (heap.pop(), heap.pop()) {
        bits += least + next;
        heap.push(Reverse(least + next));
    }
    bits
}
