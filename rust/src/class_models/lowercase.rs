//! Lower-casing that keeps every byte in its place, so that costs map back onto the text.

use crate::error::Result;
use crate::threads::Run;

/// The bytes that are converted between two checks for cancellation.
const STEP: usize = 1 << 18;

/// Converts `text` to lower case.
///
/// Bytes that are not UTF-8 are unchanged, as are the few letters whose lower case has another
/// length.
pub fn lowercase_in_place(text: &mut [u8], run: &Run) -> Result<()> {
    text.make_ascii_lowercase();
    let (mut from, mut checked) = (0, 0);
    while let Some(at) = next_multibyte(text, from) {
        from = at + 1;
        let length = match text[at] {
            0xc2..=0xdf => 2,
            // The first bytes left out here start CJK characters, which have no case.
            0xe0..=0xe2 | 0xea | 0xef => 3,
            0xf0 => 4,
            _ => 0,
        };
        if length > 0
            && let Some(Ok(letter)) = text.get(at..at + length).map(str::from_utf8)
            && let Some(lower) = letter.chars().flat_map(char::to_lowercase).next()
            && lower.len_utf8() == length
        {
            lower.encode_utf8(&mut text[at..]);
        }
        if at - checked >= STEP {
            checked = at;
            run.check()?;
        }
    }
    Ok(())
}

/// The first position from `from` on that starts a character of several bytes.
#[inline]
pub fn next_multibyte(text: &[u8], from: usize) -> Option<usize> {
    let mut chunks =
        text[from..].chunks(32).zip((from..).step_by(32)).filter(|(chunk, _)| !chunk.is_ascii());
    chunks.find_map(|(chunk, start)| Some(start + chunk.iter().position(|&byte| byte >= 0xc2)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lowercasing_keeps_each_byte_in_its_place() {
        let mut text = ["AÉ Ж".as_bytes(), b"\xff\xc3", "İÑ中Ａ".as_bytes(), b"\xe1"].concat();
        let lower = ["aé ж".as_bytes(), b"\xff\xc3", "İñ中ａ".as_bytes(), b"\xe1"].concat();
        lowercase_in_place(&mut text, &Run::unwatched(1)).unwrap();
        assert_eq!(text, lower);
    }
}
