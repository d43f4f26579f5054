//! Linear regression by least squares, with samples added one at a time.

use fearless_simd::{Level, dispatch};

/// The ridge penalty, relative to a feature's sum of squares. It only makes the solution unique.
const RIDGE: f64 = 1e-8;

/// A regression on `N` features, of which the first is the intercept. To weight a sample, multiply
/// its features and its target by the same factor.
pub struct LeastSquares<const N: usize> {
    /// The normal equations: the sums of each feature times each feature, and times the target.
    products: [[f64; N]; N],
    target_products: [f64; N],
    target_squares: f64,
    samples: usize,
    /// The samples that are not yet in the sums.
    waiting: Vec<([f64; N], f64)>,
}

impl<const N: usize> LeastSquares<N> {
    pub fn new() -> Self {
        Self {
            products: [[0.0; N]; N],
            target_products: [0.0; N],
            target_squares: 0.0,
            samples: 0,
            waiting: Vec::new(),
        }
    }

    pub fn add(&mut self, features: [f64; N], target: f64) {
        self.waiting.push((features, target));
    }

    /// Goes row by row, so that the sums stay in registers.
    #[inline(always)]
    fn sum_waiting(&mut self) {
        for row in 0..N {
            let (mut products, mut target_product) =
                (self.products[row], self.target_products[row]);
            for (features, target) in &self.waiting {
                for column in 0..N {
                    products[column] += features[row] * features[column];
                }
                target_product += features[row] * target;
            }
            (self.products[row], self.target_products[row]) = (products, target_product);
        }
        self.samples += self.waiting.len();
        self.target_squares +=
            self.waiting.drain(..).map(|(_, target)| target * target).sum::<f64>();
    }

    /// The coefficients, and the variance of the residuals.
    pub fn solve(&mut self) -> ([f64; N], f64) {
        dispatch!(Level::new(), _ => self.sum_waiting());
        let (mut matrix, mut coefficients) = (self.products, self.target_products);
        // With the penalty the matrix is positive definite, so elimination needs no row swaps. The
        // intercept has no penalty, so that a feature which never varied gets a coefficient of zero.
        // The 1e-12 does the same for a feature that was always zero.
        (1..N).for_each(|row| matrix[row][row] += RIDGE * matrix[row][row] + 1e-12);
        for step in 0..N {
            let source = matrix[step];
            for row in (0..N).filter(|&row| row != step) {
                let factor = matrix[row][step] / source[step];
                (0..N).for_each(|column| matrix[row][column] -= factor * source[column]);
                coefficients[row] -= factor * coefficients[step];
            }
        }
        (0..N).for_each(|row| coefficients[row] /= matrix[row][row]);
        let explained: f64 =
            coefficients.iter().zip(self.target_products).map(|(a, b)| a * b).sum();
        let degrees_of_freedom = self.samples.saturating_sub(N).max(1) as f64;
        (coefficients, (self.target_squares - explained).max(0.0) / degrees_of_freedom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_a_plane_and_its_noise_despite_a_constant_feature() {
        let mut regression = LeastSquares::new();
        for step in 0..400 {
            let (x, noise) = (f64::from(step / 2), if step % 2 == 0 { 0.5 } else { -0.5 });
            regression.add([1.0, x, 4.0], 3.0 - 2.0 * x + noise);
        }
        let (coefficients, variance) = regression.solve();
        for (got, expected) in coefficients.into_iter().zip([3.0, -2.0, 0.0]) {
            assert!((got - expected).abs() < 1e-3, "{coefficients:?}");
        }
        assert!((variance - 0.25).abs() < 0.01, "{variance}");
    }
}
