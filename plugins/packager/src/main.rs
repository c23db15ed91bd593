//! The last step of `plugins/build`: makes a component of a core module, and installs it.

use std::path::Path;

use anyhow::{Context, Result, bail};
use wit_component::ComponentEncoder;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [plugins, name, module] = &arguments[..] else {
        bail!(
            "usage: crawlhost-packager PLUGINS_FOLDER NAME MODULE.wasm (plugins/build runs this for you)"
        );
    };
    let module = std::fs::read(module).with_context(|| format!("cannot read {module}"))?;
    let component = ComponentEncoder::default()
        .module(&module)?
        .validate(true)
        .encode()?;
    crawlhost_packager::install(Path::new(plugins), name, &component)?;
    eprintln!("plugins/{name}.wasm: {} bytes", component.len());
    Ok(())
}
