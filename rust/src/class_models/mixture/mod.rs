//! The mixture: a linear model over hashed phrases.
//!
//! 1. A text is cut into weighted [`phrases`].
//! 2. Each class has a weight for a phrase: that of its [`svm`] against the rest, plus that of naive
//!    Bayes ([`statistics`]). The [`trainer`] finds them, and [`pruning`] makes them one [`table`].
//! 3. A class's score is its bias, plus the weights of the text's phrases over the text's norm.
//! 4. One [`calibration`], fitted on [`held_out`] rows, blends the two models and turns the scores
//!    into probabilities.
//!
//! [`fit`] trains a [`model`]. No result depends on the processor, the threads or the rows' order.

pub mod calibration;
pub mod examples;
mod exp;
pub mod fit;
mod hashing;
mod held_out;
mod key_index;
pub mod lists;
mod matrix;
mod minimize;
pub mod model;
pub mod phrases;
mod pruning;
mod ranking;
mod statistics;
mod svm;
pub mod table;
mod tokens;
mod trainer;
