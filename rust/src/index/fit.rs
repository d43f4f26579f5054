//! Least squares on a handful of features, a sample at a time.

pub struct Fit<const N: usize> {
    /// The normal equations, and their right-hand side.
    moments: [[f64; N]; N],
    targets: [f64; N],
    squares: f64,
    samples: usize,
}

impl<const N: usize> Fit<N> {
    pub fn new() -> Self {
        Self { moments: [[0.0; N]; N], targets: [0.0; N], squares: 0.0, samples: 0 }
    }

    pub fn add(&mut self, features: [f64; N], target: f64) {
        for (row, &feature) in features.iter().enumerate() {
            (0..N).for_each(|column| self.moments[row][column] += feature * features[column]);
            self.targets[row] += feature * target;
        }
        self.squares += target * target;
        self.samples += 1;
    }

    /// The weights, and the standard deviation of what they leave unexplained.
    pub fn solve(&self) -> ([f64; N], f64) {
        let (mut matrix, mut weights) = (self.moments, self.targets);
        // A slight ridge makes the matrix positive definite, so elimination needs no pivoting.
        (0..N).for_each(|row| matrix[row][row] += 1e-8 * matrix[row][row] + 1e-12);
        for pivot in 0..N {
            let source = matrix[pivot];
            for row in (0..N).filter(|&row| row != pivot) {
                let factor = matrix[row][pivot] / source[pivot];
                (0..N).for_each(|column| matrix[row][column] -= factor * source[column]);
                weights[row] -= factor * weights[pivot];
            }
        }
        (0..N).for_each(|row| weights[row] /= matrix[row][row]);
        let explained: f64 =
            weights.iter().zip(self.targets).map(|(weight, target)| weight * target).sum();
        let freedom = self.samples.saturating_sub(N).max(1);
        (weights, ((self.squares - explained).max(0.0) / freedom as f64).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_a_plane_and_its_noise_despite_an_idle_feature() {
        let mut fit = Fit::new();
        for step in 0..400 {
            let (x, noise) = (f64::from(step / 2), if step % 2 == 0 { 0.5 } else { -0.5 });
            fit.add([1.0, x, 0.0], 3.0 - 2.0 * x + noise);
        }
        let (weights, spread) = fit.solve();
        for (got, expected) in weights.into_iter().zip([3.0, -2.0, 0.0]) {
            assert!((got - expected).abs() < 1e-3, "{weights:?}");
        }
        assert!((spread - 0.5).abs() < 0.01, "{spread}");
    }
}
