//! Seeded texts of several kinds.

use fastrand::Rng;

pub type Texts = Vec<Vec<u8>>;

pub fn draw(random: &mut Rng, alphabet: &[u8], len: usize) -> Vec<u8> {
    (0..len).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
}

pub fn noise(random: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| random.u8(..)).collect()
}

/// Words from a small vocabulary, the first ones most often.
pub fn prose(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut text = Vec::new();
    while text.len() < len {
        let mut spelling = Rng::with_seed((random.f64() * 8.0).exp() as u64);
        let letters = spelling.usize(1..9);
        text.extend(draw(&mut spelling, b"eeettaaoinshrdlucmfwypvbgk", letters));
        text.push(b' ');
    }
    text.truncate(len);
    text
}

pub fn many(
    seed: u64,
    count: usize,
    longest: usize,
    make: impl Fn(&mut Rng, usize) -> Vec<u8>,
) -> Texts {
    let mut random = Rng::with_seed(seed);
    let lens: Vec<_> = (0..count).map(|_| random.usize(..=longest)).collect();
    lens.into_iter().map(|len| make(&mut random, len)).collect()
}

/// Indented lines, many of which repeat an earlier line in part, as source code does.
pub fn code(random: &mut Rng, len: usize) -> Vec<u8> {
    let mut text = Vec::new();
    while text.len() < len {
        text.resize(text.len() + 4 * random.usize(..9), b' ');
        let (start, longest) = (random.usize(..=text.len()), [30, 30, 90, 600][random.usize(..4)]);
        text.extend_from_within(start..text.len().min(start + random.usize(..longest)));
        let words = random.usize(..20);
        text.extend(prose(random, words));
        text.push(b'\n');
    }
    text.truncate(len);
    text
}

/// `text` with about one byte in `every` replaced by another of its bytes.
pub fn edited(random: &mut Rng, text: &[u8], every: usize) -> Vec<u8> {
    let mut edit =
        |&byte| if random.usize(..every) == 0 { text[random.usize(..text.len())] } else { byte };
    text.iter().map(&mut edit).collect()
}

/// One line over and over, and now and then another.
pub fn log(random: &mut Rng, len: usize) -> Vec<u8> {
    let (lines, mut text) = ([prose(random, 40), prose(random, 70)], Vec::new());
    while text.len() < len {
        text.extend(&lines[usize::from(random.usize(..10) == 0)]);
    }
    text.truncate(len);
    text
}
