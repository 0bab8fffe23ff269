//! The files of the page, built into the binary.

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = &files![
    "annotate.js",
    "api.js",
    "camera.js",
    "coach.js",
    "confusion.js",
    "controls.js",
    "display.js",
    "dom.js",
    "gl.js",
    "index.html",
    "main.js",
    "pace.js",
    "page.css",
    "panel.js",
    "popover.js",
    "renderer.js",
    "scene.js",
    "session.js",
    "shaders.js",
    "stage.css",
    "stage.js",
    "tools.js",
    "view.js"
];

/// The media type and the content of the file with this `name`. The page itself has an empty one.
pub(super) fn get(name: &str) -> Option<(&'static str, &'static str)> {
    let name = if name.is_empty() { "index.html" } else { name };
    let kind = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    Some((kind, FILES.iter().find(|file| file.0 == name)?.1))
}
