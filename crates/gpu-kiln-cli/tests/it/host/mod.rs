//! `run`, `bench`, `inspect` and `preview`, on a real driver and in Chromium. All share one shader crate.

mod bench;
mod inspect;
mod preview;
mod run;
mod tutorial;

use crate::support::Project;

const SHADER: &str = include_str!("fixtures/shader.rs");

/// `more` goes on in the manifest.
fn project(more: &str) -> Project {
    let project = Project::shader_with(&format!("[features]\nprints = []\nslow = []\n{more}"));
    project.write("src/lib.rs", SHADER);
    project
}

/// The number of the shader's line that ends in this comment.
fn line_of(comment: &str) -> usize {
    SHADER
        .lines()
        .position(|it| it.ends_with(&format!("// {comment}")))
        .unwrap()
        + 1
}

/// Writes `photo.png`, of two by two pixels whose blue is 0, 51, 102 and 255.
fn write_photo(project: &Project) {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 2, 2);
    encoder.set_color(png::ColorType::Rgb);
    let pixels = [10, 20, 0, 30, 40, 51, 50, 60, 102, 70, 80, 255];
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&pixels)
        .unwrap();
    project.write("photo.png", file);
}

/// The width of a PNG file, and its samples.
fn read_png(project: &Project, path: &str) -> (u32, Vec<u8>) {
    let mut reader = png::Decoder::new(std::io::Cursor::new(project.bytes(path)))
        .read_info()
        .unwrap();
    let mut samples = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut samples).unwrap().width, samples)
}
