//! Turns samples into the lines of a plot.

use crate::status::Sample;
use serde::Serialize;

/// The size of the SVG's view box, which the template has too.
const SIZE: (f64, f64) = (300.0, 100.0);

#[derive(Serialize)]
pub struct Plot {
    title: &'static str,
    /// As the attribute of a `polyline` takes them.
    points: String,
    highest: String,
    latest: String,
    duration: String,
}

/// A time in the units that suit it.
pub fn duration(seconds: f64) -> String {
    match seconds as u64 {
        short @ ..120 => format!("{short} s"),
        medium @ ..7200 => format!("{} min", medium / 60),
        long => format!("{} h {} min", long / 3600, long / 60 % 60),
    }
}

impl Plot {
    /// None until there is a line to draw.
    fn of(title: &'static str, values: &[(f64, f64)]) -> Option<Plot> {
        let &(end, latest) = values.last().filter(|(end, _)| *end > 0.0 && values.len() > 1)?;
        let highest = values.iter().map(|&(_, value)| value).fold(1.0, f64::max);
        let point = |&(time, value): &(f64, f64)| {
            format!("{:.1},{:.1}", SIZE.0 * time / end, SIZE.1 * (1.0 - value / highest))
        };
        Some(Plot {
            title,
            points: Vec::from_iter(values.iter().map(point)).join(" "),
            highest: format!("{highest:.0}"),
            latest: format!("{latest:.0}"),
            duration: duration(end),
        })
    }

    /// The plots of a run. `coverage` is the title of the coverage plot. A triage makes no steps, so
    /// it passes None and gets neither that plot nor the rate.
    pub fn all(samples: &[Sample], coverage: Option<&'static str>) -> Vec<Plot> {
        let total = |title, value: fn(&Sample) -> u64| {
            Plot::of(
                title,
                &Vec::from_iter(samples.iter().map(|it| (it.seconds, value(it) as f64))),
            )
        };
        // A rate over a moment says little, so each is over a few seconds at least.
        let mut spaced = samples.to_vec();
        spaced.dedup_by(|later, earlier| later.seconds - earlier.seconds < 2.0);
        if let ([first], Some(last)) = (&spaced[..], samples.last())
            && last.seconds > first.seconds
        {
            spaced.push(*last);
        }
        let rate = |pair: &[Sample]| {
            let steps = pair[1].steps.saturating_sub(pair[0].steps) as f64;
            (pair[1].seconds, steps / (pair[1].seconds - pair[0].seconds))
        };
        let mut rates = Vec::from_iter(spaced.windows(2).map(rate));
        // The first rate holds from the start.
        if let Some(&(_, first)) = rates.first() {
            rates.insert(0, (spaced[0].seconds, first));
        }
        let plots = [
            coverage.and_then(|title| total(title, |sample| sample.coverage)),
            total("Distinct causes", |sample| sample.causes),
            coverage.and_then(|_| Plot::of("Steps a second", &rates)),
        ];
        plots.into_iter().flatten().collect()
    }
}
