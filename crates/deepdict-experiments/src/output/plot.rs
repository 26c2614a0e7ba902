//! Line plots, as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use std::ops::Range;

const SIZE: (u32, u32) = (860, 430);
const LEGEND_WIDTH: u32 = 230;
const FONT: &str = "sans-serif";
/// The palette of Okabe and Ito, which readers with any colour vision tell apart.
const COLOURS: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];

#[derive(Clone, Copy, PartialEq)]
pub enum Stroke {
    /// Measured points, joined.
    Joined,
    /// A smooth curve.
    Curve,
    /// Points alone, in the colour of the series before.
    Points,
}

struct Series {
    name: String,
    stroke: Stroke,
    points: Vec<(f64, f64)>,
}

pub struct Plot {
    pub(super) title: String,
    /// What the figure was allowed to spend; it is printed under the title.
    budget: String,
    axes: [&'static str; 2],
    series: Vec<Series>,
    heights: Option<Range<f64>>,
}

impl Plot {
    /// `axes` names the horizontal axis, then the vertical one.
    pub fn new(title: impl Into<String>, budget: String, axes: [&'static str; 2]) -> Self {
        Self { title: title.into(), budget, axes, series: Vec::new(), heights: None }
    }

    /// Fixes the vertical axis, which otherwise fits the points.
    pub fn heights(self, heights: Range<f64>) -> Self {
        Self { heights: Some(heights), ..self }
    }

    pub fn add(
        &mut self,
        name: impl Into<String>,
        stroke: Stroke,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) {
        self.series.push(Series {
            name: name.into(),
            stroke,
            points: points.into_iter().collect(),
        });
    }

    /// Each point as a row, a column and a value.
    pub(super) fn cells(&self) -> impl Iterator<Item = (String, String, f64)> {
        self.series.iter().flat_map(move |series| {
            let column = move |x| format!("{} = {x}, {}", self.axes[0], self.title);
            series.points.iter().map(move |&(x, y)| (series.name.clone(), column(x), y))
        })
    }

    pub(super) fn draw(&self) -> Result<String> {
        let mut svg = String::new();
        let page = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        page.fill(&WHITE)?;
        page.draw_text(&self.title, &(FONT, 23).into_font().color(&BLACK), (14, 10))?;
        page.draw_text(
            &self.budget,
            &(FONT, 16).into_font().color(&RGBColor(90, 90, 90)),
            (14, 38),
        )?;
        let (chart, legend) = page.margin(62, 0, 0, 0).split_horizontally(SIZE.0 - LEGEND_WIDTH);
        self.draw_chart(&chart)?;
        self.draw_legend(&legend)?;
        page.present()?;
        drop((chart, legend, page));
        Ok(svg)
    }

    fn draw_chart(&self, area: &DrawingArea<SVGBackend, Shift>) -> Result<()> {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let widths = span(points().map(|point| point.0));
        let heights = self.heights.clone().unwrap_or_else(|| span(points().map(|point| point.1)));
        let mut chart = ChartBuilder::on(area)
            .margin(8)
            .x_label_area_size(48)
            .y_label_area_size(66)
            .build_cartesian_2d(widths, heights)?;
        // Ticks are multiples of a decimal step, which binary numbers only approximate.
        let tick = |value: &f64| ((value * 1e6).round() / 1e6 + 0.0).to_string();
        chart
            .configure_mesh()
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .x_label_formatter(&tick)
            .y_label_formatter(&tick)
            .max_light_lines(0)
            .bold_line_style(RGBColor(228, 228, 228))
            .label_style((FONT, 16))
            .axis_desc_style((FONT, 18))
            .draw()?;
        for (Series { stroke, points, .. }, colour) in self.series.iter().zip(self.colours()) {
            if *stroke != Stroke::Points {
                chart
                    .draw_series(LineSeries::new(points.iter().copied(), colour.stroke_width(2)))?;
            }
            if let Some((radius, style)) = stroke.marker(colour) {
                chart.draw_series(points.iter().map(|&at| Circle::new(at, radius, style)))?;
            }
        }
        Ok(())
    }

    fn draw_legend(&self, area: &DrawingArea<SVGBackend, Shift>) -> Result<()> {
        let text = (FONT, 17).into_font().color(&BLACK).pos(Pos::new(HPos::Left, VPos::Center));
        for ((series, colour), y) in self.series.iter().zip(self.colours()).zip((20..).step_by(24))
        {
            if series.stroke != Stroke::Points {
                area.draw(&PathElement::new([(10, y), (38, y)], colour.stroke_width(2)))?;
            }
            if let Some((radius, style)) = series.stroke.marker(colour) {
                area.draw(&Circle::new((24, y), radius, style))?;
            }
            area.draw_text(&series.name, &text, (46, y))?;
        }
        Ok(())
    }

    /// A few series get distinct colours. Many are taken to be in order, and get a ramp.
    fn colours(&self) -> impl Iterator<Item = RGBColor> {
        let lines = self.series.iter().filter(|series| series.stroke != Stroke::Points).count();
        self.series.iter().scan(0, move |seen, series| {
            *seen += usize::from(series.stroke != Stroke::Points);
            let index = seen.saturating_sub(1);
            Some(match lines <= COLOURS.len() {
                true => COLOURS[index],
                false => ViridisRGB::get_color(index as f32 / lines as f32),
            })
        })
    }
}

impl Stroke {
    fn marker(self, colour: RGBColor) -> Option<(u32, ShapeStyle)> {
        match self {
            Self::Joined => Some((3, colour.filled())),
            Self::Curve => None,
            Self::Points => Some((5, colour.stroke_width(2))),
        }
    }
}

/// From the least value to the greatest, with a little room at both ends.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
    let room = if high > low { 0.03 * (high - low) } else { 0.5 };
    low - room..high + room
}
