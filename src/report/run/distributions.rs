//! The distributions of waits, completion times and slowdowns, with a curve for each framework.

use indexmap::IndexMap;

use super::Run;
use crate::input::Problem;
use crate::report::chart::{Figure, Key, Panel, Pen, palette};
use crate::report::distribution::{Curve, Plot};
use crate::report::table::Table;

pub fn draw(run: &Run, plot: &Plot) -> Result<Option<Figure>, Problem> {
    let curves = curves(run, plot);
    let all = || curves.iter().map(|(.., curve)| curve);
    if !plot.suits(all()) {
        return Ok(None);
    }
    let scales = plot.scales(plot.label, all(), [None; 2]);
    let data = Table::new(&[&["framework"], &plot.columns()[..]].concat());
    let mut figure = Figure::new(plot.kind, plot.title, scales.x.clone(), data);
    let mut marks = Vec::new();
    for (name, pen, curve) in &curves {
        for (value, part) in plot.points(curve) {
            figure.data.push([name.as_str().into(), value.into(), part.into()]);
        }
        marks.push(scales.line(curve, *pen));
        figure.legend.keys.push((name.clone(), Key::Line(*pen, None)));
    }
    figure.panels.push(Panel::new(scales.y, marks));
    figure.caption = format!(
        "The part of each framework's {} that {}. Those that are unfinished at the end count with their age. \
         It covers the whole run after the warm-up.",
        plot.noun, plot.meaning
    );
    Ok(Some(figure))
}

fn curves(run: &Run, plot: &Plot) -> Vec<(String, Pen, Curve)> {
    let distributions = || run.distributions.iter().filter(|it| it.metric == plot.metric);
    let mut sizes = IndexMap::<&str, f64>::new();
    for it in distributions() {
        let samples: f64 = it.samples.iter().map(|sample| sample.1 as f64).sum();
        *sizes.entry(&it.framework).or_default() += samples;
    }
    let names = run.named_among(&sizes);
    let places: Option<Vec<usize>> =
        names.iter().map(|name| run.frameworks.place_of(name)).collect();
    let curve = |belongs: &dyn Fn(&str) -> bool| {
        let own = distributions().filter(|it| belongs(&it.framework));
        Curve::of(own.flat_map(|it| it.samples.iter().copied()))
    };
    let named = |(index, name): (usize, &&str)| {
        let pen = Pen::series(places.as_ref().map_or(index, |places| places[index]));
        Some(((*name).to_owned(), pen, curve(&|framework| framework == *name)?))
    };
    let rest = curve(&|framework| !names.contains(&framework)).map(|curve| {
        let name = format!("{} others", sizes.len() - names.len());
        (name, Pen::solid(palette::REST_LINE, 1.15), curve)
    });
    names.iter().enumerate().filter_map(named).chain(rest).collect()
}
