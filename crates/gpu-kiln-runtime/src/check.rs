//! The compile-time checks behind generated structs. Not a public API.

use std::marker::PhantomData;
use std::ops::{Deref, Index, RangeInclusive};

/// Bytes with the alignment of words.
#[repr(C, align(4))]
pub struct Aligned<const N: usize>(pub [u8; N]);

impl<const N: usize> Aligned<N> {
    pub const fn words(&self) -> &[u32] {
        // SAFETY: the bytes are aligned for `u32`, any four are one, and no more than `N` are taken.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), N / 4) }
    }
}

/// The size of a field, which compiles only if the field is plain data.
pub const fn pod_size<S, T: bytemuck::Pod>(_: fn(&S) -> &T) -> usize {
    size_of::<T>()
}

pub const fn pointee_size<T>(_: *const T) -> usize {
    size_of::<T>()
}

/// Has no use but its error message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is shared with a shader, so it must be `bytemuck::Pod`",
    note = "derive `Pod` and `Zeroable`, and give it `#[repr(C)]` and a field for each gap",
    note = "a `bool` or an enum has bit patterns that a GPU could write and Rust forbids: hold it \
            as a `u32`, or remove this type from the `types` setting"
)]
pub trait Shared {}

#[diagnostic::do_not_recommend]
impl<T: bytemuck::Pod> Shared for T {}

pub const fn shared<T: Shared>() {}

/// Fails the build unless the host has the offset or size that the shader has.
#[track_caller]
pub const fn same(what: &str, measure: &str, host: usize, shader: RangeInclusive<usize>) {
    if *shader.start() <= host && host <= *shader.end() {
        return;
    }
    let message = Message::new(what).text("has ").text(measure).number(host);
    let message = message.text(" on the host, but ").text(measure);
    let fix = " in the shader; use `#[repr(C)]`, and no `usize` or pointers";
    message.number(*shader.start()).text(fix).fail();
}

/// Fails the build if the host's field is made of other numbers than the shader's.
#[track_caller]
pub const fn same_number(what: &str, host: Option<&str>, shader: &str) {
    // This is the only comparison of strings that a constant has.
    if let Some(host) = host
        && !host.eq_ignore_ascii_case(shader)
    {
        let message = Message::new(what).text("holds `").text(host);
        let message = message.text("` on the host, but `").text(shader);
        message.text("` in the shader").fail();
    }
}

/// The name of the number type that `find` finds in a field. Only the types of both matter.
pub const fn number_in<T, N: Number>(
    _: *const T,
    _find: fn(Probe<T>) -> PhantomData<N>,
) -> Option<&'static str> {
    N::NAME
}

/// A primitive number, or `()` for a type that cannot be looked into.
pub trait Number {
    const NAME: Option<&str> = None;
}

impl Number for () {}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Number for $number {
            const NAME: Option<&str> = Some(stringify!($number));
        }
    )*};
}
numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64);

/// Looks into the type `T`, from any library. Where `T` lacks the trait that a method needs, the
/// compiler dereferences the probe, and so tries the method of the next `CHOICE`.
pub struct Probe<T: ?Sized, const CHOICE: u8 = 0>(PhantomData<T>);

impl<T: ?Sized> Deref for Probe<T, 0> {
    type Target = Probe<T, 1>;
    fn deref(&self) -> &Self::Target {
        &Probe(PhantomData)
    }
}

impl<T: ?Sized> Deref for Probe<T, 1> {
    type Target = Probe<T, 2>;
    fn deref(&self) -> &Self::Target {
        &Probe(PhantomData)
    }
}

impl<T: Number> Probe<T, 0> {
    pub fn number(&self) -> PhantomData<T> {
        PhantomData
    }
}

/// Arrays and vectors.
impl<T: Index<usize> + ?Sized> Probe<T, 0> {
    pub fn element(&self) -> Probe<T::Output> {
        Probe(PhantomData)
    }
}

/// glam's `Quat` and `Mat2`, which have the size of a vector.
impl<T: AsRef<[f32; 4]>> Probe<T, 1> {
    pub fn element(&self) -> Probe<f32> {
        Probe(PhantomData)
    }
}

impl<T: ?Sized> Probe<T, 2> {
    pub fn number(&self) -> PhantomData<()> {
        PhantomData
    }

    pub fn element(&self) -> Probe<T> {
        Probe(PhantomData)
    }
}

/// Formatting is not available in a constant, so a message is put together by hand.
struct Message {
    bytes: [u8; 1024],
    length: usize,
}

impl Message {
    const fn new(what: &str) -> Self {
        let (bytes, length) = ([0; 1024], 0);
        Self { bytes, length }.text("`").text(what).text("` ")
    }

    #[track_caller]
    const fn fail(self) {
        match std::str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(message) => panic!("{}", message),
            Err(_) => panic!("the host's struct differs from the shader's"),
        }
    }

    const fn byte(mut self, byte: u8) -> Self {
        if self.length < self.bytes.len() {
            self.bytes[self.length] = byte;
            self.length += 1;
        }
        self
    }

    const fn text(mut self, text: &str) -> Self {
        let mut rest = text.as_bytes();
        while let [first, tail @ ..] = rest {
            self = self.byte(*first);
            rest = tail;
        }
        self
    }

    /// Adds a space and the number.
    const fn number(self, number: usize) -> Self {
        let start = match number {
            0..10 => self.byte(b' '),
            _ => self.number(number / 10),
        };
        start.byte(b'0' + (number % 10) as u8)
    }
}
