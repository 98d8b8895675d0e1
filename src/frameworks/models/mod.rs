//! The shipped framework models. Each implements the public `Framework`, and `Builtin`, which adds
//! defaults, checks and a schema for its settings.

mod aurora;
mod balloon;
mod fenzo;
mod gang;
mod hadoop;
mod hama;
mod marathon;
mod neighbours;
mod one_per_offer;
mod pack;
mod per_host;
mod pool;
mod script;
mod spark;
mod support;

use super::Model;
pub use gang::gang_fails_on_loss;
pub use support::Megabytes;

pub fn builtin_models() -> Vec<Model> {
    vec![
        Model::builtin::<pack::Pack>(),
        Model::builtin::<one_per_offer::OnePerOffer>(),
        Model::builtin::<aurora::Aurora>(),
        Model::builtin::<gang::Gang>(),
        Model::builtin::<spark::Spark>(),
        Model::builtin::<marathon::Marathon>(),
        Model::builtin::<hadoop::Hadoop>(),
        Model::builtin::<hama::Hama>(),
        Model::builtin::<fenzo::Fenzo>(),
        Model::builtin::<balloon::Balloon>(),
        Model::builtin::<per_host::PerHost>(),
        Model::builtin::<neighbours::Idle>(),
        Model::builtin::<neighbours::Hoarder>(),
        Model::builtin::<script::Script>(),
    ]
}
