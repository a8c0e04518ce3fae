//! Keeps Bevy's shader assets equal to the newest good version of a shader.

use crate::assets;
use bevy::asset::AssetId;
use bevy::prelude::*;
use bevy::render::renderer::RenderDevice;
use bevy::shader::{Shader as Asset, Source};
use gpu_kiln_runtime::{EntryPoint, Error, LiveShader, Module, PipelineLayout, Reload, Shader};
use std::sync::{Mutex, PoisonError};

/// Adds the entry points of one shader crate to an app. Add one for each crate.
///
/// ```text
/// gpu_kiln_runtime::include_shader!(mod shader = "my_shader");
///
/// App::new().add_plugins((DefaultPlugins, RustShaderPlugin::new(shader::live())))
/// ```
#[derive(Debug)]
pub struct RustShaderPlugin(Mutex<Option<LiveShader>>);

impl RustShaderPlugin {
    /// `shader` is what the bindings' `live()` returns. Committed bindings have no such function,
    /// and take `LiveShader::fixed(&SHADER)`.
    pub fn new(shader: LiveShader) -> Self {
        Self(Mutex::new(Some(shader)))
    }
}

/// What became of an edit to a shader. It is logged too; read it to show it in the app.
#[derive(Message, Clone, Debug)]
#[non_exhaustive]
pub struct RustShaderReload {
    /// The outcome. Unless it is `Updated`, the app keeps the last good shader.
    pub outcome: Reload,
}

impl Plugin for RustShaderPlugin {
    fn build(&self, app: &mut App) {
        app.add_message::<RustShaderReload>();
    }

    /// By now `RenderPlugin` has been built, wherever it stands among the plugins.
    fn finish(&self, app: &mut App) {
        let live = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        // An app with no renderer, such as a server, has no shader assets.
        let (Some(mut live), Some(mut assets)) =
            (live, app.world_mut().get_resource_mut::<Assets<Asset>>())
        else {
            return;
        };
        let slots = Slot::all(live.shader());
        if let Err(error) = update(&slots, live.shader(), &mut assets) {
            error!("{error}");
        }
        let reload = move |mut assets: ResMut<Assets<Asset>>,
                           device: Option<Res<RenderDevice>>,
                           mut messages: MessageWriter<RustShaderReload>| {
            let Some(mut outcome) = live.poll() else {
                return;
            };
            if let Reload::Updated(shader) = &outcome
                && let Err(error) = (device.map_or(Ok(()), |device| check(&slots, shader, &device)))
                    .and_then(|()| update(&slots, shader, &mut assets))
            {
                outcome = Reload::Failed(format!("error: {error}"));
            }
            match outcome {
                Reload::Updated(_) => info!("{outcome}"),
                _ => error!("the shader was not reloaded\n{outcome}"),
            }
            messages.write(RustShaderReload { outcome });
        };
        app.add_systems(PreUpdate, reload);
    }

    fn is_unique(&self) -> bool {
        false
    }
}

/// An entry point in one of its pipelines, and its asset.
struct Slot {
    layout: &'static PipelineLayout,
    entry: &'static EntryPoint,
    id: AssetId<Asset>,
}

impl Slot {
    fn all(embedded: &Shader) -> Vec<Self> {
        let layouts = embedded.pipelines().iter();
        let slots = layouts.flat_map(|layout| {
            layout.entry_points.iter().map(move |entry| Self {
                layout,
                entry,
                id: assets::handle(embedded, layout, entry).id(),
            })
        });
        slots.collect()
    }
}

/// Fails if the device refuses a module. Bevy would drop the pipelines that work before it found that.
fn check(slots: &[Slot], shader: &Shader, device: &RenderDevice) -> Result<(), Error> {
    let mut checked = Vec::new();
    for Slot { layout, entry, .. } in slots {
        let module = shader.module(entry).ok_or(Error::NoCode(entry.name))?;
        if !checked.contains(&module.name) {
            checked.push(module.name);
            let spirv = Module {
                wgsl: None,
                ..module
            };
            gpu_kiln_runtime::wgpu_30::create_module(device.wgpu_device(), &spirv, layout)?;
        }
    }
    Ok(())
}

/// Replaces all assets whose code differs, or none. Bevy then creates their pipelines again.
fn update(slots: &[Slot], shader: &Shader, assets: &mut Assets<Asset>) -> Result<(), Error> {
    let code = |slot: &Slot| assets::code(shader, slot.layout, slot.entry);
    let codes: Vec<Vec<u8>> = slots.iter().map(code).collect::<Result<_, _>>()?;
    for (slot, code) in slots.iter().zip(codes) {
        let old = assets.get(slot.id).map(|asset| &asset.source);
        if !matches!(old, Some(Source::SpirV(old)) if **old == code) {
            let name = format!("rust-shader/{}/{}", slot.layout.name, slot.entry.name);
            (assets.insert(slot.id, Asset::from_spirv(code, name)))
                .expect("an id that is a UUID is always valid");
        }
    }
    Ok(())
}
