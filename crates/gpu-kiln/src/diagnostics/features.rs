//! A missing capability or extension: the setting that adds it, and the code that does without.

use super::attributes::declaration_of;
use super::project::{ListSetting, Project};
use super::raw::{RawError, quoted};
use super::{Advice, is_error, language};

const NON_SEMANTIC: &str = "SPV_KHR_non_semantic_info";

/// Capabilities that need an extension. The compiler asks for one at a time.
const PAIRS: &str = "\
    AtomicFloat32AddEXT SPV_EXT_shader_atomic_float_add
    AtomicFloat64AddEXT SPV_EXT_shader_atomic_float_add
    AtomicFloat32MinMaxEXT SPV_EXT_shader_atomic_float_min_max
    AtomicFloat64MinMaxEXT SPV_EXT_shader_atomic_float_min_max
    DemoteToHelperInvocation SPV_EXT_demote_to_helper_invocation
    MeshShadingEXT SPV_EXT_mesh_shader
    RayQueryKHR SPV_KHR_ray_query
    RayTracingKHR SPV_KHR_ray_tracing
    ShaderClockKHR SPV_KHR_shader_clock";

/// What one error asks for.
#[derive(Default)]
struct Needs {
    capability: Option<String>,
    extension: Option<String>,
}

impl Needs {
    fn of(error: &RawError<'_>) -> Self {
        let line = error.message.lines().next().unwrap_or_default();
        let is_from_backend = error.code().is_empty() && is_error(error.diagnostic);
        if is_debug_printf(error) {
            return Self {
                capability: None,
                extension: Some(NON_SEMANTIC.to_owned()),
            };
        }
        let asks = [
            "OpCapability",
            "require",
            "without SPV_",
            "illegal type, OpTypeRuntimeArray",
        ];
        if !is_from_backend || !asks.iter().any(|ask| line.contains(ask)) {
            return Self::default();
        }
        let names = if line.contains("OpTypeRuntimeArray.") {
            "RuntimeDescriptorArray"
        } else {
            // What comes before a list is the instruction, which may share a capability's name.
            let list = line
                .split_once("one of these")
                .or(line.split_once(" requires "));
            list.map_or(line, |(_, list)| list)
        };
        let words = names.split(|c: char| !c.is_alphanumeric() && c != '_');
        let mentions_capability = line.to_lowercase().contains("capabilit") || !names.contains(' ');
        let capabilities = (words.clone().filter(|_| mentions_capability))
            .filter_map(|word| word.parse::<spirv::Capability>().ok())
            .map(|capability| format!("{capability:?}"))
            .filter(|name| {
                !["Kernel", "Addresses", "Shader", "VulkanMemoryModel"].contains(&&**name)
            });
        let extensions = words
            .filter(|word| word.starts_with("SPV_"))
            .map(str::to_owned);
        // Of several that would do, this takes one that is no vendor's, and for 32 bits.
        let rank = |name: &String| {
            ["NV", "AMD", "INTEL", "Float16"]
                .iter()
                .any(|part| name.contains(part))
        };
        let mut needs = Self {
            capability: capabilities.min_by_key(rank),
            extension: extensions.min_by_key(rank),
        };
        let mut pairs = PAIRS.lines().filter_map(|line| line.trim().split_once(' '));
        let pair = pairs.find(|(capability, extension)| match &needs.capability {
            Some(needed) => needed == capability,
            None => needs.extension.as_deref() == Some(extension),
        });
        if let Some((capability, extension)) = pair {
            needs.capability = Some(capability.to_owned());
            needs.extension = Some(extension.to_owned());
        }
        needs
    }

    /// Leaves out what is set already, since setting it again would not help.
    fn without_set(mut self, project: &Project) -> Self {
        (self.capability).take_if(|name| project.capabilities.values.contains(name));
        (self.extension).take_if(|name| project.extensions.values.contains(name));
        self
    }
}

fn is_debug_printf(error: &RawError<'_>) -> bool {
    let mut expansions = (error.diagnostic.spans.iter()).filter_map(|span| span.expansion.as_ref());
    error.code() == "E0658"
        && error.message.starts_with("inline assembly is not stable")
        && expansions.any(|expansion| expansion.macro_decl_name.contains("debug_printf"))
}

pub(super) fn advise(
    error: &RawError<'_>,
    all: &[RawError<'_>],
    project: &Project,
) -> Option<Advice> {
    let needs = Needs::of(error).without_set(project);
    let setting = setting_for(all, project);
    if is_debug_printf(error) {
        let advice = Advice::new("`debug_printf!` needs inline assembly to be enabled").for_crate().with_help(
            "add `#![cfg_attr(target_arch = \"spirv\", feature(asm_experimental_arch))]` at the top of the crate",
        );
        return Some(match needs.extension {
            Some(_) => advice.with_help(format!("and {setting}")),
            None => advice,
        });
    }
    let subject = (error.message.contains("without `OpCapability"))
        .then(|| quoted(error.message))
        .flatten();
    let what = subject.map_or("this code".to_owned(), |ty| format!("`{ty}`"));
    let title = match (&needs.capability, &needs.extension) {
        (Some(capability), _) => format!("{what} needs the capability `{capability}`"),
        (None, Some(extension)) => format!("{what} needs the extension `{extension}`"),
        (None, None) => return None,
    };
    let declaration = (subject.zip(error.own_span.as_ref()))
        .and_then(|(ty, span)| declaration_of(ty, span, project));
    let advice = Advice::new(title).for_crate().at(declaration);
    let other_way = match needs.capability.as_deref() {
        Some("Float64") => "or use `f32`, which every GPU has",
        Some("Int8" | "Int16" | "Int64") => "or use `u32` or `i32`, which every GPU has",
        Some("VulkanMemoryModelDeviceScope") => {
            "or use `Scope::QueueFamily` in place of `Scope::Device`; it covers every workgroup of a dispatch"
        }
        Some("StorageImageWriteWithoutFormat" | "StorageImageReadWithoutFormat") => {
            "or name the format, as in `Image!(2D, format = rgba8, sampled = false)`"
        }
        _ => return Some(advice.with_help(setting)),
    };
    Some(advice.with_help(setting).with_help(other_way))
}

/// The edit that adds what `all` errors need. Lists replace each other, so it has the old values too.
fn setting_for(all: &[RawError<'_>], project: &Project) -> String {
    let errors = all.iter().filter(|error| language::advise(error).is_none());
    let needs = Vec::from_iter(errors.map(|error| Needs::of(error).without_set(project)));
    let capabilities = needs.iter().filter_map(|it| it.capability.clone());
    let extensions = needs.iter().filter_map(|it| it.extension.clone());
    let capabilities = edit("capabilities", &project.capabilities, capabilities, project);
    let extensions = edit("extensions", &project.extensions, extensions, project);
    match (capabilities, extensions) {
        (Some((first, place)), Some((second, other))) if place == other => {
            format!("set {first} and {second} {place}")
        }
        (first, second) => {
            let edits = first.into_iter().chain(second);
            Vec::from_iter(edits.map(|(value, place)| format!("set {value} {place}")))
                .join(", and ")
        }
    }
}

/// The new value of a setting, and where to write it.
fn edit(
    key: &str,
    setting: &ListSetting,
    more: impl Iterator<Item = String>,
    project: &Project,
) -> Option<(String, String)> {
    let mut values = setting.values.clone();
    for name in more {
        if !values.contains(&name) {
            values.push(name);
        }
    }
    let place = match setting.origin.as_deref() {
        Some("flag") => format!(
            "where it is given now: with `--{key} {}`, or in the build script",
            values.join(",")
        ),
        Some(origin) => format!("at {origin}"),
        None => project.settings_table(),
    };
    (values != setting.values).then(|| (format!("`{key} = {values:?}`"), place))
}
