//! Normalized compression distance with exactly gzip's numbers.
//!
//! A [`corpus::Corpus`] holds reference texts, prepared by one [`compressor::Compressor`], and
//! answers queries with a matrix or with the nearest few. Only `bindings` knows of Python.

pub mod class_models;
pub mod codecs;
pub mod compressor;
mod copies;
pub mod corpus;
pub mod error;
pub mod estimates;
mod index;
pub mod kernel;
pub mod lz77;
pub mod metric;
pub mod near_copies;
mod nearest;
mod prefetch;
mod references;
pub mod threads;
pub mod voting;

#[cfg(feature = "python")]
mod bindings;
