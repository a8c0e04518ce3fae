//! [`include_shader!`](crate::include_shader), and the macros that generated code calls.

/// Declares a module that holds the bindings which the build script generated.
///
/// The string is the shader package's library name, so it has `_` for `-`. Beside the generated
/// items, the module has `live()`, which gives a [`LiveShader`](crate::LiveShader).
///
/// ```text
/// gpu_kiln_runtime::include_shader!(mod shader = "my_shader");
/// ```
#[macro_export]
macro_rules! include_shader {
    ($(#[$attribute:meta])* $visibility:vis mod $module:ident = $name:literal $(;)?) => {
        $(#[$attribute])*
        #[doc = ""]
        #[doc = concat!("Bindings for the shader `", $name, "`.")]
        $visibility mod $module {
            include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));

            /// The shader as a value that follows edits to its source, if `gpu-kiln-runtime` has
            /// the feature `hot-reload`. Each call starts a watcher, so keep the value.
            #[allow(dead_code)]
            pub fn live() -> $crate::LiveShader {
                $crate::live_shader!(SHADER, $name)
            }
        }
    };
}

#[cfg(feature = "hot-reload")]
#[doc(hidden)]
#[macro_export]
macro_rules! live_shader {
    ($shader:ident, $name:literal) => {
        $crate::LiveShader::watch(
            &$shader,
            include_str!(concat!(env!("OUT_DIR"), "/", $name, ".request")),
            include_str!(concat!(env!("OUT_DIR"), "/", $name, ".interface.json")),
        )
    };
}

#[cfg(not(feature = "hot-reload"))]
#[doc(hidden)]
#[macro_export]
macro_rules! live_shader {
    ($shader:ident, $name:literal) => {
        $crate::LiveShader::fixed(&$shader)
    };
}

#[cfg(feature = "__wgpu")]
#[doc(hidden)]
#[macro_export]
macro_rules! if_wgpu {
    ($($item:item)*) => { $($item)* };
}

#[cfg(not(feature = "__wgpu"))]
#[doc(hidden)]
#[macro_export]
macro_rules! if_wgpu {
    ($($item:item)*) => {};
}

/// Refuses bindings of a format that came after this runtime.
#[doc(hidden)]
#[macro_export]
macro_rules! require_format {
    (2, $message:literal) => {};
    (3, $message:literal) => {};
    ($format:literal, $message:literal) => {
        ::core::compile_error!($message);
    };
}

/// A byte string as a static slice of words.
#[doc(hidden)]
#[macro_export]
macro_rules! words {
    ($bytes:literal) => {{
        const BYTES: &[u8] = $bytes;
        static ALIGNED: $crate::check::Aligned<{ BYTES.len() }> = $crate::check::Aligned(*$bytes);
        ALIGNED.words()
    }};
}

/// Checks a generated struct's size and every offset, and makes it `Pod` and `Default`.
#[doc(hidden)]
#[macro_export]
macro_rules! plain_struct {
    ($name:ident, size $size:literal; $($field:ident: offset $offset:literal, size $bytes:literal;)*) => {
        const _: () = {
            // Compiles only if these are all of the fields.
            let _ = |$name { $($field: _),* }: $name| ();
            $(
                let what = concat!(stringify!($name), ".", stringify!($field));
                let offset = ::core::mem::offset_of!($name, $field);
                $crate::check::same(what, "offset", offset, $offset..=$offset);
                let size = $crate::check::pod_size(|value: &$name| &value.$field);
                $crate::check::same(what, "size", size, $bytes..=$bytes);
            )*
            let size = ::core::mem::size_of::<$name>();
            $crate::check::same(stringify!($name), "size", size, $size..=$size);
            assert!(size == 0 $(+ $bytes)*, "the struct has padding");
        };
        // SAFETY: every field is `Pod`, as is checked above.
        unsafe impl $crate::bytemuck::Zeroable for $name {}
        // SAFETY: every field is `Pod`, and their sizes add up to the struct's.
        unsafe impl $crate::bytemuck::Pod for $name {}

        impl ::core::default::Default for $name {
            fn default() -> Self {
                $crate::bytemuck::Zeroable::zeroed()
            }
        }
    };
}

/// Checks a user's struct against the shader's. Each check is a constant of its own, so that all
/// faults are reported.
#[doc(hidden)]
#[macro_export]
macro_rules! shared_struct {
    (
        $name:ident as $path:literal, size $sizes:expr;
        $(($($field:tt)*): offset $offset:literal, size $bytes:expr $(, of $number:literal)?;)*
    ) => {
        $(const _: () = {
            let value = ::core::mem::MaybeUninit::<$name>::uninit();
            let start = value.as_ptr();
            // SAFETY: both pointers are into `value`, which is not read.
            let (field, offset) = unsafe {
                let field = &raw const (*start) $($field)*;
                (field, field.cast::<u8>().offset_from(start.cast::<u8>()) as usize)
            };
            let what = concat!($path, $(stringify!($field)),*);
            $crate::check::same(what, "offset", offset, $offset..=$offset);
            $crate::check::same(what, "size", $crate::check::pointee_size(field), $bytes);
            $(
                // A matrix may be an array of arrays, or of vectors.
                let number = $crate::check::number_in(field, |it| it.element().element().number());
                $crate::check::same_number(what, number, $number);
            )?
        };)*
        const _: () = $crate::check::same($path, "size", ::core::mem::size_of::<$name>(), $sizes);
        const _: () = $crate::check::shared::<$name>();
    };
}
