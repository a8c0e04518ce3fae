//! Rust that the backend cannot compile, and what to write instead.
//!
//! Most of it gives one of a few messages about pointers, so the rules also look at the library
//! function that failed and at the user's code. The first rules are for what lowering refuses. Most
//! others are met only with `strict-rust-gpu`, or with a backend whose code is not lowered.

use super::raw::RawError;
use super::{Advice, Extent};

struct Rule {
    /// The message has one of these.
    messages: &'static [&'static str],
    /// And one of these holds, if there are any.
    signs: &'static [Sign],
    title: &'static str,
    help: &'static str,
}

enum Sign {
    /// The message, or a library function on the way to the error, has this text.
    Names(&'static str),
    /// Such a function has it. The linker may give one `dyn` type the name of another in a message.
    Within(&'static str),
    /// The marked code starts so.
    Starts(&'static str),
    /// The marked code ends so, or its last call is to this method.
    Calls(&'static str),
}
use Sign::{Calls, Names, Starts, Within};

const POINTERS: &[&str] = &[
    "cannot cast between pointer types",
    "cannot check pointers for equality",
    "cannot convert integers to pointers",
    "cannot convert pointers to integers",
    "cannot memcpy dynamically sized data",
    "cannot offset a pointer to an arbitrary element",
    "const_bitcast",
    "unsupported unsized `",
];

/// The first that matches applies.
const RULES: &[Rule] = &[
    Rule {
        messages: &["cannot tell what this pointer points to"],
        signs: &[],
        title: "a shader must be able to tell what a pointer points into, and cannot here",
        help: "do not make a pointer from a number, or from bytes; move it with `add` or `byte_add`, or use an index",
    },
    Rule {
        messages: &["cannot tell how far apart the values are"],
        signs: &[],
        title: "rust-gpu does not say how large the type is that this pointer steps over",
        help: "make a slice with `core::slice::from_raw_parts`, and index that",
    },
    Rule {
        messages: &["does not keep all the data of this constant"],
        signs: &[],
        title: "rust-gpu does not keep all the data of this constant",
        help: "refer to the whole constant, and take its part in the function; make an enum with fields in the function too",
    },
    Rule {
        messages: &["cannot tell where this constant slice starts"],
        signs: &[],
        title: "rust-gpu does not say where this constant slice starts",
        help: "declare it as an array, as in `const TABLE: [u32; 2] = [4, 5];`, and take any part of it in the function",
    },
    Rule {
        messages: &["cannot write to a `static`"],
        signs: &[],
        title: "a shader cannot change a `static`",
        help: "make it a local variable, or a `storage_buffer` or `workgroup` parameter",
    },
    Rule {
        messages: &["cannot choose an image or a sampler"],
        signs: &[],
        title: "a shader cannot choose an image or a sampler at run time",
        help: "use each in a branch of its own, and choose between the results",
    },
    Rule {
        messages: &["needs a number of its own type"],
        signs: &[],
        title: "an atomic operation needs a number of its own type, in a buffer or in workgroup memory",
        help: "declare the number with that type; a local variable needs no atomic operation",
    },
    Rule {
        messages: &["Pointer is not `&T`"],
        signs: &[],
        title: "rust-gpu crashes on an enum that has a reference in one variant and a 32-bit integer in another",
        help: "put the integer in an array, as in `Result<&T, [u32; 1]>`, or use a narrower one",
    },
    Rule {
        messages: &["memset invalid on bool pattern"],
        signs: &[],
        title: "rust-gpu cannot fill an array with one `bool`",
        help: "write `core::array::from_fn(|_| false)` for `[false; N]`",
    },
    Rule {
        messages: &["invalid constant value for bool"],
        signs: &[],
        title: "rust-gpu cannot read a constant of this enum, since another variant has a `bool` there",
        help: "make the value in the function, and not in a `const` or behind `&` or `==`: `let wanted = Token::Word(5);`",
    },
    Rule {
        messages: &["cannot lower "],
        signs: &[],
        title: "this can only be in an entry point that plain rust-gpu compiles",
        help: "build with `--strict-rust-gpu` to see what else in the entry point it refuses, and write that in another way",
    },
    Rule {
        messages: &[
            "AtomicOrdering::",
            "Ordering=SeqCst",
            "cannot cast between pointer types",
        ],
        signs: &[Names("core::sync::atomic")],
        title: "the atomics of `core` do not work in shaders",
        help: "declare plain integers, as in `counts: &mut [u32]`, and use `atomic_i_add`, `atomic_load` and the others in `spirv_std::arch`:\n\
               use spirv_std::{arch::atomic_i_add, memory::{Scope, Semantics}};\n\
               unsafe { atomic_i_add::<u32, { Scope::QueueFamily as u32 }, { Semantics::NONE.bits() }>(&mut counts[i], 1) };",
    },
    Rule {
        messages: POINTERS,
        signs: &[
            Calls("expect"),
            Calls("unwrap"),
            Names(">::expect"),
            Names(">::unwrap"),
        ],
        title: "a shader cannot make the message of this panic",
        help: "use `Option::unwrap`, which has a fixed message: `option.unwrap()` or `result.ok().unwrap()`",
    },
    Rule {
        messages: POINTERS,
        signs: &[
            Starts("assert_eq!"),
            Starts("assert_ne!"),
            Starts("panic!"),
            Within("core::fmt::"),
        ],
        title: "a shader cannot format values with `Debug` or `core::fmt`",
        help: "write `assert!(a == b)` for `assert_eq!(a, b)`, and put only numbers in a panic's message",
    },
    Rule {
        messages: &[
            "indirect calls are not supported",
            "function pointer types are not allowed",
            "to `*struct dyn ",
        ],
        signs: &[],
        title: "a shader cannot call through `dyn` or a function pointer",
        help: "call the function by name, take an `impl Trait` or `impl Fn`, or choose with `if` or `match`",
    },
    Rule {
        messages: POINTERS,
        signs: &[
            Names("core::array::try_from_fn"),
            Names("core::array::drain"),
        ],
        title: "`map` and `from_fn` do not work on arrays in shaders",
        help: "fill the array in a loop: `let mut out = [0; N]; for i in 0..N { out[i] = f(input[i]); }`",
    },
    Rule {
        messages: POINTERS,
        signs: &[
            Names("core::array::iter"),
            Names("core::slice::iter"),
            Names("core::iter::"),
            Starts("for "),
            Calls("iter"),
            Calls("iter_mut"),
        ],
        title: "this iterator needs pointer arithmetic, which shaders lack",
        help: "loop over a range, and index: `for i in 0..values.len() { sum += values[i]; }`",
    },
    Rule {
        messages: POINTERS,
        signs: &[Names("core::ops::range::Range")],
        title: "a shader cannot take part of a slice",
        help: "keep the whole slice and add the start to each index: `values[start + i]`",
    },
    Rule {
        messages: POINTERS,
        signs: &[
            Calls("get"),
            Calls("get_mut"),
            Calls("first"),
            Calls("last"),
            Starts("Some(&"),
        ],
        title: "a shader cannot put a reference in an `Option`",
        help: "test the index and then use it, as in `if i < values.len() { values[i] = 1; }`, or put the value itself in the `Option`",
    },
    Rule {
        messages: POINTERS,
        signs: &[Calls("copy_from_slice"), Names("]>::")],
        title: "this method of slices needs pointer arithmetic, which shaders lack",
        help: "read and write the elements by index, as in `for i in 0..from.len() { to[i] = from[i]; }`",
    },
    Rule {
        messages: &["unsupported unsized `[u8]`", "unsupported unsized `str`"],
        signs: &[],
        title: "a shader cannot hold a string or a slice of bytes",
        help: "use an array of numbers, as in `const TEXT: [u32; 2] = ['h' as u32, 'i' as u32];`",
    },
    Rule {
        messages: &["unsupported unsized `["],
        signs: &[],
        title: "a constant cannot be a slice in a shader",
        help: "declare it as an array, as in `const TABLE: [u32; 2] = [4, 5];`",
    },
    Rule {
        messages: &["]`\n  to `*["],
        signs: &[Names("; ")],
        title: "an array cannot become a slice in a shader; only a buffer can be one",
        help: "pass the array with its length, and index it: `fn total<const N: usize>(values: &[f32; N])` with `for i in 0..N { sum += values[i]; }`",
    },
    Rule {
        messages: POINTERS,
        signs: &[Calls("transmute"), Names("bytemuck::")],
        title: "a shader cannot read memory as another type",
        help: "convert each number, with `to_bits`, `from_bits`, `to_array` or `from_array`",
    },
    Rule {
        messages: &["checked mul is not supported"],
        signs: &[Names("pow")],
        title: "`pow` does not work on integers in shaders",
        help: "multiply in a loop: `let mut power = 1; for _ in 0..exponent { power *= base; }`",
    },
    Rule {
        messages: &["checked mul is not supported"],
        signs: &[],
        title: "a shader cannot detect that a multiplication overflows",
        help: "use `a.wrapping_mul(b)`; for unsigned numbers, it overflows if `b != 0 && a > u32::MAX / b`",
    },
    Rule {
        messages: &[
            "checked add is not supported",
            "checked sub is not supported",
        ],
        signs: &[],
        title: "this release of rust-gpu cannot detect overflow",
        help: "use `a.wrapping_add(b)` or `a.wrapping_sub(b)`; for unsigned numbers, they overflow if `a > u32::MAX - b` or `a < b`",
    },
    Rule {
        messages: &[
            "saturating_add is not implemented",
            "saturating_sub is not implemented",
        ],
        signs: &[],
        title: "saturating arithmetic does not work in shaders",
        help: "for unsigned numbers, write `a + b.min(u32::MAX - a)` to add and `a - b.min(a)` to subtract; for signed ones, use `checked_add` or `checked_sub` with `unwrap_or`",
    },
    Rule {
        messages: &["type `u128`", "type `i128`", "`u128` type", "`i128` type"],
        signs: &[Names("unsupported"), Names("without")],
        title: "SPIR-V has no 128-bit integers",
        help: "use a narrower type, or split the number into `u32` parts",
    },
    Rule {
        messages: &["globals are not supported"],
        signs: &[],
        title: "a shader cannot have a `static`",
        help: "make it a `const`; if it must change, make it a local variable or a `storage_buffer` or `workgroup` parameter",
    },
    Rule {
        messages: &["module has recursion"],
        signs: &[],
        title: "a shader cannot be recursive",
        help: "use a loop, with an array as its stack if it needs one",
    },
    Rule {
        messages: &["cannot be used outside a fragment shader"],
        signs: &[Names("ImplicitLod")],
        title: "only a fragment shader can choose a mip level by itself",
        help: "give the level: `image.sample_by_lod(sampler, coordinate, 0.0)`",
    },
    Rule {
        messages: &[
            "intrinsic raw_eq must be overridden",
            "memcmp not implemented",
        ],
        signs: &[],
        title: "`==` does not work on arrays or slices of integers in shaders",
        help: "compare the elements, as in `a[0] == b[0] && a[1] == b[1]`, or use vectors such as `UVec2`; `derive(PartialEq)` on a struct with such an array fails too",
    },
    Rule {
        messages: &["Using pointers with OpPhi", "Using pointers with OpSelect"],
        signs: &[Names("%_ptr_Function")],
        title: "a shader cannot choose at run time what a reference points to",
        help: "choose between values, or write in each branch; to index a vector by a variable, write `vector.to_array()[i]`",
    },
    Rule {
        messages: &[
            "is not a logical pointer",
            "variables may not allocate a pointer type",
        ],
        signs: &[],
        title: "a reference is kept in memory here, which shaders cannot do",
        help: "write `move` before a closure so that it captures values, and pass references as parameters rather than in a struct",
    },
    Rule {
        messages: &["SequentiallyConsistent memory semantics cannot be used"],
        signs: &[],
        title: "Vulkan has no sequentially consistent ordering",
        help: "use `Semantics::NONE`, or `Semantics::ACQUIRE_RELEASE.bits() | Semantics::UNIFORM_MEMORY.bits()` to order other accesses to buffers",
    },
    Rule {
        messages: &[
            "is missing DescriptorSet decoration",
            "is missing Binding decoration",
        ],
        signs: &[],
        title: "this parameter needs a descriptor set and a binding",
        help: "add both to its attribute, as in `#[spirv(uniform, descriptor_set = 0, binding = 1)]`",
    },
    Rule {
        messages: &["containing an OpTypeRuntimeArray must be decorated with BufferBlock"],
        signs: &[],
        title: "a uniform buffer cannot hold a slice",
        help: "write `storage_buffer` for `uniform`, or give it a fixed length, as in `&[Vec4; 16]`",
    },
    Rule {
        messages: &["Hypot not supported yet"],
        signs: &[],
        title: "SPIR-V has no `hypot`",
        help: "write `Vec2::new(a, b).length()`",
    },
];

impl Sign {
    fn holds(&self, error: &RawError<'_>) -> bool {
        match self {
            Names(text) => error.message.contains(text) || error.calls(text),
            Within(text) => error.calls(text),
            Starts(text) => error.marked_code().starts_with(text),
            Calls(name) => last_call(error.marked_code()) == Some(name),
        }
    }
}

/// The function or method whose arguments `code` ends with.
fn last_call(code: &str) -> Option<&str> {
    let mut depth = 0;
    let open = code.strip_suffix(')')?.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth < 0
    })?;
    let path = code[..open].split("::<").next()?;
    path.rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
}

pub(super) fn advise(error: &RawError<'_>) -> Option<Advice> {
    // The backend's errors have no code, and rustc's may quote anything.
    if !error.code().is_empty() {
        return None;
    }
    let says = |messages: &[&str]| messages.iter().any(|text| error.message.contains(text));
    let rule = RULES.iter().find(|rule| {
        says(rule.messages)
            && (rule.signs.is_empty() || rule.signs.iter().any(|sign| sign.holds(error)))
    });
    match rule {
        Some(rule) => Some(Advice::new(rule.title).with_help(rule.help)),
        None if says(POINTERS) => Some(Advice {
            extent: Extent::Fallback,
            ..Advice::new("this needs a kind of pointer that shaders lack").with_help(
                "a reference can only be followed or passed on, and cannot be cast, compared, offset or kept in an enum; use values and indices",
            )
        }),
        None => None,
    }
}
