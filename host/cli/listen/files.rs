//! The dashboard's page, which is built into the binary.

macro_rules! script {
    ($name:literal) => {
        (
            concat!("/dashboard/", $name),
            "text/javascript",
            include_str!(concat!("dashboard/", $name)),
        )
    };
}

/// The path, the type and the text of each file.
static FILES: &[(&str, &str, &str)] = &[
    (
        "/",
        "text/html; charset=utf-8",
        include_str!("dashboard/index.html"),
    ),
    (
        "/dashboard/style.css",
        "text/css",
        include_str!("dashboard/style.css"),
    ),
    script!("api.js"),
    script!("chart.js"),
    script!("detail.js"),
    script!("dom.js"),
    script!("format.js"),
    script!("main.js"),
    script!("pages.js"),
    script!("status.js"),
    script!("troubles.js"),
];

/// Returns a file's type and text.
pub fn find(path: &str) -> Option<(&'static str, &'static str)> {
    let (_, mime, text) = FILES.iter().find(|(own, ..)| *own == path)?;
    Some((mime, text))
}
