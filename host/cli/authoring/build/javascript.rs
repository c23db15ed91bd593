//! Builds a JavaScript or TypeScript project: esbuild bundles it, and a compiler adds an engine.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use crawlhost_model::input::read_text;
use crawlhost_plugin::Role;
use serde::Deserialize;

use super::{borrows, tool, world};
use crate::cli::authoring::declarations::{self, Declarations};
use crate::cli::authoring::names::lower_camel_case;

const NODE_ADVICE: &str = "install Node.js 20 or later, then run 'npm install' in the project";
const GLUE: &str = include_str!("glue.js");

/// What a project's `package.json` says about the plugin.
pub struct Package {
    main: PathBuf,
    roles: Vec<Role>,
    compiler: Compiler,
}

#[derive(Deserialize)]
struct PackageJson {
    main: Option<PathBuf>,
    #[serde(default)]
    crawlhost: Options,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    roles: Vec<String>,
    compiler: Compiler,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Compiler {
    #[default]
    ComponentizeQjs,
    Jco,
}

impl Package {
    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join("package.json");
        Self::parse(dir, &path).with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(dir: &Path, path: &Path) -> Result<Self> {
        let PackageJson { main, crawlhost } = serde_json::from_str(&read_text(path)?)?;
        ensure!(
            !crawlhost.roles.is_empty(),
            r#"it lists no roles; add a key like "crawlhost": {{ "roles": ["handler"] }}"#
        );
        let roles = world::parse_roles(&crawlhost.roles)?;
        let main = main
            .and_then(|main| dir.join(main).canonicalize().ok())
            .context(r#"its "main" names no file; give the plugin's source, as in "main": "src/plugin.ts""#)?;
        Ok(Self {
            main,
            roles,
            compiler: crawlhost.compiler,
        })
    }

    /// Builds the project, and returns the component's bytes.
    pub fn build(&self, dir: &Path) -> Result<Vec<u8>> {
        let wit = world::read_wit(dir)?;
        let declarations = Declarations::parse(&wit)
            .with_context(|| format!("cannot use {}", dir.join("wit/plugin.wit").display()))?;
        write(&dir.join(declarations::PATH), &declarations.to_string())?;

        tool::run(Command::new("node").arg("--version"), NODE_ADVICE)?;
        let esbuild = find_tool(dir, "esbuild", "esbuild")?;
        let compiler = match self.compiler {
            Compiler::ComponentizeQjs => find_tool(dir, "componentize-qjs", "componentize-qjs")?,
            Compiler::Jco => find_tool(dir, "jco", "@bytecodealliance/jco")?,
        };

        let temp_dir = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        let work = temp_dir.path();
        let glue = GLUE.replace("crawlhost:host", &declarations.host_module());
        write(&work.join("glue.js"), &glue)?;
        write(&work.join("entry.js"), &self.entry_module(&declarations)?)?;
        run(Command::new(esbuild)
            .arg(work.join("entry.js"))
            .args(["--bundle", "--format=esm", "--target=es2022"])
            // Like a browser, the sandbox lacks Node's modules.
            .args(["--platform=browser", "--external:crawlhost:*"])
            .arg("--log-level=warning")
            .arg(format!("--outfile={}", work.join("bundle.js").display()))
            .current_dir(dir))?;
        self.compile(&compiler, &wit, work)
    }

    /// Returns a module that exports the plugin's interfaces, each wrapped by the glue.
    fn entry_module(&self, declarations: &Declarations) -> Result<String> {
        let main = serde_json::to_string(&self.main)?;
        let owns_arguments = self.compiler == Compiler::ComponentizeQjs;
        let mut module = String::from("import { wrap } from \"./glue.js\";\n");
        for interface in world::exports(&self.roles) {
            let name = lower_camel_case(interface);
            let functions = serde_json::to_string(&declarations.function_names(interface))?;
            module += &format!("import {{ {name} as _{name} }} from {main};\n");
            module +=
                &format!("export const {name} = wrap(_{name}, {functions}, {owns_arguments});\n");
        }
        Ok(module)
    }

    /// Makes a component of `bundle.js` in `work`.
    fn compile(&self, program: &Path, wit: &str, work: &Path) -> Result<Vec<u8>> {
        let mut command = Command::new(program);
        let mut wit = world::with_world(wit, &self.roles);
        match self.compiler {
            Compiler::ComponentizeQjs => {
                wit = borrows::to_owned_arguments(&wit, &world::exports(&self.roles));
                command.args(["--sync", "--js", "bundle.js", "--world", world::NAME]);
            }
            Compiler::Jco => {
                tracing::info!(
                    "Building with jco. The result holds SpiderMonkey, so it is slow to compile."
                );
                command.args(["componentize", "bundle.js", "--world-name", world::NAME]);
                command.args(["--disable", "http", "fetch-event"]);
            }
        }
        write(&work.join("plugin.wit"), &wit)?;
        run(command
            .args(["--wit", "plugin.wit", "-o", "plugin.wasm"])
            .current_dir(work))?;

        let component =
            fs::read(work.join("plugin.wasm")).context("cannot read what the compiler built")?;
        match self.compiler {
            Compiler::ComponentizeQjs => borrows::restore(&component)
                .context("cannot use what componentize-qjs built; try its version 0.5"),
            Compiler::Jco => Ok(component),
        }
    }
}

/// Finds a package's program as npm does: in the project, or in a workspace around it.
fn find_tool(dir: &Path, program: &str, package: &str) -> Result<PathBuf> {
    let project = dir.canonicalize()?;
    project
        .ancestors()
        .map(|folder| folder.join("node_modules/.bin").join(program))
        .find(|path| path.is_file())
        .with_context(|| {
            format!(
                "{program} is not installed in {}; run 'npm install' there, \
                 or 'npm install --save-dev {package}' if package.json does not list it",
                project.display()
            )
        })
}

fn run(command: &mut Command) -> Result<()> {
    let output = tool::run(command, "run 'npm install' in the project")?;
    let program = Path::new(command.get_program()).file_name();
    ensure!(
        output.status.success(),
        "{} could not build the plugin; mend the errors above",
        program.unwrap_or_default().display()
    );
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
