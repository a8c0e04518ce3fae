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

#[cfg(feature = "wgpu-28")]
#[path = "wgpu"]
mod v28 {
    pub use ::wgpu_28 as raw;
    define_since!([28], [29 30 31]);
    #[path = "mod.rs"]
    pub mod wgpu_28;
}

#[cfg(feature = "wgpu-29")]
#[path = "wgpu"]
mod v29 {
    pub use ::wgpu_29 as raw;
    define_since!([28 29], [30 31]);
    #[path = "mod.rs"]
    pub mod wgpu_29;
}

#[cfg(feature = "wgpu-30")]
#[path = "wgpu"]
mod v30 {
    pub use ::wgpu_30 as raw;
    define_since!([28 29 30], [31]);
    #[path = "mod.rs"]
    pub mod wgpu_30;
}

#[cfg(feature = "wgpu-31")]
#[path = "wgpu"]
mod v31 {
    pub use ::wgpu_31 as raw;
    define_since!([28 29 30 31], []);
    #[path = "mod.rs"]
    pub mod wgpu_31;
}

/// Exports each version that is on, and the last of them also as `$alias`.
macro_rules! export {
    ($alias:ident:) => {};
    ($alias:ident: $feature:literal => $path:path, $($newer:literal => $newer_path:path,)*) => {
        #[cfg(feature = $feature)]
        pub use $path;
        #[cfg(all(feature = $feature, not(any($(feature = $newer),*))))]
        pub use $path as $alias;
        export!($alias: $($newer => $newer_path,)*);
    };
}

export! { wgpu:
    "wgpu-27" => v27::wgpu_27,
    "wgpu-28" => v28::wgpu_28,
    "wgpu-29" => v29::wgpu_29,
    "wgpu-30" => v30::wgpu_30,
    "wgpu-31" => v31::wgpu_31,
}

export! { glam:
    "glam-0-30" => ::glam_0_30,
    "glam-0-31" => ::glam_0_31,
    "glam-0-32" => ::glam_0_32,
    "glam-0-33" => ::glam_0_33,
    "glam-0-34" => ::glam_0_34,
}
