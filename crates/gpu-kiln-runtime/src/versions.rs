//! One source for each version of wgpu and glam.
//!
//! The folder `wgpu` is compiled once for each version that is on, as `wgpu_27` and so on. It names
//! its wgpu `raw`, and chooses between two blocks with `since!(29 { .. } else { .. })`.
//!
//! `wgpu` and `glam` are the newest versions that are on. Generated bindings do not rely on that:
//! they name the versions that their own package asks for.

#![allow(clippy::duplicate_mod)]

/// Defines `since!` for a wgpu that is at least the first versions, and older than the others.
#[cfg(feature = "__wgpu")]
macro_rules! define_since {
    ([$($reached:tt)*], [$($later:tt)*]) => {
        macro_rules! since {
            $(($reached $new:block else $old:block) => { $new };)*
            $(($later $new:block else $old:block) => { $old };)*
        }
    };
}

#[cfg(feature = "wgpu-27")]
#[path = "wgpu"]
mod v27 {
    pub use ::wgpu_27 as raw;
    define_since!([], [28 29 30 31]);
    #[path = "mod.rs"]
    pub mod wgpu_27;
}
#[cfg(feature = "wgpu-27")]
pub use v27::wgpu_27;

#[cfg(feature = "wgpu-28")]
#[path = "wgpu"]
mod v28 {
    pub use ::wgpu_28 as raw;
    define_since!([28], [29 30 31]);
    #[path = "mod.rs"]
    pub mod wgpu_28;
}
#[cfg(feature = "wgpu-28")]
pub use v28::wgpu_28;

#[cfg(feature = "wgpu-29")]
#[path = "wgpu"]
mod v29 {
    pub use ::wgpu_29 as raw;
    define_since!([28 29], [30 31]);
    #[path = "mod.rs"]
    pub mod wgpu_29;
}
#[cfg(feature = "wgpu-29")]
pub use v29::wgpu_29;

#[cfg(feature = "wgpu-30")]
#[path = "wgpu"]
mod v30 {
    pub use ::wgpu_30 as raw;
    define_since!([28 29 30], [31]);
    #[path = "mod.rs"]
    pub mod wgpu_30;
}
#[cfg(feature = "wgpu-30")]
pub use v30::wgpu_30;

#[cfg(feature = "wgpu-31")]
#[path = "wgpu"]
mod v31 {
    pub use ::wgpu_31 as raw;
    define_since!([28 29 30 31], []);
    #[path = "mod.rs"]
    pub mod wgpu_31;
}
#[cfg(feature = "wgpu-31")]
pub use v31::wgpu_31;

#[cfg(all(
    feature = "wgpu-27",
    not(any(
        feature = "wgpu-28",
        feature = "wgpu-29",
        feature = "wgpu-30",
        feature = "wgpu-31"
    ))
))]
pub use self::wgpu_27 as wgpu;
#[cfg(all(
    feature = "wgpu-28",
    not(any(feature = "wgpu-29", feature = "wgpu-30", feature = "wgpu-31"))
))]
pub use self::wgpu_28 as wgpu;
#[cfg(all(
    feature = "wgpu-29",
    not(any(feature = "wgpu-30", feature = "wgpu-31"))
))]
pub use self::wgpu_29 as wgpu;
#[cfg(all(feature = "wgpu-30", not(feature = "wgpu-31")))]
pub use self::wgpu_30 as wgpu;
#[cfg(feature = "wgpu-31")]
pub use self::wgpu_31 as wgpu;

#[cfg(feature = "glam-0-30")]
pub use ::glam_0_30;
#[cfg(feature = "glam-0-31")]
pub use ::glam_0_31;
#[cfg(feature = "glam-0-32")]
pub use ::glam_0_32;
#[cfg(feature = "glam-0-33")]
pub use ::glam_0_33;
#[cfg(feature = "glam-0-34")]
pub use ::glam_0_34;

#[cfg(all(
    feature = "glam-0-30",
    not(any(
        feature = "glam-0-31",
        feature = "glam-0-32",
        feature = "glam-0-33",
        feature = "glam-0-34"
    ))
))]
pub use ::glam_0_30 as glam;
#[cfg(all(
    feature = "glam-0-31",
    not(any(feature = "glam-0-32", feature = "glam-0-33", feature = "glam-0-34"))
))]
pub use ::glam_0_31 as glam;
#[cfg(all(
    feature = "glam-0-32",
    not(any(feature = "glam-0-33", feature = "glam-0-34"))
))]
pub use ::glam_0_32 as glam;
#[cfg(all(feature = "glam-0-33", not(feature = "glam-0-34")))]
pub use ::glam_0_33 as glam;
#[cfg(feature = "glam-0-34")]
pub use ::glam_0_34 as glam;
