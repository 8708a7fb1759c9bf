//! A run's figures over time, for its plots.

use serde::{Deserialize, Serialize};

/// About the most samples that are kept.
const MAX_SAMPLES: u64 = 240;

/// The totals at one moment.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub seconds: f64,
    pub steps: u64,
    pub coverage: u64,
    pub causes: u64,
}

/// Samples that are spread evenly over a run of any length.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct History(Vec<Sample>);

impl History {
    pub fn samples(&self) -> &[Sample] {
        &self.0
    }

    /// Keeps the first sample in each slice of the time so far, and the latest.
    pub fn add(&mut self, sample: Sample) {
        let slice = (sample.seconds as u64 / MAX_SAMPLES).next_power_of_two();
        self.0.dedup_by_key(|earlier| earlier.seconds as u64 / slice);
        self.0.push(sample);
    }
}

#[cfg(test)]
#[test]
fn a_long_run_keeps_its_ends_and_no_long_gap() {
    let mut history = History::default();
    (0..100_000).for_each(|n| history.add(Sample { seconds: n.into(), ..Sample::default() }));
    let times = Vec::from_iter(history.samples().iter().map(|sample| sample.seconds));
    assert!(
        times.len() as u64 <= MAX_SAMPLES && times[0] == 0.0 && times.last() == Some(&99_999.0)
    );
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] < 1000.0), "{times:?}");
}
