//! Finding the browser, and the command line that cuts it off from the network.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::{RenderConfig, sandbox};

const NAMES: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
];
const INSTALL: &str = "install Chromium (on Debian: apt install chromium), give its path with --browser, or use --render off";

/// No name resolves, not even an address, and all traffic is meant for a proxy that therefore cannot be found.
const NO_NETWORK: [&str; 7] = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid:9",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
];
const QUIET: &str = "--headless --remote-debugging-pipe --no-startup-window --no-first-run --no-default-browser-check \
    --disable-component-update --disable-sync --disable-extensions --disable-default-apps --disable-breakpad \
    --disable-component-extensions-with-background-pages --disable-crash-reporter --disable-domain-reliability \
    --disable-gpu --disable-dev-shm-usage --mute-audio --password-store=basic --deny-permission-prompts \
    --block-new-web-contents --no-pings --disable-background-timer-throttling --disable-renderer-backgrounding \
    --disable-backgrounding-occluded-windows --js-flags=--max-old-space-size=512 \
    --disable-features=BackForwardCache,MediaRouter,HttpsUpgrades,Translate,OptimizationHints,SpareRendererForSitePerProcess";
/// The browser takes its orders on descriptors 3 and 4. The limit, in KiB, covers what V8's own does not.
const SHELL: &str = r#"ulimit -d 2097152; exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
/// It runs strangers' code, so it gets none of the keys that the environment may hold.
const ENVIRONMENT: [&str; 6] = ["PATH", "HOME", "TMPDIR", "LANG", "TZ", "LD_LIBRARY_PATH"];

/// `given` is `--browser`.
pub fn find(given: Option<&Path>) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = |name| {
        std::env::split_paths(&path)
            .map(|folder| folder.join(name))
            .find(|file| file.is_file())
    };
    let found = given
        .map(Into::into)
        .or_else(|| NAMES.into_iter().find_map(on_path));
    let program = found.with_context(|| {
        format!("--render needs a browser, and there is none on PATH; {INSTALL}")
    })?;
    let asked = Command::new(&program)
        .arg("--version")
        .stdin(Stdio::null())
        .output();
    let said = asked
        .map_err(|error| anyhow::anyhow!("cannot run {}: {error}; {INSTALL}", program.display()))?;
    let version = String::from_utf8_lossy(&said.stdout);
    ensure!(
        ["Chrom", "Edge", "Brave"]
            .iter()
            .any(|name| version.contains(name)),
        "{} is not Chromium, by what it says to --version; {INSTALL}",
        program.display()
    );
    Ok(program)
}

/// Its standard input and output become the protocol's.
pub fn command(setup: &RenderConfig, profile: &Path) -> Command {
    let (mut command, mut folder) = (
        Command::new("/bin/sh"),
        std::ffi::OsString::from("--user-data-dir="),
    );
    folder.push(profile);
    command
        .args(["-c", SHELL])
        .arg(&setup.program)
        .args(NO_NETWORK)
        .args(QUIET.split_whitespace())
        .arg(folder);
    command.arg(format!("--user-agent={}", setup.user_agent));
    command.args((!setup.assets).then_some("--blink-settings=imagesEnabled=false"));
    command.env_clear().envs(
        ENVIRONMENT
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?))),
    );
    command.envs(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, profile)));
    sandbox::confine(&mut command, setup, profile);
    command
}
