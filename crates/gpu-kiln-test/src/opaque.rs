//! Hides a value from the optimisers.

/// Returns `value`, in a way that neither the shader compiler nor the driver can see through.
///
/// A test whose inputs are constants is otherwise worked out on the CPU while it is compiled. This
/// takes numbers, `bool`, and vectors and arrays of two to four numbers.
///
/// ```
/// let [x, y] = gpu_kiln_test::black_box([3.0_f32, 4.0]);
/// assert_eq!(x * x + y * y, 25.0);
/// ```
#[inline]
pub fn black_box<T: Opaque<Parts>, Parts>(value: T) -> T {
    value.xor(zero())
}

#[cfg(target_arch = "spirv")]
use crate::gpu::zero;

#[cfg(not(target_arch = "spirv"))]
fn zero() -> u32 {
    core::hint::black_box(0)
}

/// A type that [`black_box`] takes. `Parts` is inferred: `()` for a scalar, and else the array that the
/// type converts to and from, so that any version of glam works.
pub trait Opaque<Parts> {
    /// The value, after an exclusive or of its bits with `zero`.
    fn xor(self, zero: u32) -> Self;
}

macro_rules! scalars {
    ($($($ty:ty),+ => |$value:ident, $zero:ident| $result:expr;)*) => {$($(
        impl Opaque<()> for $ty {
            #[inline]
            fn xor(self, $zero: u32) -> Self {
                let $value = self;
                $result
            }
        }
    )+)*};
}

scalars! {
    u32 => |value, zero| value ^ zero;
    u8, u16, u64, usize, i8, i16, i32, i64, isize => |value, zero| value ^ zero as Self;
    bool => |value, zero| value != (zero != 0);
    f32 => |value, zero| Self::from_bits(value.to_bits() ^ zero);
    // Its bits would need the capability `Int64`.
    f64 => |value, zero| value * f64::from(zero + 1);
}

macro_rules! vectors {
    ($($ty:ty),*) => {$(
        vectors!($ty, 2: 0 1);
        vectors!($ty, 3: 0 1 2);
        vectors!($ty, 4: 0 1 2 3);
    )*};
    ($ty:ty, $length:literal: $($index:literal)*) => {
        impl<T: From<[$ty; $length]> + Into<[$ty; $length]>> Opaque<[$ty; $length]> for T {
            #[inline]
            fn xor(self, zero: u32) -> Self {
                let parts: [$ty; $length] = self.into();
                Self::from([$(Opaque::<()>::xor(parts[$index], zero)),*])
            }
        }
    };
}

vectors!(f32, f64, u32, i32, u64, i64);
