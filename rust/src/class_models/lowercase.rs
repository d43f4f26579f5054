//! Lower-casing that keeps every byte in its place, so that costs map back onto the text.

use crate::error::Result;
use crate::threads::Run;

/// The bytes that are converted between two checks for cancellation.
const STEP: usize = 1 << 18;

/// `text` in lower case, between `before` and a space.
///
/// Bytes that are not UTF-8 are unchanged, as are the few letters whose lower case has another length.
pub fn lowercase(before: &[u8], text: &[u8], run: &Run) -> Result<Vec<u8>> {
    let mut converted = [before, text, b" "].concat();
    converted.make_ascii_lowercase();
    if text.is_ascii() {
        return Ok(converted);
    }
    let (mut start, mut checked) = (before.len(), 0);
    for chunk in text.utf8_chunks() {
        for (offset, letter) in chunk.valid().char_indices() {
            let at = start + offset;
            if !letter.is_ascii() && letter.is_uppercase() {
                let lower = letter.to_lowercase().next().unwrap_or(letter);
                if lower.len_utf8() == letter.len_utf8() {
                    lower.encode_utf8(&mut converted[at..]);
                }
            }
            if at > checked + STEP {
                checked = at;
                run.check()?;
            }
        }
        start += chunk.valid().len() + chunk.invalid().len();
    }
    Ok(converted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lowercasing_keeps_each_byte_in_its_place() {
        let text = ["AÉ Ж".as_bytes(), b"\xff\xc3", "İÑ中".as_bytes()].concat();
        let lower = [">aé ж".as_bytes(), b"\xff\xc3", "İñ中 ".as_bytes()].concat();
        assert_eq!(lowercase(b">", &text, &Run::unwatched(1)).unwrap(), lower);
    }
}
