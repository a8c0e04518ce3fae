//! Rust that cannot be compiled, and what to write instead. `docs/rust-in-shaders.md` lists the same cases.

use super::raw::RawError;
use super::{Advice, Extent};

struct Rule {
    /// The message has one of these.
    messages: &'static [&'static str],
    /// And it, or a library function on the way to the error, has one of these, if there are any.
    signs: &'static [&'static str],
    title: &'static str,
    help: &'static str,
}

/// What the backend says of code that needs lowering.
const NOT_LOWERED: &[&str] = &[
    "cannot cast between pointer types",
    "cannot check pointers for equality",
    "cannot convert integers to pointers",
    "cannot convert pointers to integers",
    "cannot memcpy dynamically sized data",
    "cannot offset a pointer to an arbitrary element",
    "checked add is not supported",
    "checked mul is not supported",
    "checked sub is not supported",
    "globals are not supported",
    "Hypot not supported yet",
    "intrinsic raw_eq must be overridden",
    "is not a logical pointer",
    "memcmp not implemented",
    "saturating_add is not implemented",
    "saturating_sub is not implemented",
    "unsupported unsized `",
    "Using pointers with OpPhi",
    "Using pointers with OpSelect",
    "variables may not allocate a pointer type",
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
        messages: &[
            "does not keep all the data of this constant",
            "const_bitcast",
            "const_ptr_byte_offset",
        ],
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
            "expected Memory Semantics to include a storage class",
        ],
        signs: &[],
        title: "an atomic operation that orders other accesses must name their memory, which those of `core` cannot",
        help: "use `Ordering::Relaxed`; or declare plain integers, as in `counts: &mut [u32]`, and use the functions in `spirv_std::arch`:\n\
               use spirv_std::{arch::atomic_i_add, memory::{Scope, Semantics}};\n\
               unsafe { atomic_i_add::<u32, { Scope::QueueFamily as u32 }, { Semantics::ACQUIRE_RELEASE.bits() | Semantics::UNIFORM_MEMORY.bits() }>(&mut counts[i], 1) };",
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
        messages: &["type `u128`", "type `i128`", "`u128` type", "`i128` type"],
        signs: &["unsupported", "without"],
        title: "rust-gpu drops most 128-bit constants, and some operations on 128-bit integers",
        help: "make the number with `u128::from` or `i128::from`, which keeps the constants from 0 to 128; or use `u64` parts",
    },
    Rule {
        messages: &["module has recursion"],
        signs: &[],
        title: "a shader cannot be recursive",
        help: "use a loop, with an array as its stack if it needs one",
    },
    Rule {
        messages: &["cannot be used outside a fragment shader"],
        signs: &["ImplicitLod"],
        title: "only a fragment shader can choose a mip level by itself",
        help: "give the level: `image.sample_by_lod(sampler, coordinate, 0.0)`",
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
];

pub(super) fn advise(error: &RawError<'_>) -> Option<Advice> {
    // The backend's errors have no code, and rustc's may quote anything.
    if !error.code().is_empty() {
        return None;
    }
    let says = |messages: &[&str]| messages.iter().any(|text| error.message.contains(text));
    let shows = |sign: &&str| error.message.contains(sign) || error.calls(sign);
    let rule = RULES
        .iter()
        .find(|it| says(it.messages) && (it.signs.is_empty() || it.signs.iter().any(shows)));
    match rule {
        Some(rule) => Some(Advice::new(rule.title).with_help(rule.help)),
        None if says(NOT_LOWERED) => Some(Advice {
            extent: Extent::Fallback,
            ..Advice::new("plain rust-gpu cannot compile this")
                .with_help(
                    "gpu-kiln can, with spirv-std 0.10 or later, unless `strict-rust-gpu` is set",
                )
                .with_help("or write it with values, indices and loops over ranges")
        }),
        None => None,
    }
}
