//! The compile-time checks behind generated structs. Not a public API.

use std::ops::RangeInclusive;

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
    // Formatting is not available in a constant, so the message is put together by hand.
    let message = Message {
        bytes: [0; 1024],
        length: 0,
    };
    let message = message
        .text("`")
        .text(what)
        .text("` has ")
        .text(measure)
        .number(host)
        .text(" on the host, but ")
        .text(measure)
        .number(*shader.start())
        .text(" in the shader; use `#[repr(C)]`, and no `usize` or pointers");
    match std::str::from_utf8(message.bytes.split_at(message.length).0) {
        Ok(message) => panic!("{}", message),
        Err(_) => panic!("{}", what),
    }
}

struct Message {
    bytes: [u8; 1024],
    length: usize,
}

impl Message {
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
