//! Runs naga.

use super::{strong_exchange, uniform_inputs};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

/// WGSL allows no deeper nesting of blocks.
const MAX_NESTING: usize = 127;

/// Why naga refuses a module.
pub(super) struct Failure {
    pub message: String,
    /// Where in the SPIR-V, in bytes.
    pub offset: Option<usize>,
}

/// Reads and validates a module as wgpu does.
pub(super) fn accept(spirv: &[u8]) -> Result<(), Failure> {
    without_panics(|| validate(&parse(spirv)?).map(drop))
}

/// The validated WGSL of a module, in a form that browsers accept.
pub(super) fn to_wgsl(spirv: &[u8]) -> Result<String, Failure> {
    without_panics(|| {
        let module = for_browsers(spirv)?;
        let flags = naga::back::wgsl::WriterFlags::empty();
        let mut text = naga::back::wgsl::write_string(&module, &validate(&module)?, flags)
            .map_err(|error| describe(&error))?;
        text = with_uniform_votes(&text);
        if gpu_kiln_spirv::has_non_uniform_derivative(spirv) == Ok(true) {
            // Vulkan allows this too. The derivative is undefined only where the quad's threads part.
            text.insert_str(0, "diagnostic(off, derivative_uniformity);\n");
        }
        if nesting(&text) > MAX_NESTING {
            let message = format!("the code nests more than {MAX_NESTING} blocks deep");
            return Err(Failure {
                message,
                offset: None,
            });
        }
        let reread = naga::front::wgsl::parse_str(&text).map_err(|error| describe(&error))?;
        validate(&reread).map_err(|failure| Failure {
            offset: None,
            ..failure
        })?;
        Ok(text)
    })
}

/// What the WGSL is written from.
pub(super) fn for_browsers(spirv: &[u8]) -> Result<naga::Module, Failure> {
    let mut module = parse(spirv)?;
    uniform_inputs::pass_as_arguments(&mut module);
    strong_exchange::retry(&mut module);
    Ok(module)
}

/// Tells WGSL that a vote gives all threads one value. naga numbers the variables if there are several.
fn with_uniform_votes(text: &str) -> String {
    let load = format!(" = {}", gpu_kiln_spirv::VOTE_VARIABLE);
    let line = |line: &str| match line.split_once(" = ") {
        Some((name, variable)) if line.contains(&load) => {
            let variable = variable.trim_end_matches([';', '\n']);
            format!("{name} = workgroupUniformLoad(&{variable});\n")
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(line).collect()
}

fn parse(spirv: &[u8]) -> Result<naga::Module, Failure> {
    // wgpu does not flip SPIR-V either, so both forms draw the same picture.
    let options = naga::front::spv::Options {
        adjust_coordinate_space: false,
        strict_capabilities: false,
        ..Default::default()
    };
    naga::front::spv::parse_u8_slice(spirv, &options).map_err(|error| describe(&error))
}

fn validate(module: &naga::Module) -> Result<ModuleInfo, Failure> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map_err(|error| {
        // The last span is the narrowest.
        let span = error.spans().last().and_then(|(span, _)| span.to_range());
        Failure {
            offset: span.map(|span| span.start),
            ..describe(&error)
        }
    })
}

fn nesting(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

fn describe(error: &dyn std::error::Error) -> Failure {
    let causes = std::iter::successors(Some(error), |error| error.source());
    let causes: Vec<String> = causes.map(ToString::to_string).collect();
    Failure {
        message: causes.join(": "),
        offset: None,
    }
}

fn without_panics<T>(
    run: impl FnOnce() -> Result<T, Failure> + std::panic::UnwindSafe,
) -> Result<T, Failure> {
    std::panic::catch_unwind(run).unwrap_or_else(|_| {
        let message = "naga panicked".to_owned();
        Err(Failure {
            message,
            offset: None,
        })
    })
}
