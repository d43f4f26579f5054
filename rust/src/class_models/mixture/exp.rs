//! The exponential function, in a form that the compiler vectorises. Unlike the system's, it gives
//! the same bits on every processor.

/// `e` to the power of `x`, to about six digits. `x` is clamped to the range of -80 to 80.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, which then stands in the lowest bits.
    const ROUND: f32 = 12_582_912.0;
    let x = x.clamp(-80.0, 80.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUND;
    let rest = x - (rounded - ROUND) * std::f32::consts::LN_2;
    let terms = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let taylor = terms.iter().fold(1.0 / 720.0, |sum, term| sum * rest + term);
    taylor * f32::from_bits(rounded.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_library() {
        for x in (-8000..8000).map(|hundredths| hundredths as f32 / 100.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
    }
}
