//! Training the n-gram model and the SVM, on a part of the texts or on all of them.

use super::Example;
use super::matrix::{PhraseMatrix, TextRow};
use super::merging::{MergedModel, merge_and_prune};
use super::ngram_model::{NgramModel, VIEWS};
use super::phrases::PHRASE_KINDS;
use super::svm::{BLOCK_CLASSES, Problem};
use crate::class_models::Class;
use crate::error::Result;
use crate::threads::Run;

/// The features of a text and a class: the savings by kind and view, then the SVM's margin.
pub const FEATURES: usize = PHRASE_KINDS * VIEWS + 1;

/// A held-out text's own class is compared with this many other classes, those with the highest
/// margins. The rest are divided by rank into as many strata, each represented by one class.
const TOP_OTHER_CLASSES: usize = 10;

/// What a model says of one text that it was not trained on.
pub struct HeldOutText {
    /// The text's own class, then a sample of the others.
    pub classes: Vec<Class>,
    /// For each of those classes, the number of classes that it stands for.
    pub multiplicities: Vec<f32>,
    pub features: Vec<[f32; FEATURES]>,
}

/// Labelled texts, cut into phrases once for any number of trainings.
pub struct Trainer {
    matrix: PhraseMatrix,
    examples: Vec<Example>,
    classes: usize,
}

impl Trainer {
    pub fn new(
        texts: &[&[u8]],
        labels: &[Class],
        weights: &[f32],
        classes: usize,
        start_boost: f32,
        words_only: bool,
        run: &Run,
    ) -> Result<Self> {
        let examples = labels.iter().zip(weights).enumerate();
        let examples = examples.map(|(row, (&class, &weight))| Example { row, class, weight });
        Ok(Self {
            matrix: PhraseMatrix::new(texts, start_boost, words_only, run)?,
            examples: examples.collect(),
            classes,
        })
    }

    /// Trains on the examples outside `fold`, and describes those inside it.
    pub fn hold_out(&self, fold: &[bool], run: &Run) -> Result<Vec<HeldOutText>> {
        let (held, rest): (Vec<Example>, Vec<Example>) =
            self.examples.iter().partition(|example| fold[example.row]);
        let ngrams = NgramModel::new(&self.matrix, &rest, self.classes, run)?;
        let problem = Problem::new(&self.matrix, &ngrams, &rest);
        let blocks = 0..self.classes.div_ceil(BLOCK_CLASSES);
        let margins = run.map(20 * self.matrix.nnz() * blocks.len() as u64, blocks, |block| {
            let block = problem.solve(block, run)?;
            let rows =
                held.iter().map(|example| self.matrix.rows[example.row].shared_and_private().0);
            Ok(rows.map(|entries| block.margins(entries)).collect::<Vec<_>>())
        })?;
        run.map(10 * self.matrix.nnz(), held.iter().enumerate(), |(index, example)| {
            let margins: Vec<f32> =
                margins.iter().flat_map(|block| block[index]).take(self.classes).collect();
            Ok(self.describe(&self.matrix.rows[example.row], example.class, &margins, &ngrams))
        })
    }

    /// Trains on all examples, and makes one table of the features under their `weights`.
    ///
    /// The table takes at most `max_bytes`, and leaves out the least important weights as long as
    /// they hold no more than the share `negligible` of the importance of all.
    pub fn finish(
        &self,
        weights: &[f32; FEATURES],
        max_bytes: usize,
        negligible: f64,
        run: &Run,
    ) -> Result<MergedModel> {
        let ngrams = NgramModel::new(&self.matrix, &self.examples, self.classes, run)?;
        let problem = Problem::new(&self.matrix, &ngrams, &self.examples);
        merge_and_prune(
            &self.matrix,
            &ngrams,
            &problem,
            self.classes,
            weights,
            (max_bytes, negligible),
            run,
        )
    }

    fn describe(
        &self,
        row: &TextRow,
        own: Class,
        margins: &[f32],
        ngrams: &NgramModel,
    ) -> HeldOutText {
        let (classes, multiplicities) = sample_classes(own, margins);
        // The classes outside the sample share one last row, which is dropped.
        let mut features = vec![[0.0; FEATURES]; classes.len() + 1];
        let mut places = vec![classes.len() as u8; self.classes];
        for (place, &class) in classes.iter().enumerate() {
            places[usize::from(class)] = place as u8;
            features[place][FEATURES - 1] = margins[usize::from(class)];
        }
        for entry in row.shared_and_private().0 {
            let column = entry.column as usize;
            let summary = &ngrams.summaries[column];
            let first = VIEWS * usize::from(self.matrix.columns[column].kind);
            let views = summary.views.map(|view| view * entry.value);
            for saving in ngrams.savings(column) {
                let sums = &mut features[usize::from(places[usize::from(saving.class)])][first..];
                sums.iter_mut().zip(views).for_each(|(sum, view)| *sum += view * saving.nats);
            }
        }
        features.pop();
        HeldOutText { classes, multiplicities, features }
    }
}

/// The classes that a softmax over all classes is estimated from, and how many each stands for.
fn sample_classes(own: Class, margins: &[f32]) -> (Vec<Class>, Vec<f32>) {
    let mut others: Vec<Class> =
        (0..margins.len() as Class).filter(|&class| class != own).collect();
    others.sort_by(|&a, &b| margins[usize::from(b)].total_cmp(&margins[usize::from(a)]));
    let (mut classes, mut multiplicities, mut start) = (vec![own], vec![1.0], 0);
    for left in (1..=others.len().min(2 * TOP_OTHER_CLASSES)).rev() {
        // The strata grow geometrically, so that the last one ends with the last rival.
        let growth = (others.len() as f64 / start.max(1) as f64).powf(1.0 / left as f64);
        let end = if start < TOP_OTHER_CLASSES {
            start + 1
        } else {
            (start as f64 * growth).round() as usize
        };
        let end = end.clamp(start + 1, others.len() + 1 - left);
        classes.push(others[(start + end) / 2]);
        multiplicities.push((end - start) as f32);
        start = end;
    }
    (classes, multiplicities)
}
