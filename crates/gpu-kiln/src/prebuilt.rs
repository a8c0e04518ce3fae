//! Prebuilt shaders and backends.
//!
//! A [`Bundle`] holds a shader crate's modules, and a record of all that they were made from. A
//! store is a folder, git repository, S3 bucket or web server that holds bundles by their
//! [source key](crate::util::Context::source_key). A store is never trusted to be right: each bundle is
//! [checked](crate::util::Context::verify) against the source before it is used.
//!
//! [`Engine::build`](crate::util::Context::build) and [`BuildScript`](crate::BuildScript) do this by
//! themselves, as the `prebuilt` settings say.

pub use crate::bundle::{Bundle, Fetched};
pub use crate::store::limits;
#[cfg(feature = "sign")]
pub use crate::store::signing::SigningKey;
pub use crate::store::upload::{Link, PublishOptions, Published};
