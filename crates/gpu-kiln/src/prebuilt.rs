//! Prebuilt shaders and backends.
//!
//! A [`Bundle`] holds a shader crate's modules, and a record of all that they were made from. A
//! store is a folder, git repository, S3 bucket or web server that holds bundles by their
//! [source key](crate::Engine::source_key). A store is never trusted to be right: each bundle is
//! [checked](crate::Engine::verify) against the source before it is used.
//!
//! [`Engine::build`](crate::Engine::build) and [`BuildScript`](crate::BuildScript) do this by
//! themselves, as the `prebuilt` settings say.
//!
//! ```no_run
//! # fn check(engine: &gpu_kiln::Engine, plan: &gpu_kiln::Plan) -> gpu_kiln::Result<()> {
//! engine.bundle(plan)?.write("shader.kiln".as_ref())?;
//! let bundle = gpu_kiln::prebuilt::Bundle::read("shader.kiln".as_ref())?;
//! let shaders = engine.verify(plan, &bundle)?;
//! # Ok(()) }
//! ```

pub use crate::bundle::{Bundle, Fetched};
pub use crate::store::limits;
#[cfg(feature = "sign")]
pub use crate::store::signing::SigningKey;
pub use crate::store::upload::{Link, PublishOptions, Published};
