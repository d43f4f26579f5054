//! Matches that run across the seam between a head and a tail.
//!
//! Every other match lies within one half, or copies from within the head to within the tail. A
//! match can cross only at the distance of a [`SeamRepeat`](super::prepared::SeamRepeat), and real
//! text has few.
//!
//! The head "a red fox, a red " ends in "a red ", which also stands eleven bytes earlier, before an
//! "f". So if the tail starts with "fox", one match at distance eleven covers "a red fox".

use super::prepared::{Head, Tail, byte, pack_match};
use crate::lz77::MAX_MATCH;

/// Offers each crossing match to `offer(position in the pair, packed)`. Returns false, having given
/// up, if the pair is so periodic that another way is cheaper.
#[inline]
pub fn cross(head: &Head, tail: &Tail, overlap: usize, offer: impl FnMut(usize, i32)) -> bool {
    let (x, y) = (head.entries.all(), tail.entries.all());
    let Some(&first) = y.get(overlap) else { return true };
    let (last, first) = (byte(x[x.len() - overlap - 1]), byte(first));
    if head.repeats.may_continue_with(first) | tail.repeats.may_continue_with(last) {
        return follow_repeats(head, tail, overlap, (last, first), offer);
    }
    true
}

fn follow_repeats(
    head: &Head,
    tail: &Tail,
    overlap: usize,
    (last, first): (u8, u8),
    mut offer: impl FnMut(usize, i32),
) -> bool {
    let (x, y) = (head.entries.all(), tail.entries.all());
    let seam = x.len();
    // Past a few steps for each byte of the pair, the long parser is the quicker way.
    let mut budget = 1024 + 4 * (x.len() + y.len()) as isize;
    // The bytes `distance` apart agree from `before` bytes before position `at` to `after` after.
    let mut run = |at: usize, distance: usize, before: usize, after: usize| {
        for back in (overlap + 1..=before).take_while(|back| at - back >= head.settled) {
            offer(at - back, pack_match((back + after).min(MAX_MATCH), distance));
        }
        budget -= (before + after) as isize;
        budget > 0
    };

    // First the matches whose copied bytes cross the seam.
    let copies = head.repeats.continued_by(first).all(|repeat| {
        let distance = usize::from(repeat.distance);
        let after = shared(x[seam - distance..].iter().chain(&y[overlap..]), y[overlap..].iter());
        run(seam, distance, repeat.length.into(), after)
    });
    // Then the matches whose source crosses the seam.
    copies
        && tail.repeats.continued_by(last).all(|repeat| {
            let distance = usize::from(repeat.distance);
            let before = shared(x[1..].iter().rev(), y[..overlap + distance].iter().rev());
            run(seam + distance, distance, before, repeat.length.into())
        })
}

fn shared<'a>(a: impl Iterator<Item = &'a i32>, b: impl Iterator<Item = &'a i32>) -> usize {
    a.zip(b).take(MAX_MATCH).take_while(|&(&a, &b)| byte(a) == byte(b)).count()
}
