//! Holding rows out of training, and recording what the two models say of them.

use super::examples::Examples;
use super::matrix::Matrix;
use super::ranking::highest;
use super::table::{Scored, Scorer};
use super::trainer::Trained;
use crate::class_models::Class;
use crate::error::Result;
use crate::threads::Run;

/// Further folds are trained until this many rows have been held out, or this many bytes trained on.
const ENOUGH_ROWS: usize = 1000;
const ENOUGH_BYTES: usize = 4_000_000;
/// A row is recorded under its own classes, under this many that either model scores highest, and
/// under a sample of the others.
const TOP_CLASSES: usize = 12;
const SAMPLED_CLASSES: usize = 12;
/// Two texts are near-copies if each has this share of the other's distinct tokens.
const SHARED_TOKENS: f32 = 0.75;

/// One class of a held-out row.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub class: Class,
    pub is_own: bool,
    /// The number of classes that it stands for.
    pub multiplicity: f32,
    /// The SVM's score, the naive Bayes score, and the log of the class's share of the rows.
    pub features: [f32; 3],
}

pub struct HeldOutRow {
    pub weight: f32,
    pub coverage: f32,
    /// The row's own classes come first.
    pub candidates: Vec<Candidate>,
    /// The features' means over all classes.
    pub means: [f32; 3],
}

/// The rows of each fold that is worth a training. A fold has at most about `most` rows.
///
/// A text shares its fold with its near-copies, which would give its label away. Each fold takes
/// equally from all classes, so that their sizes give no label away either.
pub fn folds(matrix: &Matrix, examples: &Examples, most: usize) -> Vec<Vec<u32>> {
    let mut rows: Vec<(u32, u32)> =
        near_copy_groups(matrix, examples).into_iter().zip(0..).collect();
    rows.sort_unstable();
    let mut groups: Vec<_> = rows.chunk_by(|a, b| a.0 == b.0).collect();
    groups.sort_by_cached_key(|group| examples.labels[group[0].1 as usize].first().copied());

    let count = (rows.len() / ENOUGH_ROWS).clamp(5, 10).max(rows.len() / most);
    let bytes: usize = examples.texts.iter().map(|text| text.len()).sum();
    let used = (ENOUGH_ROWS * count)
        .div_ceil(rows.len() + ENOUGH_ROWS / 2)
        .min(1 + ENOUGH_BYTES / (bytes + 1))
        .min(count);
    let fold = |fold: usize| {
        let mut held: Vec<u32> = groups
            .iter()
            .skip(fold)
            .step_by(count)
            .flat_map(|group| *group)
            .map(|&(_, row)| row)
            .collect();
        held.sort_unstable();
        held
    };
    (0..used).map(fold).filter(|held| (1..rows.len()).contains(&held.len())).collect()
}

/// For each row, the first row that is linked to it by a chain of copies or near-copies.
fn near_copy_groups(matrix: &Matrix, examples: &Examples) -> Vec<u32> {
    // Tokens that occur once, such as reference numbers, are not among a row's entries.
    let tokens = |row: u32| {
        let entries = &matrix.rows[row as usize];
        &entries[..entries.partition_point(|entry| entry.item() < matrix.tokens.len())]
    };
    let are_near = |a: u32, b: u32| {
        let (ours, theirs) = (tokens(a), tokens(b));
        let shared = ours.iter().filter(|entry| {
            theirs.binary_search_by_key(&entry.item(), |other| other.item()).is_ok()
        });
        shared.count() as f32 >= SHARED_TOKENS * ours.len().max(theirs.len()) as f32
    };
    // An edit leaves two of a text's three rarest tokens, so only rows that share two are compared.
    let mut keys = Vec::new();
    for row in 0..matrix.rows.len() as u32 {
        if let Some(rarest) = tokens(row).last_chunk::<3>() {
            let [a, b, c] = rarest.map(|entry| entry.item() as u32);
            keys.extend([(a, b, row), (a, c, row), (b, c, row)]);
        }
    }
    keys.sort_unstable();

    let mut parents: Vec<u32> = (0..matrix.rows.len() as u32).collect();
    let root = |parents: &mut [u32], mut row: u32| {
        while parents[row as usize] != row {
            parents[row as usize] = parents[parents[row as usize] as usize];
            row = parents[row as usize];
        }
        row
    };
    let copies =
        (1..matrix.rows.len()).filter(|&row| examples.texts[row - 1] == examples.texts[row]);
    let candidates = keys.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).flat_map(|same| {
        (1..same.len()).flat_map(move |at| {
            same[at.saturating_sub(4)..at].iter().map(move |before| (before.2, same[at].2))
        })
    });
    for (a, b) in copies.map(|row| (row as u32 - 1, row as u32)).chain(candidates) {
        let (first, second) = (root(&mut parents, a), root(&mut parents, b));
        if first != second && are_near(a, b) {
            parents[first.max(second) as usize] = first.min(second);
        }
    }
    (0..parents.len() as u32).map(|row| root(&mut parents, row)).collect()
}

/// Scores `rows` with the SVM and with naive Bayes, which were not trained on them.
pub fn record(
    examples: &Examples,
    rows: &[u32],
    [svm, bayes]: [&Trained; 2],
    log_shares: &[f32],
    run: &Run,
) -> Result<Vec<HeldOutRow>> {
    let mean = |scores: &[f32]| {
        scores.iter().map(|&score| f64::from(score)).sum::<f64>() as f32 / scores.len() as f32
    };
    let (classes, mean_share) = (examples.classes, mean(log_shares));
    let parts = run.map((rows.len() * (5000 + classes)) as u64, rows.chunks(64), |rows| {
        let [mut svm, mut bayes] =
            [svm, bayes].map(|model| Scorer::new(&model.table, &model.intercepts));
        let mut best = Vec::new();
        let record_row = |&row: &u32| {
            let text = examples.texts[row as usize];
            let (Scored { scores: svm, coverage }, bayes) =
                (svm.score(text, run)?, bayes.score(text, run)?.scores);
            let labels = &examples.labels[row as usize];
            let mut chosen = labels.to_vec();
            for scores in [svm, bayes] {
                highest(scores, TOP_CLASSES, f32::MIN, &mut best);
                best.retain(|(class, _)| !chosen.contains(class));
                chosen.extend(best.iter().map(|&(class, _)| class));
            }
            let (certain, step) = (chosen.len(), (classes / SAMPLED_CLASSES).max(1));
            let sample = (row as usize % step..classes).step_by(step).map(|class| class as Class);
            chosen.extend(sample.filter(|class| !chosen.contains(class)).collect::<Vec<_>>());
            let candidate = |(at, &class): (usize, &Class)| Candidate {
                class,
                is_own: at < labels.len(),
                multiplicity: if at < certain { 1.0 } else { step as f32 },
                features: [svm, bayes, log_shares].map(|scores| scores[usize::from(class)]),
            };
            Ok(HeldOutRow {
                coverage,
                weight: examples.weights[row as usize],
                candidates: chosen.iter().enumerate().map(candidate).collect(),
                means: [mean(svm), mean(bayes), mean_share],
            })
        };
        rows.iter().map(record_row).collect::<Result<Vec<_>>>()
    })?;
    Ok(parts.into_iter().flatten().collect())
}
