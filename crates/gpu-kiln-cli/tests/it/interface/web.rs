//! The web example, in a browser.

use crate::support::{Project, checkout, chromium};

/// Draws as `index.html` does, and also checks what the canvas shows.
const PAGE: &str = r#"<canvas></canvas><script type="module">
import init, { compare, draw } from "./example_web.js";
await init();
const canvas = document.querySelector("canvas");
const read = await draw(canvas);
const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
copy.drawImage(canvas, 0, 0);
const shown = compare(copy.getImageData(0, 0, canvas.width, canvas.height).data);
await fetch("/", { method: "POST", body: `${read}\n${shown}` });
</script>"#;

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_web_examples_pixels_in_chromium_agree_with_the_cpu() {
    let site = Project::new();
    // xtask names another compiler if this one cannot have the standard library for wasm.
    let rustc = std::env::var_os("GPU_KILN_TEST_WASM_RUSTC");
    site.cargo("run --package example-web-pack --")
        .envs(rustc.map(|path| ("RUSTC", path)))
        .arg(site.root())
        .current_dir(checkout())
        .assert()
        .success();
    site.write("test.html", PAGE);
    let posted = String::from_utf8(chromium::run_with(
        site.root(),
        "test.html",
        chromium::CANVAS_FLAGS,
    ))
    .unwrap();
    assert_eq!(
        posted.matches("331776 pixels agree with the CPU").count(),
        2,
        "{posted}"
    );
}
