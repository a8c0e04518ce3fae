use super::{project, read_png, write_photo};
use crate::support::page::Page;
use crate::support::running::Running;
use crate::support::{Printed, Project, wait_until};
use std::io::{Read, Write};

const PICTURE: &str = "picture --set photo=photo.png --set sampler=nearest --size 4x4";

/// The running command, and its page's address.
pub(super) fn serve(command: &mut std::process::Command) -> (Running, String) {
    let mut server = Running::with_output(command);
    server.until("it listens", |log| {
        log.contains("http://") && log.contains("Watching")
    });
    let url = server
        .log()
        .lines()
        .find(|it| it.starts_with("http://"))
        .unwrap()
        .to_owned();
    (server, url)
}

fn preview(project: &Project, args: &str) -> (Running, String) {
    write_photo(project);
    serve(&mut project.std_gpu(&format!("preview {args}")))
}

/// The value that a click just right of the picture's middle and below it shows.
fn clicked(page: &mut Page) -> String {
    page.value("document.getElementById('pixel').textContent = ''");
    page.click("picture", [0.52, 0.52]);
    page.until("pixel", "[")
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_frame_is_rendered_without_a_browser() {
    let project = project("");
    write_photo(&project);
    let render = |args: &str| {
        project
            .gpu(&format!("preview {args} --png frame.png"))
            .assert()
            .success();
        read_png(&project, "frame.png")
    };
    let byte = |value: f32| (value * 255.0).round() as u8;
    let expected = (0..16).flat_map(|index| {
        let [x, y] = [index % 4, index / 4];
        let [u, v] = [x, y].map(|it| (it as f32 + 0.5) / 4.0);
        [
            byte(u * 0.5),
            byte(v * 0.25 + 0.5),
            [0, 51, 102, 255][x / 2 + y / 2 * 2],
            255,
        ]
    });
    assert_eq!(
        render(&format!("{PICTURE} --set gain=0.5 --time 0.5")),
        (4, Vec::from_iter(expected))
    );
    // An sRGB texture's values come out as they went in, and a linear 0.125 is 99.
    assert_eq!(
        render(&format!("{PICTURE} --srgb")).1[..12]
            .iter()
            .step_by(10)
            .collect::<Vec<_>>(),
        [&99, &51]
    );
    assert_eq!(
        render("invert --set photo=photo.png").1[..4],
        [245, 235, 255, 255]
    );

    let refused = |args: &str| {
        project
            .gpu(&format!("preview {args} --png none.png"))
            .assert()
            .code(1)
    };
    refused("").says(&["`photo` is not set"]);
    refused("shift").says(&["writes no 2D storage image"]);
    assert!(!project.path("none.png").exists());
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn the_page_follows_saves_and_keeps_its_controls_and_its_last_good_picture() {
    let project = project("");
    let (mut server, url) = preview(&project, PICTURE);
    let mut page = Page::open(&url, "");
    page.until("name", "picture");
    let first = page.until("clock", "4×4");
    wait_until("time passes", || page.text("clock") != first);
    // The shader's alpha is the mouse's x, in pixels.
    wait_until("the mouse is seen", || {
        clicked(&mut page).contains(", 1, 2.")
    });
    page.click("pause", [0.5; 2]);
    page.click("restart", [0.5; 2]);
    page.until("clock", "0.00 s, frame 0,");
    let (shown, start) = (clicked(&mut page), "pixel 2, 2\n[0.625, 0.15625, 1, 2.");
    assert!(shown.starts_with(start), "{shown}");
    let screenshot = page.call("Page.captureScreenshot", serde_json::json!({}))["data"].take();
    let script = format!(
        "createImageBitmap(new Blob([Uint8Array.from(atob({screenshot}), it => it.charCodeAt())])).then(image => {{
            const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
            const box = document.getElementById('picture').getBoundingClientRect();
            context.drawImage(image, 0, 0);
            return [...context.getImageData(box.width * 0.55, box.height * 0.55, 1, 1).data];
        }})"
    );
    assert_eq!(page.value(&script), serde_json::json!([159, 40, 255, 255]));

    assert_eq!(
        page.value("[...document.querySelectorAll('legend')].map(it => it.textContent).join()"),
        "frame.gain"
    );
    page.value("(it => { it.value = 4; it.dispatchEvent(new Event('input')); })(document.querySelector('input[type=number]'))");
    wait_until("the control is seen", || {
        clicked(&mut page).contains("[2.5, 0.15625, ")
    });

    // The field moves, and keeps its value.
    project.edit(
        "src/lib.rs",
        "    pub time: f32,\n    pub gain: f32,",
        "    pub gain: f32,\n    pub tint: u32,\n    pub time: f32,",
    );
    page.until("controls", "frame.tint");
    project.edit("src/lib.rs", "frame.gain, 0.25", "frame.gain, 0.5");
    wait_until("the edit is seen", || {
        clicked(&mut page).contains("[2.5, 0.3125, ")
    });
    server.until("it says so", |log| log.contains("Shown after"));

    let markup = "\"<img src=x onerror=window.ran=1><b>\"";
    project.edit(
        "src/lib.rs",
        "frame.gain, 0.5",
        &format!("frame.gain, {markup}"),
    );
    let line = project
        .text("src/lib.rs")
        .lines()
        .position(|it| it.contains(markup))
        .unwrap()
        + 1;
    let message = page.until("message", "mismatched types");
    assert!(
        message.contains(&format!("--> src/lib.rs:{line}:"))
            && message.contains(markup)
            && !message.contains('\x1b'),
        "{message}"
    );
    assert_eq!(
        page.value("document.querySelectorAll('#message *').length + (window.ran ?? 0)"),
        0
    );
    page.value("document.getElementById('message').style.pointerEvents = 'none'");
    assert!(clicked(&mut page).contains("[2.5, 0.3125, "));

    // A page that opens now gets the last good picture too, and the tab's values.
    page.call("Page.reload", serde_json::json!({}));
    page.until("pixel", "Click the picture");
    page.until("controls", "frame.gain");
    page.until("message", "mismatched types");
    assert_eq!(
        page.value("document.querySelector('input[type=number]').value"),
        "4"
    );
    project.edit("src/lib.rs", markup, "0.75");
    wait_until("the error has gone", || page.text("message").is_empty());

    server.interrupt();
    page.until("message", "has stopped");
}

#[test]
#[cfg_attr(not(feature = "test-backend"), ignore = "run by `cargo xtask test`")]
fn a_compute_shaders_image_is_shown_and_the_server_answers_only_its_own_page() {
    let project = project("");
    let (_server, url) = preview(&project, "invert --set photo=photo.png");
    let mut page = Page::open(&url, "");
    page.until("clock", "2×2");
    assert_eq!(
        clicked(&mut page),
        format!(
            "pixel 1, 1\n[{}, {}, 0, 1]",
            185_f32 / 255.0,
            175_f32 / 255.0
        )
    );
    page.call(
        "Page.addScriptToEvaluateOnNewDocument",
        serde_json::json!({ "source": "delete Navigator.prototype.gpu" }),
    );
    page.call("Page.reload", serde_json::json!({}));
    assert!(
        page.until("message", "This browser has no WebGPU")
            .contains("--png")
    );

    let (host, secret) = url
        .strip_prefix("http://")
        .unwrap()
        .split_once('/')
        .unwrap();
    assert!(host.starts_with("127.0.0.1:") && secret.len() == 33);
    let port = format!(
        "0100007F:{:04X} 00000000:0000 0A",
        host[10..].parse::<u16>().unwrap()
    );
    assert!(
        std::fs::read_to_string("/proc/net/tcp")
            .unwrap()
            .contains(&port),
        "it does not listen on loopback alone"
    );
    let status = |request: &str, headers: &str| {
        let mut stream = std::net::TcpStream::connect(host).unwrap();
        let headers = if headers.starts_with("Host") {
            headers.to_owned()
        } else {
            format!("Host: {host}\r\n{headers}")
        };
        write!(
            stream,
            "{} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n",
            request.replace("SECRET/", secret)
        )
        .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert_eq!(
            answer.contains("@compute"),
            request.contains("state") && answer[9..].starts_with("200"),
            "{request}"
        );
        answer[9..12].to_owned()
    };
    for (request, headers, expected) in [
        ("GET /SECRET/state/0/0", "", "200"),
        ("GET /SECRET/", "", "200"),
        ("GET /", "", "403"),
        ("GET /state/0/0", "", "403"),
        ("POST /SECRET/state/0/0", "", "403"),
        ("GET /SECRET/state/0/0", "Host: other.example\r\n", "403"),
        (
            "GET /SECRET/state/0/0",
            "Origin: http://other.example\r\n",
            "403",
        ),
        (
            "GET /SECRET/state/0/0",
            "Sec-Fetch-Site: same-site\r\n",
            "403",
        ),
        ("GET /SECRET/src/lib.rs", "", "404"),
        ("GET /SECRET/../Cargo.toml", "", "404"),
        ("GET /SECRET/content/photo.png", "", "404"),
    ] {
        assert_eq!(status(request, headers), expected, "{request} {headers}");
    }
}
