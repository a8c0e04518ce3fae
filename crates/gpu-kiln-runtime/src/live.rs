//! A shader that follows edits to its source.

use std::fmt;

use crate::Shader;

/// The newest version of a shader that fits the app.
///
/// With the feature `hot-reload`, a background thread rebuilds the shader on each edit until this
/// is dropped. Without it, this is the embedded shader and [`poll`](Self::poll) gives nothing.
///
/// ```
/// # fn each_frame(live: &mut gpu_kiln_runtime::LiveShader) {
/// if let Some(reload) = live.poll() {
///     eprintln!("{reload}");
/// }
/// let newest = live.shader(); // for each pipeline's `update`
/// # }
/// ```
#[derive(Debug)]
pub struct LiveShader {
    current: Shader,
    #[cfg(feature = "hot-reload")]
    reloader: Option<crate::reload::Reloader>,
}

impl LiveShader {
    /// One that never changes.
    pub fn fixed(shader: &Shader) -> Self {
        Self {
            current: shader.clone(),
            #[cfg(feature = "hot-reload")]
            reloader: None,
        }
    }

    #[cfg(feature = "hot-reload")]
    #[doc(hidden)]
    pub fn watch(shader: &Shader, request: &str, interface: &str) -> Self {
        Self {
            current: shader.clone(),
            reloader: Some(crate::reload::Reloader::start(shader, request, interface)),
        }
    }

    /// The last good version, as of the last [`poll`](Self::poll).
    pub fn shader(&self) -> &Shader {
        &self.current
    }

    /// The outcome of the latest edit, if no earlier call has returned it. Never blocks.
    pub fn poll(&mut self) -> Option<Reload> {
        #[cfg(feature = "hot-reload")]
        if let Some(reloader) = &self.reloader {
            let reload = reloader.poll()?;
            if let Reload::Updated(shader) = &reload {
                self.current = shader.clone();
            }
            return Some(reload);
        }
        None
    }
}

/// What became of an edit. It displays as a message for the developer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Reload {
    /// The shader compiled and fits the app. It is now the [`LiveShader`]'s shader.
    Updated(Shader),
    /// It did not compile, with these diagnostics. The last good shader stays.
    Failed(String),
    /// It compiled, but does not fit the app, with a message for each reason. The last good
    /// shader stays.
    Incompatible(Vec<String>),
}

impl fmt::Display for Reload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Updated(_) => f.write_str("the shader was reloaded"),
            Self::Failed(diagnostics) => f.write_str(diagnostics.trim_end()),
            Self::Incompatible(reasons) => f.write_str(&reasons.join("\n\n")),
        }
    }
}
