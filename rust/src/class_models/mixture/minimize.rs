//! Minimising a smooth function of a few numbers, by BFGS with numerical derivatives.

use std::array::from_fn;

use crate::error::Result;

const MAX_STEPS: usize = 60;
/// The step of the differences. The loss is summed from single-precision numbers.
const DELTA: f64 = 2e-3;
/// The search ends with a step that gains less than this.
const TOLERANCE: f64 = 0.01;

/// The most probable point, given `loss` in nats and a Gaussian prior: a mean and a standard
/// deviation for each coordinate.
pub fn most_probable<const N: usize>(
    prior: [(f32, f32); N],
    loss: impl Fn([f32; N]) -> Result<f64>,
) -> Result<[f32; N]> {
    // The search is over standardised coordinates, which are zero at the prior's mean.
    let actual = |point: [f64; N]| from_fn(|at| prior[at].0 + prior[at].1 * point[at] as f32);
    let dot = |a: [f64; N], b: [f64; N]| (0..N).map(|at| a[at] * b[at]).sum::<f64>();
    let total =
        |point: [f64; N]| -> Result<f64> { Ok(loss(actual(point))? + dot(point, point) / 2.0) };
    let gradient_at = |point: [f64; N], value: f64| -> Result<([f64; N], [f64; N])> {
        let (mut slopes, mut curvatures) = ([0.0; N], [0.0; N]);
        for at in 0..N {
            let moved =
                |by: f64| total(from_fn(|other| point[other] + if other == at { by } else { 0.0 }));
            let (above, below) = (moved(DELTA)?, moved(-DELTA)?);
            slopes[at] = (above - below) / (2.0 * DELTA);
            curvatures[at] = ((above + below - 2.0 * value) / (DELTA * DELTA)).max(1.0);
        }
        Ok((slopes, curvatures))
    };

    let (mut point, mut value) = ([0.0; N], total([0.0; N])?);
    let (mut gradient, curvatures) = gradient_at(point, value)?;
    let mut inverse: [[f64; N]; N] =
        from_fn(|i| from_fn(|j| if i == j { curvatures[i].recip() } else { 0.0 }));
    for _ in 0..MAX_STEPS {
        let mut step = inverse.map(|row| -dot(row, gradient).clamp(-1e3, 1e3));
        let length = dot(step, step).sqrt().max(1.0);
        step = step.map(|part| part / length);
        let next = loop {
            if -dot(step, gradient) < TOLERANCE || dot(step, gradient).is_nan() {
                return Ok(actual(point));
            }
            let tried = total(from_fn(|at| point[at] + step[at]))?;
            if tried < value {
                break tried;
            }
            step = step.map(|part| part / 3.0);
        };
        (point, value) = (from_fn(|at| point[at] + step[at]), next);
        let previous = std::mem::replace(&mut gradient, gradient_at(point, value)?.0);
        let change: [f64; N] = from_fn(|at| gradient[at] - previous[at]);
        let (along, bent) = (dot(step, change), inverse.map(|row| dot(row, change)));
        if along > 0.0 {
            let outer = (1.0 + dot(change, bent) / along) / along;
            inverse = from_fn(|i| {
                from_fn(|j| {
                    inverse[i][j] + outer * step[i] * step[j]
                        - (bent[i] * step[j] + step[i] * bent[j]) / along
                })
            });
        }
    }
    Ok(actual(point))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_mean_of_a_gaussian_posterior() {
        // With the prior N(0, I), the optimum solves 101x + 100y = 300 and 100x + 111y = 320.
        let loss = |[x, y]: [f32; 2]| {
            Ok(f64::from(50.0 * (x + y - 3.0).powi(2) + 5.0 * (y - 2.0).powi(2)))
        };
        let [x, y] = most_probable([(0.0, 1.0); 2], loss).unwrap();
        assert!(
            (x - 1300.0 / 1211.0).abs() < 0.05 && (y - 2320.0 / 1211.0).abs() < 0.05,
            "{x} {y}"
        );
    }
}
