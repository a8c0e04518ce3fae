//! Text on a dark panel at the bottom of the window.

use font8x8::legacy::BASIC_LEGACY;
use wgpu::util::{DeviceExt, TextureBlitter, TextureBlitterBuilder};

const MARGIN: usize = 12;
const GLYPH: usize = 8;
/// Each row of a glyph is drawn twice, as a terminal's are tall.
const LINE: usize = 18;

pub struct Overlay {
    /// What to show; empty for nothing.
    pub text: String,
    /// The text and size that `picture` was painted for.
    painted: (String, [u32; 2]),
    picture: Option<wgpu::TextureView>,
    blitter: TextureBlitter,
}

impl Overlay {
    pub fn new(device: &wgpu::Device, format: wgpu::TextureFormat) -> Self {
        let blitter = TextureBlitterBuilder::new(device, format);
        Self {
            text: String::new(),
            painted: Default::default(),
            picture: None,
            blitter: blitter
                .blend_state(wgpu::BlendState::ALPHA_BLENDING)
                .build(),
        }
    }

    pub fn draw(
        &mut self,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
        encoder: &mut wgpu::CommandEncoder,
        target: &wgpu::TextureView,
        scale: f64,
    ) {
        let size = [target.texture().width(), target.texture().height()];
        let size = size.map(|side| side.div_ceil(scale.round().max(1.0) as u32));
        if (&self.text, size) != (&self.painted.0, self.painted.1) {
            self.painted = (self.text.clone(), size);
            self.picture = (!self.text.is_empty()).then(|| upload(device, queue, &self.text, size));
        }
        if let Some(picture) = &self.picture {
            self.blitter.copy(device, encoder, picture, target);
        }
    }
}

fn upload(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    text: &str,
    [width, height]: [u32; 2],
) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: Some("overlay"),
        size: wgpu::Extent3d {
            width,
            height,
            depth_or_array_layers: 1,
        },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8UnormSrgb,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let pixels = paint(text, width as usize, height as usize);
    let texture = device.create_texture_with_data(
        queue,
        &descriptor,
        Default::default(),
        pixels.as_flattened(),
    );
    texture.create_view(&Default::default())
}

fn paint(text: &str, width: usize, height: usize) -> Vec<[u8; 4]> {
    let columns = (width.saturating_sub(2 * MARGIN) / GLYPH).max(1);
    let lines: Vec<_> = text
        .lines()
        .map(|line| if line.is_empty() { " " } else { line })
        .flat_map(|line| line.as_bytes().chunks(columns))
        .collect();
    let mut pixels = vec![[16, 12, 20, 235]; width * (lines.len() * LINE + 2 * MARGIN)];
    for (row, line) in lines.iter().enumerate() {
        let ink = if line.starts_with(b"error") {
            [255, 110, 100, 255]
        } else {
            [235; 4]
        };
        for (column, &byte) in line.iter().enumerate() {
            let glyph = BASIC_LEGACY[usize::from(byte).min(127)];
            let corner = (MARGIN + row * LINE) * width + MARGIN + column * GLYPH;
            for (y, x) in (0..2 * GLYPH).flat_map(|y| (0..GLYPH).map(move |x| (y, x))) {
                if glyph[y / 2] >> x & 1 == 1 {
                    pixels[corner + y * width + x] = ink;
                }
            }
        }
    }
    pixels.truncate(width * height);
    [vec![[0; 4]; width * height - pixels.len()], pixels].concat()
}
