//! One entry point, compiled for what a command does with it.

use anyhow::{Context, Result, bail};
use gpu_kiln::interface::{EntryPoint, Stage};
use gpu_kiln::{Engine, Inputs, Plan, Shaders};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::sync::OnceLock;

/// An entry point with its module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Program {
    /// What it asks of its host.
    pub entry: EntryPoint,
    /// Its module, which has no other entry point.
    pub spirv: Vec<u8>,
    /// The entry point's name in WGSL, and that module, if the purpose needs them.
    #[serde(skip)]
    pub wgsl: Option<(String, String)>,
    /// Whether the driver gets the SPIR-V as it is, and not through naga.
    pub is_raw: bool,
}

/// What a program is compiled for. Each changes only the settings that it must.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To run through wgpu, and report its panics.
    Run,
    /// To be timed as it ships.
    Time {
        /// Whether the device takes SPIR-V as it is.
        takes_raw: bool,
        /// Whether it reports its panics all the same, to see that it has none.
        reports: bool,
    },
    /// To run in a browser.
    Browser,
    /// To be read as it ships.
    Read {
        /// Whether its WGSL is wanted too.
        has_wgsl: bool,
    },
}

impl Purpose {
    /// Whether the program goes to a Vulkan driver without naga. It does unless it is for wgpu alone.
    fn is_raw(self, plan: &Plan) -> bool {
        let platforms = platforms(plan);
        matches!(
            self,
            Self::Time {
                takes_raw: true,
                ..
            }
        ) && (platforms.is_empty() || platforms.contains(&json!("vulkan")))
    }

    pub(crate) fn plan(self, plan: &Plan) -> gpu_kiln::Result<Plan> {
        let is_repaired = platforms(plan).iter().any(|it| it != "vulkan");
        let (spirv, wgpu) = (("emit", json!(["spirv"])), ("runs-on", json!(["wgpu"])));
        let report = ("shader-panic-strategy", json!("report"));
        let mut values = match self {
            Self::Run => vec![spirv, wgpu, report],
            Self::Time { reports, .. } => {
                let others = (!self.is_raw(plan))
                    .then_some(wgpu)
                    .into_iter()
                    .chain(reports.then_some(report));
                Vec::from_iter(others.chain([spirv]))
            }
            Self::Browser => vec![
                ("emit", json!(["spirv", "wgsl"])),
                ("runs-on", json!(["web"])),
                ("shader-panic-strategy", Value::Null),
            ],
            Self::Read { has_wgsl } => {
                let has_wgsl = has_wgsl || plan.setting("emit") == json!(["wgsl"]);
                let emit = ("emit", json!(["spirv", "wgsl"][..=usize::from(has_wgsl)]));
                Vec::from_iter(
                    (has_wgsl && !is_repaired)
                        .then_some(wgpu)
                        .into_iter()
                        .chain([emit]),
                )
            }
        };
        let is_vulkan = plan
            .setting("target")
            .as_str()
            .is_none_or(|it| it.contains("vulkan"));
        let is_kept = matches!(self, Self::Read { has_wgsl: false })
            && !plan.setting("target").to_string().contains("wgsl");
        values.extend((!is_vulkan && !is_kept).then_some(("target", Value::Null)));
        plan.with_settings(values)
    }
}

fn platforms(plan: &Plan) -> Vec<Value> {
    plan.setting("runs-on")
        .as_array()
        .cloned()
        .unwrap_or_default()
}

/// An entry point that the user asks for.
#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    /// Its path, or the end of that. Without one, there must be only one of the first stage that has any.
    pub name: Option<&'a str>,
    /// The stages that it may have.
    pub stages: &'a [Stage],
}

impl Wanted<'_> {
    /// Its index among `all`.
    pub(crate) fn find(self, all: &[(Stage, String)]) -> Result<usize> {
        let matching = |is_wanted: &dyn Fn(Stage, &str) -> bool| {
            Vec::from_iter((0..all.len()).filter(|index| is_wanted(all[*index].0, &all[*index].1)))
        };
        let list = |indices: &[usize]| {
            let mut names =
                Vec::from_iter(indices.iter().map(|index| format!("`{}`", all[*index].1)));
            names.sort();
            names.join(", ")
        };
        let suits = |stage: Stage| self.stages.is_empty() || self.stages.contains(&stage);
        let kinds = Vec::from_iter(self.stages.iter().map(|it| format!("{it} "))).join("or ");
        let attempts = match self.name {
            None => Vec::from_iter(
                self.stages
                    .iter()
                    .map(|wanted| matching(&|stage, _| stage == *wanted)),
            ),
            Some(wanted) => vec![
                matching(&|stage, name| suits(stage) && name == wanted),
                matching(&|stage, name| suits(stage) && name.ends_with(&format!("::{wanted}"))),
            ],
        };
        let suitable = matching(&|stage, _| suits(stage));
        match (
            attempts.iter().find(|it| !it.is_empty()).map(Vec::as_slice),
            self.name,
        ) {
            (Some([only]), _) => Ok(*only),
            (Some(several), _) => bail!(
                "there are several such entry points\nhelp: name one of {}",
                list(several)
            ),
            (None, Some(name)) if !suitable.is_empty() => {
                bail!(
                    "there is no {kinds}entry point `{name}`\nhelp: name one of {}",
                    list(&suitable)
                )
            }
            (None, _) => bail!(
                "the crate has no {kinds}entry point\nnote: it has {}",
                list(&matching(&|_, _| true))
            ),
        }
    }
}

/// The result of [`compile`].
pub struct Compiled {
    /// One for each that was wanted, or the reason why that one is not there.
    pub programs: Vec<Result<Program>>,
    /// What they were made from.
    pub inputs: Inputs,
}

impl Compiled {
    /// The first program.
    pub fn into_one(self) -> Result<Program> {
        self.programs
            .into_iter()
            .next()
            .context("no entry point was wanted")?
    }
}

/// Compiles the plan's crate, and links only the `wanted` entry points.
pub fn compile(
    engine: &Engine,
    plan: &Plan,
    purpose: Purpose,
    wanted: &[Wanted<'_>],
) -> gpu_kiln::Result<Compiled> {
    let seen = OnceLock::new();
    let shaders = engine.compile_entry_points(&purpose.plan(plan)?, &|all| {
        let all = seen.get_or_init(|| all.to_vec());
        Vec::from_iter(wanted.iter().filter_map(|it| it.find(all).ok()))
    })?;
    let all = seen.get_or_init(|| entry_points(&shaders));
    let program = |wanted: &Wanted<'_>| {
        let (stage, name) = &all[wanted.find(all)?];
        Ok(Program {
            is_raw: purpose.is_raw(plan),
            ..Program::of(&shaders, *stage, name)?
        })
    };
    Ok(Compiled {
        programs: Vec::from_iter(wanted.iter().map(program)),
        inputs: shaders.inputs,
    })
}

fn entry_points(shaders: &Shaders) -> Vec<(Stage, String)> {
    Vec::from_iter(
        shaders
            .interface
            .entry_points
            .iter()
            .map(|it| (it.stage, it.name.clone())),
    )
}

impl Program {
    pub(crate) fn of(shaders: &Shaders, stage: Stage, name: &str) -> Result<Self> {
        let of_module = |module: &gpu_kiln::Module| {
            let linked = module
                .entry_points
                .iter()
                .find(|it| it.stage == stage && it.name == name)?;
            Some(Self {
                entry: shaders.interface.entry_point(stage, name)?.clone(),
                spirv: module.spirv.clone()?,
                wgsl: linked.wgsl_name.clone().zip(module.wgsl.clone()),
                is_raw: false,
            })
        };
        (shaders.modules.iter().find_map(of_module))
            .with_context(|| format!("`{name}` was not linked"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_point_is_found_by_the_end_of_its_path_or_by_being_alone() {
        let all = [
            (Stage::Compute, "a::sum"),
            (Stage::Compute, "b::sum"),
            (Stage::Compute, "b::blur"),
            (Stage::Fragment, "blur"),
        ];
        let all = all.map(|(stage, name)| (stage, name.to_owned()));
        let find = |name, stages| {
            Wanted { name, stages }
                .find(&all)
                .map_err(|it| it.to_string())
        };
        let (compute, picture) = (
            &[Stage::Compute][..],
            &[Stage::Fragment, Stage::Compute][..],
        );
        assert_eq!(find(Some("blur"), compute), Ok(2));
        assert_eq!(find(Some("blur"), picture), Ok(3));
        assert_eq!(find(None, picture), Ok(3));
        assert!(
            find(Some("sum"), compute)
                .unwrap_err()
                .ends_with("name one of `a::sum`, `b::sum`")
        );
        assert!(
            find(Some("um"), compute)
                .unwrap_err()
                .starts_with("there is no compute entry point `um`")
        );
        assert!(
            find(None, &[Stage::Mesh])
                .unwrap_err()
                .starts_with("the crate has no mesh entry point")
        );
    }
}
