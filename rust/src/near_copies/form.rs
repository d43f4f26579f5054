//! The two forms under which texts count as the same.

use siphasher::sip128::SipHasher24;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// A longer word with a digit is content, such as a molecule, and not a reference number.
const LONGEST_NUMBER: usize = 64;
/// A text with fewer other bytes than this for each of its numbers is about those numbers.
const BYTES_PER_NUMBER: usize = 8;

/// A key that texts share if they are equal apart from the amount of white space.
pub fn fingerprint(text: &[u8]) -> [u8; 16] {
    let spaced = str::from_utf8(text).map(|text| Vec::from_iter(text.split_whitespace()).join(" "));
    SipHasher24::new().hash(spaced.as_ref().map_or(text, String::as_bytes)).as_bytes()
}

/// A text without case, spacing, punctuation or reference numbers. One that is not UTF-8 stays.
pub fn form(text: &[u8]) -> Vec<u8> {
    let folded: String = match str::from_utf8(text) {
        Ok(text) if text.is_ascii() => text.to_ascii_lowercase(),
        Ok(text) => text.nfkc().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect(),
        Err(_) => return text.to_vec(),
    };
    let (mut form, numbers) = without_numbers(&folded);
    if form.len() < BYTES_PER_NUMBER * numbers {
        form = folded.chars().filter(|&letter| counts(letter)).collect();
    }
    // In a text with nothing but punctuation, such as ":)", the punctuation is the content.
    if form.is_empty() { folded.split_whitespace().collect() } else { form }.into_bytes()
}

/// The characters of `text` that count and are in no number, and how many numbers it has.
fn without_numbers(text: &str) -> (String, usize) {
    let (mut kept, mut numbers, mut rest) = (String::with_capacity(text.len()), 0, text);
    loop {
        let digit = rest.bytes().position(|byte| byte.is_ascii_digit()).unwrap_or(rest.len());
        let prefix = rest[..digit].bytes().rev().take_while(|&byte| in_word(byte)).count();
        // A word goes on across a mark that stands before a digit, as in a date or a price.
        let goes_on = |at: &usize| match rest.as_bytes()[*at..] {
            [b'.' | b',' | b':' | b'/', b'0'..=b'9', ..] => true,
            [byte, ..] => in_word(byte),
            [] => false,
        };
        let (start, end) = (digit - prefix, digit + (digit..).take_while(goes_on).count());
        let dropped = end > digit && is_number(&rest.as_bytes()[start..end]);
        kept.extend(rest[..if dropped { start } else { end }].chars().filter(|&it| counts(it)));
        (numbers, rest) = (numbers + usize::from(dropped), &rest[end..]);
        if rest.is_empty() {
            return (kept, numbers);
        }
    }
}

fn in_word(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'z' | b'-')
}

/// Whether an ASCII word with a digit is a number, date, hash or code, unlike "mp3" or "windows10".
fn is_number(word: &[u8]) -> bool {
    let digits = word.iter().filter(|byte| byte.is_ascii_digit()).count();
    let distinct = word.iter().fold(0u128, |set, byte| set | 1 << byte).count_ones();
    let is_random =
        distinct >= 5 && word.windows(2).any(|it| matches!(it, [b'0'..=b'9', b'a'..=b'z']));
    let mostly_digits = digits == word.len() || digits >= 3 && 4 * digits >= word.len();
    word.len() <= LONGEST_NUMBER && (is_random || mostly_digits)
}

/// False for punctuation, separators, control and format characters, and accents typed alone.
#[inline]
fn counts(letter: char) -> bool {
    use {GeneralCategory::*, GeneralCategoryGroup::*};
    letter.is_ascii_alphanumeric()
        || letter != ' '
            && !matches!(letter.general_category_group(), Punctuation | Separator)
            && !matches!(letter.general_category(), Control | Format | ModifierSymbol)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_form_keeps_words_and_symbols_and_drops_numbers() {
        for (text, expected) in [
            ("Paid €1,250.50 for my MP3 player on 2026-01-02.", "paid€formymp3playeron"),
            ("Straße, ticket INC0012345", "strasseticket"),
            ("sensor 17 4096", "sensor174096"),
            (": )", ":)"),
        ] {
            assert_eq!(form(text.as_bytes()), expected.as_bytes(), "{text}");
        }
    }
}
