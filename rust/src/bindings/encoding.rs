//! The encoding of a text file, as Firefox's detector guesses it.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

/// The detector reads only a few megabytes a second, so it stops early: after this many lines
/// if they are UTF-8, and otherwise after this many bytes. ASCII lines do not count.
const UTF_8_LINES: usize = 3;
const MAX_BYTES: usize = 1 << 18;

/// The WHATWG name of the encoding of a file, given as an iterable of blocks of bytes.
#[pyfunction]
pub fn guess_encoding(blocks: &Bound<'_, PyAny>) -> PyResult<&'static str> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let guess = |detector: &EncodingDetector| detector.guess(None, Utf8Detection::Allow);
    let (mut lines, mut bytes, mut mid_line) = (0, 0, false);
    for (position, block) in blocks.try_iter()?.enumerate() {
        let block: PyBackedBytes = block?.extract()?;
        if let (0, Some((marked, _))) = (position, Encoding::for_bom(&block)) {
            return Ok(marked.name());
        }
        if block.is_ascii() && !mid_line {
            continue;
        }
        for line in block.split_inclusive(|&byte| byte == b'\n') {
            if line.is_ascii() && !mid_line {
                continue;
            }
            detector.feed(line, false);
            mid_line = !line.ends_with(b"\n");
            (lines, bytes) = (lines + 1, bytes + line.len());
            if bytes >= MAX_BYTES || (lines == UTF_8_LINES && guess(&detector) == UTF_8) {
                return Ok(guess(&detector).name());
            }
        }
    }
    detector.feed(&[], true);
    Ok(guess(&detector).name())
}
