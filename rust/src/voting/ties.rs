//! Choosing among classes whose votes are equal.

use super::{ROUNDING, Rules, Vote};

#[derive(Clone, Copy)]
pub enum TieBreak {
    /// Drop the furthest neighbours until one class leads.
    Decrement,
    /// The class with the nearest voter wins.
    Nearest,
    /// The class whose voters have the least summed distance wins.
    Distance,
    /// The largest class wins.
    Prior,
    /// The seed and the query decide a draw.
    Random,
}

impl TieBreak {
    pub const NAMES: [(&str, Self); 5] = [
        ("decrement", Self::Decrement),
        ("nearest", Self::Nearest),
        ("distance", Self::Distance),
        ("prior", Self::Prior),
        ("random", Self::Random),
    ];
}

/// The step that settled a vote. Each step sees only the classes that the one before left tied.
#[derive(Clone, Copy)]
pub enum SettledBy {
    Majority,
    /// The chosen [`TieBreak`].
    Rule,
    NearerNeighbour,
    LargerClass,
    FirstLabel,
}

/// Returns the winner among `leaders`, and the step that chose it. Both `leaders` and the winner are
/// positions in `by_class`, which holds each class's votes, nearest first.
pub(super) fn settle(
    rules: &Rules,
    by_class: &[&[Vote]],
    mut leaders: Vec<usize>,
    query_checksum: u32,
) -> (usize, SettledBy) {
    let nearest = |leader: usize| by_class[leader][0].voter.distance;
    let largest = |leader: usize| -rules.class_sizes[by_class[leader][0].voter.class];
    let summed_distance = |leader: usize| {
        let voters = by_class[leader].iter().map(|vote| vote.voter);
        voters.map(|voter| rules.place(voter) * voter.weight * voter.distance).sum()
    };
    let is_settled = match rules.tie_break {
        TieBreak::Decrement => drop_furthest(&mut leaders, by_class),
        TieBreak::Nearest => keep_least(&mut leaders, nearest),
        TieBreak::Distance => keep_least(&mut leaders, summed_distance),
        TieBreak::Prior => keep_least(&mut leaders, largest),
        TieBreak::Random => {
            // In this order, the labels' names matter only where nothing else tells classes apart.
            leaders.sort_by(|&a, &b| {
                nearest(a).total_cmp(&nearest(b)).then(largest(a).total_cmp(&largest(b)))
            });
            let draw = split_mix(u64::from(rules.seed) << 32 | u64::from(query_checksum));
            return (leaders[(draw % leaders.len() as u64) as usize], SettledBy::Rule);
        }
    };
    let settled_by = if is_settled {
        SettledBy::Rule
    } else if keep_least(&mut leaders, nearest) {
        SettledBy::NearerNeighbour
    } else if keep_least(&mut leaders, largest) {
        SettledBy::LargerClass
    } else {
        SettledBy::FirstLabel
    };
    (leaders[0], settled_by)
}

/// Keeps the leaders of the least rank, and returns whether only one is left.
fn keep_least(leaders: &mut Vec<usize>, rank: impl Fn(usize) -> f64) -> bool {
    let least = leaders.iter().map(|&leader| rank(leader)).fold(f64::INFINITY, f64::min);
    leaders.retain(|&leader| rank(leader) <= least + least.abs() * ROUNDING);
    leaders.len() == 1
}

/// Drops the voters at the greatest distance together, again and again. The leaders start level, so
/// those that lose least stay in the lead. Returns whether only one is left.
fn drop_furthest(leaders: &mut Vec<usize>, by_class: &[&[Vote]]) -> bool {
    let mut left = by_class.to_vec();
    let last_distance = |votes: &[Vote]| votes.last().map(|vote| vote.voter.distance);
    while let Some(furthest) =
        leaders.iter().filter_map(|&leader| last_distance(left[leader])).reduce(f64::max)
    {
        let loses = |votes: &[Vote]| last_distance(votes) == Some(furthest);
        let loss = |votes: &[Vote]| if loses(votes) { votes[votes.len() - 1].weight } else { 0.0 };
        if keep_least(leaders, |leader| loss(left[leader])) {
            return true;
        }
        for &leader in leaders.iter() {
            let votes = left[leader];
            left[leader] = &votes[..votes.len() - usize::from(loses(votes))];
        }
    }
    false
}

/// One step of the SplitMix64 generator.
fn split_mix(state: u64) -> u64 {
    let x = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}
