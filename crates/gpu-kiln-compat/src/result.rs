//! What a build returns.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The entry points and files of one build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompileResult {
    /// The name of each entry point, such as `draw::main_fs`.
    pub entry_points: Vec<String>,
    /// The files.
    pub module: ModuleResult,
}

/// The files of one build.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ModuleResult {
    /// The one module.
    SingleModule(PathBuf),
    /// With `multimodule`, the module of each entry point.
    MultiModule(BTreeMap<String, PathBuf>),
}

impl ModuleResult {
    /// The one module. It panics if the build had `multimodule`.
    #[track_caller]
    pub fn unwrap_single(&self) -> &Path {
        let Self::SingleModule(path) = self else {
            panic!("the build has `multimodule`, so use `unwrap_multi`");
        };
        path
    }

    /// The module of each entry point. It panics unless the build had `multimodule`.
    #[track_caller]
    pub fn unwrap_multi(&self) -> &BTreeMap<String, PathBuf> {
        let Self::MultiModule(paths) = self else {
            panic!("the build has no `multimodule`, so use `unwrap_single`");
        };
        paths
    }
}

impl CompileResult {
    /// Rust source with a constant for each entry point's name, in modules that mirror the shader's.
    pub fn codegen_entry_point_strings(&self) -> String {
        let names = self.entry_points.iter();
        let mut paths: Vec<Vec<&str>> = names.map(|name| name.split("::").collect()).collect();
        paths.sort_unstable();
        paths.dedup();
        constants(&paths, 0)
    }
}

/// The items for `paths`, which are sorted and have their first `depth` segments in common.
fn constants(paths: &[Vec<&str>], depth: usize) -> String {
    let margin = "    ".repeat(depth);
    let is_same_item =
        |a: &Vec<&str>, b: &Vec<&str>| a[depth] == b[depth] && a.len().min(b.len()) > depth + 1;
    let item = |group: &[Vec<&str>]| {
        let (path, name) = (&group[0], group[0][depth]);
        if path.len() > depth + 1 {
            let items = constants(group, depth + 1);
            return format!("{margin}pub mod {name} {{\n{items}{margin}}}\n");
        }
        let value = path.join("::");
        format!(
            "{margin}#[allow(non_upper_case_globals)]\n{margin}pub const {name}: &str = {value:?};\n"
        )
    };
    paths.chunk_by(is_same_item).map(item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_mirror_the_modules_of_the_shader() {
        let names = ["sky::low::fog", "step", "sky::draw", "sky", "step"];
        let result = CompileResult {
            entry_points: names.map(str::to_owned).to_vec(),
            module: ModuleResult::SingleModule(PathBuf::new()),
        };
        let source = result.codegen_entry_point_strings();
        let lines: Vec<&str> = source
            .lines()
            .filter(|line| !line.contains("#[allow"))
            .collect();
        let expected = [
            r#"pub const sky: &str = "sky";"#,
            r#"pub mod sky {"#,
            r#"    pub const draw: &str = "sky::draw";"#,
            r#"    pub mod low {"#,
            r#"        pub const fog: &str = "sky::low::fog";"#,
            r#"    }"#,
            r#"}"#,
            r#"pub const step: &str = "step";"#,
        ];
        assert_eq!(lines, expected);
    }
}
