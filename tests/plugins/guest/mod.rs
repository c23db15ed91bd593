//! Makes a component from a few lines of WAT. `module.wat` has the functions that those lines can call.

use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

const WIT: &str = include_str!("../../../wit/plugin.wit");

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Handler,
    Analyser,
    Filter,
    Prioritizer,
}

impl Role {
    pub const ALL: [Role; 4] = [
        Role::Handler,
        Role::Analyser,
        Role::Filter,
        Role::Prioritizer,
    ];

    /// Its interface, and the functions in that.
    fn export(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Role::Handler => ("handler", &["sniff", "handle"]),
            Role::Analyser => ("analyser", &["analyse"]),
            Role::Filter => ("url-filter", &["filter"]),
            Role::Prioritizer => ("prioritizer", &["prioritize"]),
        }
    }
}

#[derive(Clone)]
pub struct Guest {
    name: String,
    role: Role,
    each: String,
    describe: String,
    init: String,
    mime: String,
    /// Each interface with the WAT that imports from it.
    imports: Vec<(String, String)>,
    wit: String,
    version: String,
}

/// Code that runs only if the URL has this text.
pub fn on(text: &str, code: &str) -> String {
    format!("(if (call $url-has `{text}`) (then {code}))")
}

/// Code that asks for a request. The guest must be [`Guest::asking`].
pub fn ask(method: &str, href: &str, headers: &[(&str, &str)], body: &str, data: &str) -> String {
    let count = headers.len();
    let mut code = format!("(local.set $n (call $allocate (i32.const {})))", 16 * count);
    let texts = headers.iter().flat_map(|(name, value)| [name, value]);
    for (index, text) in texts.enumerate() {
        let offset = 8 * index;
        code += &format!("(call $put (i32.add (local.get $n) (i32.const {offset})) `{text}`)");
    }
    let headers = format!("(local.get $n) (i32.const {count})");
    code + &format!("(call $ask (global.get $out) `{method}` `{href}` {headers} `{body}` `{data}`)")
}

impl Guest {
    /// `each` runs for each page or URL. A handler takes `text/html`.
    pub fn new(name: &str, role: Role, each: &str) -> Self {
        let (describe, init, imports) = Default::default();
        let name = name.into();
        let each = each.into();
        let mime = "text/html".into();
        Self {
            name,
            role,
            each,
            describe,
            init,
            mime,
            imports,
            wit: WIT.into(),
            version: "1.1.0".into(),
        }
    }

    pub fn describe(self, code: &str) -> Self {
        Self {
            describe: code.into(),
            ..self
        }
    }

    pub fn init(self, code: &str) -> Self {
        Self {
            init: code.into(),
            ..self
        }
    }

    pub fn handling(self, mime: &str) -> Self {
        Self {
            mime: mime.into(),
            ..self
        }
    }

    /// `function` is as in WAT, such as `$now (result i64)`.
    pub fn import(mut self, interface: &str, name: &str, function: &str) -> Self {
        self.imports.push((
            interface.into(),
            format!("(import \"{interface}\" \"{name}\" (func {function}))"),
        ));
        self
    }

    pub fn asking(self) -> Self {
        let types = self.interface("types");
        let function = format!("$ask (param{})", " i32".repeat(11));
        self.import(&types, "[method]output.add-request", &function)
    }

    pub fn built_for(self, version: &str) -> Self {
        Self {
            version: version.into(),
            ..self.with_wit("@1.1.0;", &format!("@{version};"))
        }
    }

    pub fn with_wit(self, old: &str, new: &str) -> Self {
        assert!(self.wit.contains(old), "the WIT has no '{old}'");
        Self {
            wit: self.wit.replace(old, new),
            ..self
        }
    }

    fn interface(&self, name: &str) -> String {
        format!("crawlhost:plugin/{name}@{}", self.version)
    }

    pub fn core_module(&self) -> Vec<u8> {
        let mut exports = String::new();
        for (interface, functions) in [("lifecycle", &["describe", "init"][..]), self.role.export()]
        {
            let interface = self.interface(interface);
            exports.extend(
                functions
                    .iter()
                    .map(|name| format!("(export \"{interface}#{name}\" (func ${name}))")),
            );
        }
        let imports: String = self.imports.iter().map(|(_, wat)| wat.as_str()).collect();
        let lines = include_str!("module.wat")
            .lines()
            .filter(|line| !line.trim_start().starts_with(";;"));
        let frame = (lines.collect::<Vec<_>>().join("\n"))
            .replace("{types}", &self.interface("types"))
            .replace("{host}", &self.interface("host"))
            .replace("{imports}", &imports)
            .replace("{exports}", &exports)
            .replace("{name}", &self.name)
            .replace("{mime}", &self.mime)
            .replace("{describe}", &self.describe)
            .replace("{init}", &self.init)
            .replace("{each}", &self.each);
        wat::parse_str(place_texts(&frame)).unwrap()
    }

    pub fn build(&self) -> Vec<u8> {
        let foreign = self
            .imports
            .iter()
            .map(|(interface, _)| interface)
            .filter(|it| !it.starts_with("crawlhost:"));
        let imports = foreign.map(|interface| format!("import {interface};"));
        let imports: String = imports
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect();
        let world = format!(
            "world guest {{ include base; {imports} export {}; }}",
            self.role.export().0
        );
        let mut resolve = Resolve::default();
        let package = resolve.push_str(
            "guest.wit",
            &[&self.wit, &world, include_str!("imports.wit")].concat(),
        );
        let world = resolve
            .select_world(&[package.unwrap()], Some("guest"))
            .unwrap();
        let mut module = self.core_module();
        embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
        ComponentEncoder::default()
            .module(&module)
            .unwrap()
            .validate(true)
            .encode()
            .unwrap()
    }
}

/// Moves each text in backticks into the data segment, leaving its pointer and length.
fn place_texts(source: &str) -> String {
    let mut code = String::new();
    let mut data = Vec::new();
    for (index, piece) in source.split('`').enumerate() {
        if index % 2 == 0 {
            code += piece;
        } else {
            code += &format!(
                "(i32.const {}) (i32.const {})",
                1024 + data.len(),
                piece.len()
            );
            data.extend(piece.bytes());
        }
    }
    let data: String = data.iter().map(|byte| format!("\\{byte:02x}")).collect();
    code.replace("{data}", &format!("(data (i32.const 1024) \"{data}\")"))
}
