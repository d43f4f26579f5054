//! The k nearest references seen so far.

/// References are ranked by distance, then by index, so their order of arrival changes nothing.
pub struct Nearest {
    k: usize,
    keeps_ties: bool,
    /// Cutting this list back to the nearest `k` now and then is cheaper than keeping a heap.
    kept: Vec<(f64, u32)>,
    /// The length at which `kept` is next cut back.
    capacity: usize,
    /// No reference further than this can be among the `k`.
    bound: f64,
}

impl Nearest {
    pub fn new(k: usize) -> Self {
        Self { k, keeps_ties: false, kept: Vec::new(), capacity: 2 * k, bound: f64::INFINITY }
    }

    /// Also keeps every reference that is as near as the `k`-th, however many there are.
    pub fn with_ties(k: usize) -> Self {
        Self { keeps_ties: true, ..Self::new(k) }
    }

    #[inline]
    pub fn offer(&mut self, distance: f64, index: u32) {
        if distance <= self.bound {
            self.kept.push((distance, index));
            if self.kept.len() >= self.capacity {
                self.cut_back();
            }
        }
    }

    /// The nearest `k`, nearest first, followed by any ties that were kept.
    pub fn sorted(&mut self) -> &[(f64, u32)] {
        if self.kept.len() > self.k {
            self.cut_back();
        }
        self.kept.sort_unstable_by(by_rank);
        &self.kept
    }

    fn cut_back(&mut self) {
        let bound = self.kept.select_nth_unstable_by(self.k - 1, by_rank).1.0;
        match self.keeps_ties {
            true => self.kept.retain(|&(distance, _)| distance <= bound),
            false => self.kept.truncate(self.k),
        }
        (self.bound, self.capacity) = (bound, 2 * self.kept.len());
    }
}

pub fn by_rank(a: &(f64, u32), b: &(f64, u32)) -> std::cmp::Ordering {
    a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
}
