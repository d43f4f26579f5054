//! The mixture's phrase weights: how they are trained, and how a text is scored with them.
//!
//! A text's score under a class is a weighted sum over the text's [`phrases`]. Training puts the
//! texts in a [`matrix`] and fits two models to it: an [`ngram_model`], which counts, and an
//! [`svm`]. The [`trainer`] reports what each model says of held-out texts, from which the Python
//! layer learns how much to trust each. Both models are linear, so [`merging`] can add them up into
//! one pruned [`phrase_table`], which is all that prediction needs.

mod hashing;
mod key_index;
mod matrix;
mod merging;
mod ngram_model;
pub mod phrase_table;
mod phrases;
mod svm;
mod tokens;
pub mod trainer;

pub use hashing::text_key;
pub use ngram_model::VIEWS;

use super::Class;

/// A row of the matrix with its label.
#[derive(Clone, Copy)]
struct Example {
    row: usize,
    class: Class,
    weight: f32,
}
