//! Moves the inputs and results of `#[gpu_test(agree)]` through a buffer of words.

use core::ops::{Add, Not};
#[cfg(not(target_arch = "spirv"))]
use std::{format, string::String};

/// A type that a `#[gpu_test(agree)]` function can take and return: a number, `bool`, a vector, or an
/// array, tuple or `Option` of those.
///
/// `Parts` is inferred. It tells a vector from an array, so that any version of glam works.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an input or the result of `#[gpu_test(agree)]`",
    note = "use numbers other than `usize`, `bool`, vectors, and arrays, tuples or `Option`s of them",
    note = "make a struct or a matrix from such parts inside the function"
)]
pub trait Words<Parts>: Copy {
    /// The type of the ends of its `#[range]`.
    type Number;
    /// How many words it takes.
    const COUNT: usize;
    /// The value whose first word has the index `at`.
    fn read(words: &[u32], at: usize) -> Self;
    /// Stores the value from the index `at` on. The words must be zero.
    fn write(self, words: &mut [u32], at: usize);
    /// The JSON from which `cargo gpu test` knows what the words mean.
    #[cfg(not(target_arch = "spirv"))]
    fn shape() -> String;
}

/// Implements [`Words`] for a number that is stored as one of the type `$bits`.
macro_rules! number {
    ($ty:ty as $bits:ty, $from:expr, $to:expr) => {
        impl Words<()> for $ty {
            type Number = Self;
            const COUNT: usize = <$bits>::COUNT;
            #[inline]
            fn read(words: &[u32], at: usize) -> Self {
                $from(<$bits>::read(words, at))
            }
            #[inline]
            fn write(self, words: &mut [u32], at: usize) {
                $to(self).write(words, at);
            }
            #[cfg(not(target_arch = "spirv"))]
            fn shape() -> String {
                format!(r#"{{"number": "{}"}}"#, stringify!($ty))
            }
        }
    };
    ($($ty:ty),+ as $bits:ty) => {$(
        number!($ty as $bits, |bits| bits as $ty, |value| value as $bits);
    )+};
}

number!(u8, u16, i8, i16, i32 as u32);
number!(i64 as u64);
number!(bool as u32, |bits| bits != 0, u32::from);
number!(f32 as u32, f32::from_bits, f32::to_bits);
number!(f64 as u64, f64::from_bits, f64::to_bits);

impl Words<()> for u32 {
    type Number = Self;
    const COUNT: usize = 1;
    #[inline]
    fn read(words: &[u32], at: usize) -> Self {
        words[at]
    }
    #[inline]
    fn write(self, words: &mut [u32], at: usize) {
        words[at] = self;
    }
    #[cfg(not(target_arch = "spirv"))]
    fn shape() -> String {
        r#"{"number": "u32"}"#.into()
    }
}

impl Words<()> for u64 {
    type Number = Self;
    const COUNT: usize = 2;
    #[inline]
    fn read(words: &[u32], at: usize) -> Self {
        Self::from(words[at]) | Self::from(words[at + 1]) << 32
    }
    #[inline]
    fn write(self, words: &mut [u32], at: usize) {
        (words[at], words[at + 1]) = (self as u32, (self >> 32) as u32);
    }
    #[cfg(not(target_arch = "spirv"))]
    fn shape() -> String {
        r#"{"number": "u64"}"#.into()
    }
}

impl<T: Words<P>, P, const N: usize> Words<(P,)> for [T; N] {
    type Number = T::Number;
    const COUNT: usize = N * T::COUNT;
    #[inline]
    fn read(words: &[u32], at: usize) -> Self {
        let (mut all, mut index) = ([T::read(words, at); N], 1);
        while index < N {
            all[index] = T::read(words, at + index * T::COUNT);
            index += 1;
        }
        all
    }
    #[inline]
    fn write(self, words: &mut [u32], at: usize) {
        let mut index = 0;
        while index < N {
            self[index].write(words, at + index * T::COUNT);
            index += 1;
        }
    }
    #[cfg(not(target_arch = "spirv"))]
    fn shape() -> String {
        format!(r#"{{"array": [{}, {N}]}}"#, T::shape())
    }
}

impl<T: Words<P>, P> Words<Option<P>> for Option<T> {
    type Number = T::Number;
    const COUNT: usize = 1 + T::COUNT;
    #[inline]
    fn read(words: &[u32], at: usize) -> Self {
        match words[at] {
            0 => None,
            _ => Some(T::read(words, at + 1)),
        }
    }
    #[inline]
    fn write(self, words: &mut [u32], at: usize) {
        if let Some(value) = self {
            words[at] = 1;
            value.write(words, at + 1);
        }
    }
    #[cfg(not(target_arch = "spirv"))]
    fn shape() -> String {
        format!(r#"{{"option": {}}}"#, T::shape())
    }
}

macro_rules! tuples {
    ($(($($ty:ident $parts:ident $index:tt),*))*) => {$(
        // The numbers of a tuple may have several types, so it takes no range.
        #[allow(unused_variables, unused_assignments, unused_mut, clippy::unused_unit)]
        impl<$($ty: Words<$parts>, $parts),*> Words<fn($($parts),*)> for ($($ty,)*) {
            type Number = ();
            const COUNT: usize = 0 $(+ $ty::COUNT)*;
            #[inline]
            fn read(words: &[u32], mut at: usize) -> Self {
                ($({
                    at += $ty::COUNT;
                    $ty::read(words, at - $ty::COUNT)
                },)*)
            }
            #[inline]
            fn write(self, words: &mut [u32], mut at: usize) {
                $(self.$index.write(words, at); at += $ty::COUNT;)*
            }
            #[cfg(not(target_arch = "spirv"))]
            fn shape() -> String {
                let fields: &[String] = &[$($ty::shape()),*];
                format!(r#"{{"tuple": [{}]}}"#, fields.join(", "))
            }
        }
    )*};
}

tuples! {
    ()
    (A P 0, B Q 1)
    (A P 0, B Q 1, C R 2)
    (A P 0, B Q 1, C R 2, D S 3)
    (A P 0, B Q 1, C R 2, D S 3, E T 4)
    (A P 0, B Q 1, C R 2, D S 3, E T 4, F U 5)
}

/// Arrays and tuples convert as vectors do, but lack the `$operator`.
macro_rules! vectors {
    ($operator:ident: $($ty:ty),*) => {$(
        vectors!($operator, $ty, 2);
        vectors!($operator, $ty, 3);
        vectors!($operator, $ty, 4);
    )*};
    ($operator:ident, $ty:ty, $length:literal) => {
        impl<T> Words<[$ty; $length]> for T
        where
            T: Copy + $operator + From<[$ty; $length]> + Into<[$ty; $length]>,
        {
            type Number = $ty;
            const COUNT: usize = $length * <$ty as Words<()>>::COUNT;
            #[inline]
            fn read(words: &[u32], at: usize) -> Self {
                <[$ty; $length] as Words<((),)>>::read(words, at).into()
            }
            #[inline]
            fn write(self, words: &mut [u32], at: usize) {
                <[$ty; $length] as Words<((),)>>::write(self.into(), words, at);
            }
            #[cfg(not(target_arch = "spirv"))]
            fn shape() -> String {
                <[$ty; $length] as Words<((),)>>::shape()
            }
        }
    };
}

vectors!(Add: f32, f64, u32, i32, u64, i64);
vectors!(Not: bool);
