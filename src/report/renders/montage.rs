//! Colourings of one view, under a title and a legend.

use plotters::prelude::*;

use super::style::{GAP, WIDTH, WIDTHS};
use super::view::View;
use crate::report::error::ReportError;
use crate::report::figure::{FONT, load_font};
use crate::report::text::one_line;

/// The height of a line of text, in pixels.
const LINE: usize = 26;
const LEGEND_COLUMNS: usize = 8;
/// Dark, because given labels and correct ones are white.
const BACKGROUND: RGBColor = RGBColor(0x14, 0x16, 0x1c);

pub(super) struct Montage<'a> {
    pub title: String,
    pub remark: String,
    pub legend: Vec<(&'a str, RGBColor)>,
    pub view: &'a View,
    pub pictures: Vec<Picture>,
}

pub(super) struct Picture {
    pub caption: [String; 2],
    /// For each point.
    pub colours: Vec<RGBColor>,
    /// The points to mark with a white dot.
    pub dots: Vec<usize>,
}

impl Montage<'_> {
    /// Its RGB pixels, [`WIDTH`] to a row.
    pub fn draw(&self) -> Result<Vec<u8>, ReportError> {
        load_font();
        let head = GAP + LINE * (2 + self.legend.len().div_ceil(LEGEND_COLUMNS)) + GAP;
        let pitch = self.view.width + GAP;
        let columns = WIDTH / pitch;
        let row_height = 2 * LINE + self.view.height + GAP;
        let height = head + row_height * self.pictures.len().div_ceil(columns);
        let mut pixels = vec![0; 3 * WIDTH * height];
        let page = BitMapBackend::with_buffer(&mut pixels, (WIDTH as u32, height as u32))
            .into_drawing_area();
        let at = |left: usize, top: usize| (left as i32, top as i32);
        let write = |text: &str, position, size| {
            page.draw(&Text::new(one_line(text), position, (FONT, size)))
        };

        page.fill(&WHITE)?;
        write(&self.title, at(GAP, GAP), 24)?;
        write(&self.remark, at(GAP, GAP + LINE + 2), 18)?;
        for (index, (name, colour)) in self.legend.iter().enumerate() {
            let left = GAP + index % LEGEND_COLUMNS * (WIDTH / LEGEND_COLUMNS);
            let top = GAP + LINE * (2 + index / LEGEND_COLUMNS) + 4;
            let corners = [at(left, top), at(left + 16, top + 16)];
            page.draw(&Rectangle::new(corners, colour.filled()))?;
            page.draw(&Rectangle::new(corners, BLACK))?;
            write(name, at(left + 24, top), 18)?;
        }
        for (index, picture) in self.pictures.iter().enumerate() {
            let left = GAP + index % columns * pitch;
            let top = head + index / columns * row_height;
            let [heading, detail] = &picture.caption;
            // A letter is about half as wide as its font size.
            let fitting = 2 * pitch.max(WIDTHS[0]) / heading.len().max(1);
            write(heading, at(left, top), fitting.clamp(12, 20) as i32)?;
            write(detail, at(left, top + LINE), 18)?;
            let size = (self.view.width as u32, self.view.height as u32);
            let area = page.clone().shrink(at(left, top + 2 * LINE), size);
            self.paint(&area, picture)?;
        }
        page.present()?;
        drop(page);
        Ok(pixels)
    }

    fn paint(
        &self,
        area: &DrawingArea<BitMapBackend, plotters::coord::Shift>,
        picture: &Picture,
    ) -> Result<(), ReportError> {
        area.fill(&BACKGROUND)?;
        for (index, pixel) in self.view.pixels.iter().enumerate() {
            let Some((point, light)) = *pixel else {
                continue;
            };
            let RGBColor(red, green, blue) = picture.colours[point];
            let [red, green, blue] =
                [red, green, blue].map(|channel| (f32::from(channel) * light) as u8);
            let (column, row) = (index % self.view.width, index / self.view.width);
            area.draw_pixel((column as i32, row as i32), &RGBColor(red, green, blue))?;
        }
        let dots = picture.dots.iter();
        for (column, row) in dots.filter_map(|&point| self.view.pixel_of(point)) {
            let centre = (column as i32, row as i32);
            area.draw(&Circle::new(centre, 3, BLACK.filled()))?;
            area.draw(&Circle::new(centre, 2, WHITE.filled()))?;
        }
        Ok(())
    }
}
