//! What the settings for series depend on, beyond their number and their shape.

use crate::{Dataset, Result, Shape, Source};

const SERIES_TO_MEASURE: usize = 256;

/// Means over the channels that vary. A series' amplitude is its standard deviation in time.
#[derive(Default)]
pub(super) struct Traits {
    /// Of each step with the next.
    pub correlation: f64,
    /// The root mean square of the amplitudes, over the standard deviation of all values.
    pub amplitude: f64,
    /// The median of the amplitudes, over their root mean square.
    pub typical_amplitude: f64,
}

/// One channel of one series.
struct Moments {
    mean: f64,
    variance: f64,
    /// Of each step with the next.
    covariance: f64,
}

impl Traits {
    /// Measures series spread evenly over the data.
    pub fn of(data: &Dataset, shape: Shape) -> Result<Self> {
        let mut sample = vec![0.0; shape.size()];
        let mut channels = Vec::from_iter((0..shape.channels).map(|_| Vec::new()));
        for index in (0..data.count()).step_by(data.count().div_ceil(SERIES_TO_MEASURE)) {
            data.read(index, &mut sample)?;
            for (channel, moments) in channels.iter_mut().enumerate() {
                let values = sample[channel..].iter().step_by(shape.channels);
                moments.push(Moments::of(values.map(|&x| f64::from(x))));
            }
        }
        let each = Vec::from_iter(channels.iter_mut().filter_map(|it| Self::of_channel(it)));
        if each.is_empty() {
            return Ok(Self { typical_amplitude: 1.0, ..Self::default() });
        }
        Ok(Self {
            correlation: mean(each.iter().map(|it| it.correlation)),
            amplitude: mean(each.iter().map(|it| it.amplitude)),
            typical_amplitude: mean(each.iter().map(|it| it.typical_amplitude)),
        })
    }

    /// None if every series is constant.
    fn of_channel(series: &mut [Moments]) -> Option<Self> {
        series.sort_by(|a, b| a.variance.total_cmp(&b.variance));
        let within = mean(series.iter().map(|it| it.variance));
        let level = mean(series.iter().map(|it| it.mean));
        let between = mean(series.iter().map(|it| (it.mean - level).powi(2)));
        let varying = series.iter().filter(|it| it.variance > 0.0);
        (within > 0.0).then(|| Self {
            correlation: mean(varying.map(|it| it.covariance / it.variance)),
            amplitude: (within / (within + between)).sqrt(),
            typical_amplitude: (series[series.len() / 2].variance / within).sqrt(),
        })
    }
}

impl Moments {
    fn of(values: impl Iterator<Item = f64> + Clone) -> Self {
        let level = mean(values.clone());
        let centred = values.map(move |x| x - level);
        Self {
            mean: level,
            variance: mean(centred.clone().map(|x| x * x)),
            covariance: mean(centred.clone().zip(centred.skip(1)).map(|(x, next)| x * next)),
        }
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    sum / count
}
