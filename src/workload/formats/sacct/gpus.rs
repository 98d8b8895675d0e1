//! A job's GPUs in Slurm's accounting, which may be stated in all, by type, or both.

use std::collections::BTreeSet;

/// What older versions print in place of `gpu` in `AllocGRES`: its letters as one number.
const GPU_PLUGIN_ID: &str = "7696487";

#[derive(Default)]
pub struct Gpus<'a> {
    untyped: f64,
    typed: f64,
    types: BTreeSet<&'a str>,
}

impl<'a> Gpus<'a> {
    /// From the names and counts of generic resources, such as `gpu`, `gpu:a100` and `gpumem`.
    pub fn of(counts: impl Iterator<Item = (&'a str, f64)>) -> Self {
        let mut gpus = Self::default();
        for (name, count) in counts.filter(|(_, count)| *count > 0.0) {
            if name == "gpu" || name == GPU_PLUGIN_ID {
                gpus.untyped += count;
            } else if let Some(model) = name.strip_prefix("gpu:") {
                gpus.typed += count;
                gpus.types.insert(model);
            }
        }
        gpus
    }

    /// From a list such as `gpu:2`, `gpu:v100:2(IDX:0-1)` or `PER_NODE:gpu`, in which a count is for
    /// each of `nodes` unless it says that it is the job's.
    pub fn in_gres(list: &'a str, nodes: f64) -> Self {
        Self::of(list.split(',').map(|item| {
            let item = item.split('(').next().unwrap_or_default().trim();
            let (item, times) = item.strip_prefix("PER_JOB:").map_or((item, nodes), |it| (it, 1.0));
            let item = ["PER_NODE:", "gres:", "gres/"]
                .into_iter()
                .fold(item, |item, prefix| item.strip_prefix(prefix).unwrap_or(item));
            let counted = item
                .rsplit_once([':', '='])
                .and_then(|(name, count)| Some((name, f64::from(count.parse::<u32>().ok()?))));
            let (name, count) = counted.unwrap_or((item, 1.0));
            (name, count * times)
        }))
    }

    /// An untyped count is the total, so the typed ones are part of it.
    pub fn count(&self) -> f64 {
        self.untyped.max(self.typed)
    }

    /// Its types, joined by `|`.
    pub fn models(&self) -> String {
        self.types.iter().copied().collect::<Vec<_>>().join("|")
    }
}
