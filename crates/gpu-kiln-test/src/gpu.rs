//! What the macros expand to under `cargo gpu test`.
//!
//! All that prints is inline, so a build that calls none of it needs no extension.

use core::arch::asm;

/// Emits a `DebugPrintf` of at most one value.
macro_rules! printf {
    ($format:literal $(, $name:ident = $value:expr)?) => {
        // SAFETY: the instruction only reads its value.
        unsafe {
            asm!(
                "%void = OpTypeVoid",
                "%set = OpExtInstImport \"NonSemantic.DebugPrintf\"",
                concat!("%format = OpString \"", $format, "\""),
                $(concat!("%value = OpLoad _ {", stringify!($name), "}"),)?
                concat!("%none = OpExtInst %void %set 1 %format" $(, " %", stringify!($name))?),
                $($name = in(reg) &$value,)?
            )
        }
    };
}

/// The buffer through which the runner and a test talk.
#[repr(C)]
pub struct State {
    /// From the runner: the ids to run in this dispatch, and a zero that no compiler knows.
    pub first: u32,
    pub count: u32,
    pub zero: u32,
    /// From the test: how many ids it has, and how many of this dispatch returned.
    pub threads: u32,
    pub finished: u32,
}

impl State {
    /// Runs `test` for the invocation `index` of a dispatch.
    #[inline]
    pub fn run(&mut self, index: u32, threads: u32, test: impl FnOnce(u32)) {
        if index == 0 {
            self.threads = threads;
        }
        if index < self.count {
            private_word(true, self.zero);
            test(self.first.wrapping_add(index));
            // SAFETY: the counter is in a storage buffer, and is accessed in no other way.
            unsafe {
                asm!(
                    "%u32 = OpTypeInt 32 0",
                    "%queue_family = OpConstant %u32 5",
                    "%relaxed = OpConstant %u32 0",
                    "%one = OpConstant %u32 1",
                    "%old = OpAtomicIAdd %u32 {counter} %queue_family %relaxed %one",
                    counter = in(reg) &mut self.finished,
                );
            }
        }
    }
}

/// Zero, as the runner wrote it to the [`State`].
#[inline]
pub fn zero() -> u32 {
    private_word(false, 0)
}

/// Returns a variable of this invocation, which it first sets to `value` if `sets`. A shader cannot have
/// a `static mut`, and each copy of this function would declare another variable.
#[inline(never)]
fn private_word(sets: bool, value: u32) -> u32 {
    let mut result = 0_u32;
    // SAFETY: it writes only `result` and its own variable.
    unsafe {
        asm!(
            "%u32 = OpTypeInt 32 0",
            "%pointer = OpTypePointer Generic %u32",
            "%word = OpVariable %pointer Private",
            "%old = OpLoad %u32 %word",
            "%sets = OpLoad _ {sets}",
            "%value = OpLoad %u32 {value}",
            "%new = OpSelect %u32 %sets %value %old",
            "OpStore %word %new",
            "OpStore {result} %new",
            sets = in(reg) &sets,
            value = in(reg) &value,
            result = in(reg) &mut result,
        );
    }
    result
}

/// A value that can be printed, as `Debug` would.
pub trait Show {
    fn show(&self);
}

macro_rules! numbers {
    ($($($ty:ty),+ => $wide:ty, $format:literal;)*) => {$($(
        impl Show for $ty {
            #[inline]
            fn show(&self) {
                printf!($format, value = *self as $wide);
            }
        }
    )+)*};
}

numbers! {
    u8, u16, u32, usize => u32, "%u";
    i8, i16, i32, isize => i32, "%d";
    u64 => u64, "%lu";
    i64 => i64, "%ld";
    f32 => f32, "%g";
    f64 => f64, "%lg";
}

impl Show for bool {
    #[inline]
    fn show(&self) {
        if *self {
            printf!("true");
        } else {
            printf!("false");
        }
    }
}

impl<T: Show> Show for &T {
    #[inline]
    fn show(&self) {
        (**self).show();
    }
}

impl<T: Show, const N: usize> Show for [T; N] {
    #[inline]
    fn show(&self) {
        printf!("[");
        let mut index = 0;
        while index < N {
            if index > 0 {
                printf!(", ");
            }
            self[index].show();
            index += 1;
        }
        printf!("]");
    }
}

macro_rules! tuples {
    ($(($($ty:ident $index:tt),*))*) => {$(
        impl<A: Show, $($ty: Show),*> Show for (A, $($ty),*) {
            #[inline]
            fn show(&self) {
                printf!("(");
                self.0.show();
                $(printf!(", "); self.$index.show();)*
                printf!(")");
            }
        }
    )*};
}

tuples!((B 1) (B 1, C 2) (B 1, C 2, D 3));

/// `(&&&&Printer(&value)).print()` calls the first of these traits' methods that the value's type allows:
/// method lookup takes off one `&` at a time.
pub mod printing {
    use super::Show;
    use core::arch::asm;

    pub struct Printer<'a, T: ?Sized>(pub &'a T);

    pub trait Directly {
        fn print(&self);
    }

    impl<T: Show> Directly for &&&Printer<'_, T> {
        #[inline]
        fn print(&self) {
            self.0.show();
        }
    }

    macro_rules! through_arrays {
        ($printer:ty: $($name:ident $array:ty),*) => {$(
            pub trait $name {
                fn print(&self);
            }

            impl<T: Copy + Into<$array>> $name for $printer {
                #[inline]
                fn print(&self) {
                    Into::<$array>::into(*self.0).show();
                }
            }
        )*};
    }

    // glam's masks convert to arrays of `u32` too, so they come first.
    through_arrays!(&&Printer<'_, T>: Bool2 [bool; 2], Bool3 [bool; 3], Bool4 [bool; 4]);
    through_arrays!(&Printer<'_, T>:
        Float2 [f32; 2], Float3 [f32; 3], Float4 [f32; 4],
        Double2 [f64; 2], Double3 [f64; 3], Double4 [f64; 4],
        Unsigned2 [u32; 2], Unsigned3 [u32; 3], Unsigned4 [u32; 4],
        Signed2 [i32; 2], Signed3 [i32; 3], Signed4 [i32; 4],
        WideUnsigned2 [u64; 2], WideUnsigned3 [u64; 3], WideUnsigned4 [u64; 4],
        WideSigned2 [i64; 2], WideSigned3 [i64; 3], WideSigned4 [i64; 4]
    );

    pub trait Otherwise {
        fn print(&self);
    }

    impl<T: ?Sized> Otherwise for Printer<'_, T> {
        #[inline]
        fn print(&self) {
            printf!("<not a scalar, vector, array or tuple>");
        }
    }
}

/// Prints an ASCII character. The backend cannot parse a brace in a format string.
#[inline]
pub fn print_char(code: u32) {
    printf!("%c", value = code);
}

/// Tells the runner that what is printed from here on belongs to the message of the next panic.
#[inline]
pub fn begin_assertion() {
    printf!("gpu-kiln-test|assertion");
}

#[doc(hidden)]
#[macro_export]
macro_rules! compare {
    ($left:expr, $operator:tt, $right:expr, $text:literal $(,)?) => {
        $crate::compare!($left, $operator, $right, $text, $text)
    };
    ($left:expr, $operator:tt, $right:expr, $text:literal, $($message:tt)+) => {
        match (&$left, &$right) {
            (left, right) => {
                let holds = *left $operator *right;
                if !holds {
                    $crate::gpu::begin_assertion();
                    $crate::println!($text);
                    $crate::println!("  left: {}\n right: {}", *left, *right);
                }
                // After calls in the same block, the backend would lose this panic's line.
                if !holds {
                    ::core::panic!($($message)+);
                }
            }
        }
    };
}

/// Like core's, which does not compile for the GPU.
#[macro_export]
macro_rules! assert_eq {
    ($left:expr, $right:expr $(, $($message:tt)*)?) => {
        $crate::compare!($left, ==, $right, "assertion `left == right` failed" $(, $($message)*)?)
    };
}

/// Like core's, which does not compile for the GPU.
#[macro_export]
macro_rules! assert_ne {
    ($left:expr, $right:expr $(, $($message:tt)*)?) => {
        $crate::compare!($left, !=, $right, "assertion `left != right` failed" $(, $($message)*)?)
    };
}

/// Keeps the second of two groups of items.
#[doc(hidden)]
#[macro_export]
macro_rules! by_target {
    ($cpu:tt { $($gpu:tt)* }) => { $($gpu)* };
}
