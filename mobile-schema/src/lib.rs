//! What the HTTP API sends and takes. `openapi.json`, beside this crate's manifest, is generated
//! from these types.

/// An id that the daemon hands out in rising order and never uses twice.
macro_rules! serial_id {
    ($name:ident) => {
        #[derive(
            Debug,
            Clone,
            Copy,
            PartialEq,
            Eq,
            PartialOrd,
            Ord,
            Hash,
            serde::Serialize,
            serde::Deserialize,
            utoipa::ToSchema,
        )]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    };
}

/// A closed set of words, spelled alike in JSON, in the database and on the command line.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident),+ $(,)? }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[derive(strum::Display, strum::EnumString, utoipa::ToSchema)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($(#[$variant_doc])* $variant),+ }
    };
}

mod board;
mod changes;
mod devices;
mod dry_runs;
mod error;
mod events;
mod hooks;
mod inbox;
mod page;
mod playbooks;
mod proposals;
mod pushes;
mod reviews;
mod rules;
mod runners;
mod runs;
mod settings;
mod slack;
mod spend;
mod status;
mod steward;
mod tasks;

pub use board::*;
pub use changes::*;
pub use devices::*;
pub use dry_runs::*;
pub use error::*;
pub use events::*;
pub use hooks::*;
pub use inbox::*;
pub use page::*;
pub use playbooks::*;
pub use proposals::*;
pub use pushes::*;
pub use reviews::*;
pub use rules::*;
pub use runners::*;
pub use runs::*;
pub use settings::*;
pub use slack::*;
pub use spend::*;
pub use status::*;
pub use steward::*;
pub use tasks::*;
