//! The highest of a text's scores.

use crate::class_models::Class;

/// Writes to `best` the `count` highest `scores` above `floor` with their classes, the highest
/// first. Of equal scores, the first class wins.
pub fn highest(scores: &[f32], count: usize, mut floor: f32, best: &mut Vec<(Class, f32)>) {
    let order = |a: &(Class, f32), b: &(Class, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    best.clear();
    if count == 1 {
        let first = (0..=Class::MAX)
            .zip(scores.iter().copied())
            .reduce(|a, b| if b.1 > a.1 { b } else { a });
        return best.extend(first.filter(|&(_, score)| score > floor));
    }
    for (chunk, scores) in scores.chunks(32).enumerate() {
        if !scores.iter().fold(false, |any, &score| any | (score > floor)) {
            continue;
        }
        let classes =
            scores.iter().enumerate().map(|(at, &score)| ((32 * chunk + at) as Class, score));
        best.extend(classes.filter(|&(_, score)| score > floor));
        if count > 0 && best.len() >= 2 * count {
            floor = best.select_nth_unstable_by(count - 1, order).1.1;
            best.truncate(count);
        }
    }
    best.sort_unstable_by(order);
    best.truncate(count);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_what_a_stable_sort_does() {
        let (mut random, mut best) = (fastrand::Rng::with_seed(5), Vec::new());
        for count in 0..40 {
            let scores: Vec<f32> =
                (0..random.usize(..300)).map(|_| random.u8(..30).into()).collect();
            let mut expected: Vec<_> =
                (0..).zip(scores.clone()).filter(|pair| pair.1 > 9.0).collect();
            expected.sort_by(|a, b| b.1.total_cmp(&a.1));
            expected.truncate(count);
            highest(&scores, count, 9.0, &mut best);
            assert_eq!(best, expected);
        }
    }
}
