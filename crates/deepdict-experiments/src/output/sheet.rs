//! A labelled grid of small images, as SVG.

use super::data_address;
use anyhow::{Context, Result};
use deepdict_core::{Matrix, Shape};
use image::{ImageFormat, RgbImage};
use pulldown_cmark_escape::escape_html;

const SIDE: usize = 48;
const STEP: usize = SIDE + 4;
const MARGIN: usize = 14;

pub struct Sheet {
    pub title: String,
    /// What the figure was allowed to spend; it is printed under the title.
    pub budget: String,
    /// Of one image, which has three channels from 0 to 1.
    pub shape: Shape,
    pub headings: Vec<String>,
    /// Each block has a label and, for each heading, a column of images.
    pub blocks: Vec<(String, Vec<Matrix>)>,
}

impl Sheet {
    pub(super) fn draw(&self) -> Result<String> {
        let mut body = text(&self.title, [MARGIN, 26], "font-size='18'")?;
        body += &text(&self.budget, [MARGIN, 48], "fill='#5a5a5a'")?;
        let mut top = 60;
        for (label, columns) in &self.blocks {
            body += &text(label, [MARGIN, top + 18], "font-weight='bold'")?;
            top += 42;
            for (index, (heading, images)) in self.headings.iter().zip(columns).enumerate() {
                let left = MARGIN + index * STEP;
                body += &text(heading, [left + SIDE / 2, top - 5], "text-anchor='middle'")?;
                for (row, image) in images.view().iter().enumerate() {
                    let (y, png) = (top + row * STEP, self.png(image)?);
                    body += &format!(
                        "<image x='{left}' y='{y}' width='{SIDE}' height='{SIDE}' href='{png}'/>\n"
                    );
                }
            }
            top += columns[0].rows() * STEP;
        }
        let (width, height) = (2 * MARGIN + self.headings.len() * STEP, top + MARGIN);
        Ok(format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
             viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='13'>\n\
             <rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
        ))
    }

    fn png(&self, image: &[f32]) -> Result<String> {
        let bytes = image.iter().map(|value| (255.0 * value).round() as u8).collect();
        let image = RgbImage::from_raw(self.shape.width as u32, self.shape.height as u32, bytes);
        let mut png = std::io::Cursor::new(Vec::new());
        image.context("a sheet needs colour images")?.write_to(&mut png, ImageFormat::Png)?;
        Ok(data_address("image/png", png.get_ref()))
    }
}

fn text(words: &str, [x, y]: [usize; 2], style: &str) -> Result<String> {
    let mut element = format!("<text x='{x}' y='{y}' {style}>");
    escape_html(&mut element, words)?;
    Ok(element + "</text>\n")
}
