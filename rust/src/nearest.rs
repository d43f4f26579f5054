//! The k nearest references seen so far.

/// Ordered by distance, then index, so the result does not depend on the order of arrival.
pub struct Nearest {
    k: usize,
    /// Up to `2k` neighbours; cutting them back to `k` now and then is cheaper than a heap.
    kept: Vec<(f64, u32)>,
    /// No neighbour further than this can be among the `k`.
    bound: f64,
}

impl Nearest {
    pub fn new(k: usize) -> Self {
        Self { k, kept: Vec::new(), bound: f64::INFINITY }
    }

    #[inline]
    pub fn offer(&mut self, distance: f64, index: u32) {
        if distance <= self.bound {
            self.kept.push((distance, index));
            if self.kept.len() == 2 * self.k {
                self.bound = self.kept.select_nth_unstable_by(self.k - 1, by_rank).1.0;
                self.kept.truncate(self.k);
            }
        }
    }

    /// Anything further than this would be turned away.
    pub fn bound(&self) -> f64 {
        self.bound
    }

    /// The nearest `k`, nearest first.
    pub fn sorted(&mut self) -> &[(f64, u32)] {
        self.kept.sort_unstable_by(by_rank);
        self.kept.truncate(self.k);
        &self.kept
    }
}

fn by_rank(a: &(f64, u32), b: &(f64, u32)) -> std::cmp::Ordering {
    a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
}
