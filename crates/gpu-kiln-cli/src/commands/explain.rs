//! `cargo gpu explain`

use crate::args::{Context, ShaderArgs};
use anyhow::Result;
use clap_cargo::style::HEADER;
use gpu_kiln::Explanation;

#[derive(clap::Args)]
pub struct Explain {
    /// Print a line of JSON for each package, with the default settings too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    shader: ShaderArgs,
}

impl Explain {
    pub fn run(self, context: &Context) -> Result<()> {
        let (engine, plans) = self.shader.resolve(context)?;
        for plan in &plans {
            let explanation = engine.explain(plan)?;
            context.ui.print(if self.json {
                serde_json::to_string(&explanation)?
            } else {
                describe(&explanation)
            });
        }
        Ok(())
    }
}

fn describe(explanation: &Explanation) -> String {
    let (spirv_std, backend) = (&explanation.spirv_std, &explanation.backend);
    let (package, channel) = (&explanation.package, &explanation.channel);
    let variant = explanation.variant.iter();
    let package = variant.fold(package.clone(), |package, name| format!("{package}.{name}"));
    let mut lines = vec![format!(
        "{HEADER}{package}{HEADER:#}: spirv-std {spirv_std} → rustc_codegen_spirv {backend} → {channel}"
    )];
    if explanation.route.len() > 2 {
        lines.push(format!("  through    {}", explanation.route.join(" → ")));
    }
    if let Some(stable) = &explanation.stable {
        lines.push(format!(
            "  stable     Rust {stable} can stand in for that nightly"
        ));
    }
    let toolchain = explanation.toolchain.as_ref().map_or_else(
        || "not installed".to_owned(),
        |path| path.display().to_string(),
    );
    lines.push(format!("  toolchain  {toolchain}"));
    for (name, setting) in &explanation.settings {
        if setting.origin.is_some() || ["target", "profile"].contains(&name.as_str()) {
            let origin = setting.origin.as_deref().unwrap_or("default");
            let value = &setting.value;
            lines.push(format!("  setting    {name} = {value} ({origin})"));
        }
    }
    lines.join("\n")
}
