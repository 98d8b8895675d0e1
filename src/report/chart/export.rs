//! A figure as the bytes of a file. PNG and PDF are made from the SVG, so all three look alike.

use std::error::Error;

use super::Figure;
use super::font::Fonts;

/// A kind of image file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Svg,
    Png,
    Pdf,
}

impl Format {
    pub const ALL: [Self; 3] = [Self::Svg, Self::Png, Self::Pdf];

    pub fn extension(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Png => "png",
            Self::Pdf => "pdf",
        }
    }
}

impl std::str::FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = |format: &Self| format.extension().eq_ignore_ascii_case(text);
        Self::ALL.into_iter().find(named).ok_or("choose from `svg`, `png`, `pdf`")
    }
}

impl Figure {
    /// The contents of the figure's file, so many points wide.
    pub fn export(&self, format: Format, width: f64) -> Result<Vec<u8>, Box<dyn Error>> {
        let fonts = if format == Format::Svg { Fonts::Viewer } else { Fonts::Embedded };
        convert(&self.svg(width, fonts), format)
    }
}

/// An SVG document as the bytes of a file in this format.
pub fn convert(svg: &str, format: Format) -> Result<Vec<u8>, Box<dyn Error>> {
    match format {
        Format::Svg => Ok(svg.into()),
        #[cfg(feature = "export")]
        Format::Png => super::convert::png(svg),
        #[cfg(feature = "export")]
        Format::Pdf => super::convert::pdf(svg),
        #[cfg(not(feature = "export"))]
        _ => Err("this build lacks the `export` feature, and so draws only SVG".into()),
    }
}
