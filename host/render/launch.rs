//! Finds the browser, and builds the command line that cuts it off from the network.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

use crate::config::RenderConfig;
use crate::sandbox;

/// The programs to look for on `PATH`, best first. The headless shell has no windows to keep up,
/// which makes a page cheaper.
const PROGRAM_NAMES: [&str; 7] = [
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
];
/// The macOS applications to look for next.
const APPLICATION_NAMES: [&str; 2] = ["Chromium", "Google Chrome"];
/// A browser that is based on Chromium has one of these in its output for `--version`.
const PRODUCT_NAMES: [&str; 3] = ["Chrom", "Edge", "Brave"];
const INSTALL_ADVICE: &str = "install Chromium (on Debian: apt install chromium), give its path with --browser, or use --render off";

/// Flags that cut off the network. No host resolves, not even an IP address, and all traffic goes
/// to a proxy, which therefore cannot be found.
const NO_NETWORK_FLAGS: [&str; 7] = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid:9",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
];
/// Flags that run the browser without a window, and turn off what a crawl has no use for.
const HEADLESS_FLAGS: &[&str] = &[
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-default-apps",
    "--disable-breakpad",
    "--disable-component-extensions-with-background-pages",
    "--disable-crash-reporter",
    "--disable-domain-reliability",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--mute-audio",
    "--hide-scrollbars",
    "--password-store=basic",
    "--use-mock-keychain",
    "--deny-permission-prompts",
    "--block-new-web-contents",
    "--no-pings",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--disable-backgrounding-occluded-windows",
    "--js-flags=--max-old-space-size=512",
];
/// The features to turn off. A browser ignores a name that it does not know.
const DISABLED_FEATURES: &[&str] = &[
    "BackForwardCache",
    "HttpsUpgrades",
    "MediaRouter",
    "OptimizationHints",
    "SpareRendererForSitePerProcess",
    "Translate",
    // With these, each page of a tab would get a new frame and a new compositor.
    "PaintHolding",
    "ProactivelySwapBrowsingInstance",
    "RenderDocument",
    // Even a headless window has a toolbar, and these would run a page of their own for it.
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
    // A frame from the page's own site must be in the page's process, for its text to be read.
    "OriginKeyedProcessesByDefault",
];
/// The shell script that runs the browser. It moves standard input and output to descriptors 3 and
/// 4, where the browser expects its DevTools pipe. The memory limit, in KiB, covers what V8's own
/// does not.
const WRAPPER_SCRIPT: &str = r#"ulimit -d 2097152; exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
/// The only environment variables that the browser inherits. It runs untrusted code, and others
/// may hold secrets.
const INHERITED_VARIABLES: [&str; 6] = ["PATH", "HOME", "TMPDIR", "LANG", "TZ", "LD_LIBRARY_PATH"];

/// Returns the browser's executable, after checking that it is Chromium. `given` is `--browser`;
/// without it, `PATH` is searched.
pub fn find_browser(given: Option<&Path>) -> Result<PathBuf> {
    let program = match given {
        Some(program) => program.to_owned(),
        None => search_path()
            .or_else(search_applications)
            .with_context(|| {
                format!("--render needs a browser, and there is none on PATH; {INSTALL_ADVICE}")
            })?,
    };
    let output = Command::new(&program)
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| {
            anyhow!(
                "cannot run {}: {error}; {INSTALL_ADVICE}",
                program.display()
            )
        })?;
    let version = String::from_utf8_lossy(&output.stdout);
    ensure!(
        PRODUCT_NAMES.iter().any(|name| version.contains(name)),
        "{} is not Chromium, by what it says to --version; {INSTALL_ADVICE}",
        program.display()
    );
    Ok(program)
}

fn search_path() -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    PROGRAM_NAMES.into_iter().find_map(|name| {
        std::env::split_paths(&path)
            .map(|dir| dir.join(name))
            .find(|file| file.is_file())
    })
}

fn search_applications() -> Option<PathBuf> {
    APPLICATION_NAMES
        .into_iter()
        .find_map(crawlhost_util::os::find_application)
}

/// Builds the command that runs the browser. Its standard input and output become the DevTools
/// pipe.
pub fn command(config: &RenderConfig, profile: &Path) -> Command {
    let mut profile_flag = OsString::from("--user-data-dir=");
    profile_flag.push(profile);

    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", WRAPPER_SCRIPT])
        .arg(&config.program)
        .args(NO_NETWORK_FLAGS)
        .args(HEADLESS_FLAGS)
        .arg(format!(
            "--disable-features={}",
            DISABLED_FEATURES.join(",")
        ))
        .arg(profile_flag)
        .arg(format!("--user-agent={}", config.user_agent));
    if !config.loads_images() {
        command.arg("--blink-settings=imagesEnabled=false");
    }

    command.env_clear();
    for name in INHERITED_VARIABLES {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    command.env("XDG_CONFIG_HOME", profile);
    command.env("XDG_CACHE_HOME", profile);

    sandbox::confine(&mut command, config, profile);
    command
}
