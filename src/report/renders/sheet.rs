//! Colourings of one view, under a title and a legend.

use plotters::prelude::*;

use super::view::View;
use crate::report::figure::{FONT, failed, load_font};
use crate::report::{ReportError, one_line};

/// Sizes are in pixels.
const GAP: usize = 16;
const LINE: usize = 26;
pub(super) const WIDTH: usize = 1400;
/// Of a picture beside another, and of one alone.
pub(super) const WIDTHS: [usize; 2] = [(WIDTH - 3 * GAP) / 2, WIDTH - 2 * GAP];
const LEGEND_COLUMNS: usize = 8;
/// Dark, because given labels and correct ones are white.
const BACKGROUND: RGBColor = RGBColor(0x14, 0x16, 0x1c);

pub(super) struct Sheet<'a> {
    pub title: String,
    pub remark: String,
    pub legend: Vec<(String, RGBColor)>,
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

impl Sheet<'_> {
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
        let write = |text: &str, place, size| {
            page.draw(&Text::new(one_line(text), place, (FONT, size)))
                .map_err(failed)
        };

        page.fill(&WHITE).map_err(failed)?;
        write(&self.title, at(GAP, GAP), 24)?;
        write(&self.remark, at(GAP, GAP + LINE + 2), 18)?;
        for (place, (name, colour)) in self.legend.iter().enumerate() {
            let left = GAP + place % LEGEND_COLUMNS * (WIDTH / LEGEND_COLUMNS);
            let top = GAP + LINE * (2 + place / LEGEND_COLUMNS) + 4;
            for style in [colour.filled(), BLACK.into()] {
                page.draw(&Rectangle::new(
                    [at(left, top), at(left + 16, top + 16)],
                    style,
                ))
                .map_err(failed)?;
            }
            write(name, at(left + 24, top), 18)?;
        }
        for (place, picture) in self.pictures.iter().enumerate() {
            let (left, top) = (
                GAP + place % columns * pitch,
                head + place / columns * row_height,
            );
            // A letter is about half as wide as its size.
            let fitting = 2 * pitch.max(WIDTHS[0]) / picture.caption[0].len().max(1);
            write(
                &picture.caption[0],
                at(left, top),
                fitting.clamp(12, 20) as i32,
            )?;
            write(&picture.caption[1], at(left, top + LINE), 18)?;
            let size = (self.view.width as u32, self.view.height as u32);
            self.paint(
                &page.clone().shrink(at(left, top + 2 * LINE), size),
                picture,
            )?;
        }
        page.present().map_err(failed)?;
        drop(page);
        Ok(pixels)
    }

    fn paint(
        &self,
        area: &DrawingArea<BitMapBackend, plotters::coord::Shift>,
        picture: &Picture,
    ) -> Result<(), ReportError> {
        area.fill(&BACKGROUND).map_err(failed)?;
        for (index, pixel) in self.view.pixels.iter().enumerate() {
            let Some((point, light)) = *pixel else {
                continue;
            };
            let RGBColor(red, green, blue) = picture.colours[point];
            let [red, green, blue] = [red, green, blue].map(|part| (f32::from(part) * light) as u8);
            let place = (
                (index % self.view.width) as i32,
                (index / self.view.width) as i32,
            );
            area.draw_pixel(place, &RGBColor(red, green, blue))
                .map_err(failed)?;
        }
        for (column, row) in picture
            .dots
            .iter()
            .filter_map(|&point| self.view.pixel_of(point))
        {
            for (radius, colour) in [(3, BLACK), (2, WHITE)] {
                area.draw(&Circle::new(
                    (column as i32, row as i32),
                    radius,
                    colour.filled(),
                ))
                .map_err(failed)?;
            }
        }
        Ok(())
    }
}
