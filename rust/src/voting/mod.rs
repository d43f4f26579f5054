//! The vote of a query's nearest training rows.
//!
//! There are `k` places, and rows fill them from the nearest outwards. The rows at the distance of
//! the `k`-th share the remaining places equally, whether they are copies of one text or different
//! texts. A row's position is used only to list the neighbours, so the order of the training rows
//! changes no result.

mod ballot;
mod ties;

pub use ballot::{Ballot, Labels, RowGroup};
pub use ties::{SettledBy, TieBreak};

use crate::error::{Error, Result};

/// Sums this close, relative to their size, differ only by rounding: 0.1 + 0.2 ties with 0.3.
const ROUNDING: f64 = 1e-9;

/// The winner of a tie is raised by this share, so that it has the largest probability.
const WINNING_MARGIN: f64 = 1e-12;

/// A smaller distance is inverted as if it were this one, so that sums of inverses stay finite.
const LEAST_DISTANCE: f64 = 1e-100;

#[derive(Clone, Copy, PartialEq)]
pub enum Weighting {
    /// The distance of the first row beyond the `k`, less the row's own.
    Linear,
    Uniform,
    InverseDistance,
}

impl Weighting {
    pub const NAMES: [(&str, Self); 3] =
        [("linear", Self::Linear), ("uniform", Self::Uniform), ("distance", Self::InverseDistance)];
}

pub struct Rules<'a> {
    pub k: usize,
    pub weighting: Weighting,
    pub tie_break: TieBreak,
    /// The summed sample weight of each class.
    pub class_sizes: &'a [f64],
    /// A factor above zero on the votes for each class.
    pub class_factors: Option<&'a [f64]>,
    pub seed: u32,
}

/// The votes for one class.
pub struct ClassVotes {
    pub class: usize,
    /// The class's share of all votes.
    pub share: f64,
    /// Whether no class has more votes, before any tie is broken.
    pub leads: bool,
}

pub struct Outcome {
    /// The classes that got votes, in order.
    pub classes: Vec<ClassVotes>,
    /// The winner's position in `classes`.
    pub winner: usize,
    pub settled_by: SettledBy,
    /// Whether the copies of the query decided the vote alone.
    pub by_copies: bool,
    pub total_weight: f64,
    /// The number of rows that voted. Ties and copies can make it larger than `k`.
    pub voting_rows: usize,
    /// The first `k` rows by (distance, row), each with the weight of its vote. Copies of the query
    /// that decided the vote are among them in any case.
    pub listed: Vec<(RowGroup, f64)>,
}

/// The vote of one voter.
struct Vote<'a> {
    voter: &'a RowGroup,
    weight: f64,
}

impl Rules<'_> {
    pub fn count(&self, ballot: &Ballot) -> Result<Outcome> {
        let Ballot { nearest, copies, checksum } = ballot;
        let by_copies = self.weighting != Weighting::Uniform && !copies.groups.is_empty();
        let least = nearest.groups.first().map_or(0.0, |first| first.distance);
        let beyond = nearest.groups.iter().find(|it| it.nearer_rows + it.tied_rows > self.k);
        let weigh = |voter: &RowGroup| {
            let by_distance = match by_copies {
                true => 1.0,
                false => self.distance_weight(voter.distance, least, beyond.map(|it| it.distance)),
            };
            let factor = self.class_factors.map_or(1.0, |factors| factors[voter.class]);
            self.place(voter) * by_distance * voter.weight * factor
        };

        let voters = if by_copies { &copies.groups } else { &nearest.groups };
        let voters = voters.iter().take_while(|voter| voter.nearer_rows < self.k);
        let mut votes: Vec<_> = voters.map(|voter| Vote { voter, weight: weigh(voter) }).collect();
        votes.retain(|vote| vote.weight > 0.0);
        // The sort is stable, so each class's votes stay nearest first.
        votes.sort_by_key(|vote| vote.voter.class);
        let by_class: Vec<_> = votes.chunk_by(|a, b| a.voter.class == b.voter.class).collect();
        let mut sums: Vec<f64> =
            by_class.iter().map(|of| of.iter().map(|it| it.weight).sum()).collect();

        let top = sums.iter().copied().fold(0.0, f64::max);
        if !(top.is_normal() && (top * sums.len() as f64).is_finite()) {
            let message =
                "the votes cannot be added up: sample_weight or class_weight is too extreme";
            return Err(Error::Invalid(message.into()));
        }
        let leads: Vec<_> = sums.iter().map(|&sum| sum >= top * (1.0 - ROUNDING)).collect();
        let leaders: Vec<_> = (0..sums.len()).filter(|&class| leads[class]).collect();
        let (mut winner, mut settled_by) = (leaders[0], SettledBy::Majority);
        if leaders.len() > 1 {
            leaders.iter().for_each(|&leader| sums[leader] = top);
            (winner, settled_by) = ties::settle(self, &by_class, leaders, *checksum);
            sums[winner] *= 1.0 + WINNING_MARGIN;
        }
        let total_weight = sums.iter().sum();
        let classes = by_class.iter().zip(sums).zip(leads).map(|((votes, sum), leads)| {
            ClassVotes { class: votes[0].voter.class, share: sum / total_weight, leads }
        });

        let weighed = |voter: &RowGroup| (*voter, weigh(voter));
        let mut listed: Vec<_> = nearest.listed.iter().take(self.k).map(weighed).collect();
        if by_copies {
            listed = copies.listed.iter().take(self.k).map(weighed).collect();
            // If places are left, every copy is listed. The nearest other rows fill those places.
            let others = nearest.listed.iter().filter(|other| {
                copies.listed.binary_search_by_key(&other.row, |copy| copy.row).is_err()
            });
            listed.extend(others.take(self.k - listed.len()).map(|&other| (other, 0.0)));
            listed
                .sort_by(|a, b| a.0.distance.total_cmp(&b.0.distance).then(a.0.row.cmp(&b.0.row)));
        }
        Ok(Outcome {
            classes: classes.collect(),
            winner,
            settled_by,
            by_copies,
            total_weight,
            voting_rows: votes.iter().map(|vote| vote.voter.rows).sum(),
            listed,
        })
    }

    /// The part of a place that each of the voter's rows holds.
    fn place(&self, voter: &RowGroup) -> f64 {
        (self.k - voter.nearer_rows).min(voter.tied_rows) as f64 / voter.tied_rows as f64
    }

    /// `least` is the distance of the nearest row, and `beyond` that of row `k + 1`.
    fn distance_weight(&self, distance: f64, least: f64, beyond: Option<f64>) -> f64 {
        match (self.weighting, beyond) {
            (Weighting::Linear, Some(beyond)) if beyond > least => beyond - distance,
            // Linear weights that are undefined, or would all be zero, become uniform.
            (Weighting::Linear | Weighting::Uniform, _) => 1.0,
            // As a distance falls to zero, its inverse takes the whole vote.
            (Weighting::InverseDistance, _) if least <= 0.0 => f64::from(distance <= 0.0),
            (Weighting::InverseDistance, _) => distance.max(LEAST_DISTANCE).recip(),
        }
    }
}
