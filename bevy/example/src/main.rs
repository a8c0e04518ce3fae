//! Writes the scene to a PNG file. With the feature `hot-reload`, it does so after each edit too.

use example_bevy::{PIXELS, headless::Headless, shader};
use std::error::Error;
use std::fs::File;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os()
        .nth(1)
        .ok_or("usage: example-bevy PICTURE.png")?;
    let mut app = Headless::new(shader::live());
    loop {
        let picture = app.picture();
        let mut encoder = png::Encoder::new(File::create(&path)?, PIXELS[0], PIXELS[1]);
        encoder.set_color(png::ColorType::Rgba);
        encoder.write_header()?.write_image_data(&picture)?;
        println!("wrote {}", path.display());
        if !cfg!(feature = "hot-reload") {
            return Ok(());
        }
        app.next_reload();
    }
}
