//! From SVG to PNG and PDF. It needs the `export` feature.

use std::error::Error;

use resvg::{tiny_skia, usvg};

use super::font;

/// What journals ask of a raster image.
const DOTS_PER_INCH: f32 = 300.0;

/// SVG's pixels.
const PIXELS_PER_INCH: f32 = 96.0;

fn parse(svg: &str) -> Result<usvg::Tree, usvg::Error> {
    let mut options = usvg::Options::default();
    options.fontdb_mut().load_font_data(font::bytes().to_vec());
    usvg::Tree::from_str(svg, &options)
}

pub(super) fn png(svg: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let tree = &parse(svg)?;
    let scale = DOTS_PER_INCH / PIXELS_PER_INCH;
    let [width, height] =
        [tree.size().width(), tree.size().height()].map(|pixels| (pixels * scale).round() as u32);
    let mut image = tiny_skia::Pixmap::new(width, height).ok_or("the image is too large")?;
    image.fill(tiny_skia::Color::WHITE);
    resvg::render(tree, tiny_skia::Transform::from_scale(scale, scale), &mut image.as_mut());

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Default);
    // With its resolution in the file, a word processor or TeX sets it at the width asked for.
    let per_metre = (DOTS_PER_INCH / 0.0254).round() as u32;
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: per_metre,
        yppu: per_metre,
        unit: png::Unit::Meter,
    }));
    let mut opaque = Vec::with_capacity(image.data().len());
    for pixel in image.data().chunks_exact(4) {
        opaque.extend_from_slice(&pixel[..3]);
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&opaque)?;
    writer.finish()?;
    Ok(bytes)
}

pub(super) fn pdf(svg: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let tree = &parse(svg)?;
    let page = svg2pdf::PageOptions { dpi: PIXELS_PER_INCH };
    let mut bytes = svg2pdf::to_pdf(tree, svg2pdf::ConversionOptions::default(), page)
        .map_err(|error| error.to_string())?;
    for opening in ["/XObject <<\n", "/ExtGState <<\n"] {
        sort_entries(&mut bytes, opening.as_bytes());
    }
    Ok(bytes)
}

/// svg2pdf lists a page's resources in hash order, one a line. Sorting the lines in place makes
/// the file repeatable and leaves every offset in it right.
fn sort_entries(pdf: &mut [u8], opening: &[u8]) {
    let mut from = 0;
    while let Some(found) = pdf[from..].windows(opening.len()).position(|window| window == opening)
    {
        from += found + opening.len();
        let mut entries: Vec<&[u8]> = pdf[from..]
            .split_inclusive(|byte| *byte == b'\n')
            .take_while(|line| line.ends_with(b" R\n"))
            .collect();
        entries.sort_unstable();
        let sorted = entries.concat();
        pdf[from..from + sorted.len()].copy_from_slice(&sorted);
    }
}
