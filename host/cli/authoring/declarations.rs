//! Writes TypeScript declarations for the plugin interface. componentize-qjs makes none.

use std::fmt::{self, Display, Formatter};

use anyhow::Result;
use wit_parser::{
    Docs, Function, FunctionKind, Handle, Interface, PackageId, Resolve, Type, TypeDefKind, TypeId,
};

use super::names::{camel_case, lower_camel_case};

/// Where a project has its declarations.
pub const PATH: &str = "wit/plugin.d.ts";
/// The module that has the types. It does not exist at run time.
const TYPES_MODULE: &str = "crawlhost:plugin";

/// A parsed WIT package, which is displayed as a `.d.ts` file.
pub struct Declarations {
    resolve: Resolve,
    package: PackageId,
}

impl Declarations {
    pub fn parse(wit: &str) -> Result<Self> {
        let mut resolve = Resolve::new();
        let package = resolve.push_str("plugin.wit", wit)?;
        Ok(Self { resolve, package })
    }

    /// Returns the name under which a script imports the interface `host`.
    pub fn host_module(&self) -> String {
        self.resolve.id_of_name(self.package, "host")
    }

    /// Returns the names that a script has for an interface's functions.
    pub fn function_names(&self, interface: &str) -> Vec<String> {
        self.interfaces()
            .filter(|(name, _)| *name == interface)
            .flat_map(|(_, interface)| functions(interface, &FunctionKind::Freestanding))
            .map(|function| lower_camel_case(&function.name))
            .collect()
    }

    fn interfaces(&self) -> impl Iterator<Item = (&String, &Interface)> {
        let interfaces = self.resolve.packages[self.package].interfaces.iter();
        interfaces.map(|(name, id)| (name, &self.resolve.interfaces[*id]))
    }

    fn write_type(&self, out: &mut Formatter, owner: &Interface, id: TypeId) -> fmt::Result {
        let definition = &self.resolve.types[id];
        // A `use` only repeats a type that another interface has declared.
        if let TypeDefKind::Type(Type::Id(original)) = definition.kind
            && self.resolve.types[original].name == definition.name
        {
            return Ok(());
        }
        let name = self.type_name(Type::Id(id));
        write_docs(out, "  ", &definition.docs)?;
        match &definition.kind {
            TypeDefKind::Resource => {
                self.write_object(out, &name, owner, &FunctionKind::Method(id))
            }
            TypeDefKind::Record(record) => {
                writeln!(out, "  export interface {name} {{")?;
                for field in &record.fields {
                    write_docs(out, "    ", &field.docs)?;
                    let key = lower_camel_case(&field.name);
                    writeln!(out, "    {key}: {};", self.type_name(field.ty))?;
                }
                writeln!(out, "  }}")
            }
            kind => writeln!(out, "  export type {name} = {};", self.spell_out(kind)),
        }
    }

    /// Declares an object whose methods are the interface's functions of one kind.
    fn write_object(
        &self,
        out: &mut Formatter,
        name: &str,
        interface: &Interface,
        kind: &FunctionKind,
    ) -> fmt::Result {
        writeln!(out, "  export interface {name} {{")?;
        for function in functions(interface, kind) {
            write_docs(out, "    ", &function.docs)?;
            writeln!(out, "    {};", self.signature(function))?;
        }
        writeln!(out, "  }}")
    }

    fn signature(&self, function: &Function) -> String {
        let receivers = usize::from(matches!(function.kind, FunctionKind::Method(_)));
        let parameters = function.params[receivers..].iter().map(|parameter| {
            let name = match parameter.name.as_str() {
                "default" => "defaultValue".into(),
                name => lower_camel_case(name),
            };
            format!("{name}: {}", self.type_name(parameter.ty))
        });
        format!(
            "{}({}): {}",
            lower_camel_case(function.item_name()),
            join(parameters, ", "),
            self.result_name(function.result)
        )
    }

    fn result_name(&self, result: Option<Type>) -> String {
        result.map_or("void".into(), |result| self.type_name(result))
    }

    fn type_name(&self, wit_type: Type) -> String {
        match wit_type {
            Type::Bool => "boolean".into(),
            Type::U64 | Type::S64 => "bigint".into(),
            Type::Char | Type::String => "string".into(),
            Type::Id(id) => match &self.resolve.types[id].name {
                Some(name) => camel_case(name),
                None => self.spell_out(&self.resolve.types[id].kind),
            },
            _ => "number".into(),
        }
    }

    fn spell_out(&self, kind: &TypeDefKind) -> String {
        match kind {
            TypeDefKind::Type(other) => self.type_name(*other),
            TypeDefKind::Handle(Handle::Own(id) | Handle::Borrow(id)) => {
                self.type_name(Type::Id(*id))
            }
            // QuickJS gives null for none, and jco undefined. Both take either.
            TypeDefKind::Option(some) => format!("{} | null | undefined", self.type_name(*some)),
            // An error is thrown.
            TypeDefKind::Result(result) => self.result_name(result.ok),
            TypeDefKind::List(Type::U8) => "Uint8Array".into(),
            // jco has a typed array where QuickJS may have a plain one.
            TypeDefKind::List(Type::U32) => "Uint32Array | number[]".into(),
            TypeDefKind::List(Type::F32) => "Float32Array | number[]".into(),
            TypeDefKind::List(Type::U64) => "BigUint64Array | bigint[]".into(),
            TypeDefKind::List(item) => format!("Array<{}>", self.type_name(*item)),
            TypeDefKind::Tuple(tuple) => {
                let items = tuple.types.iter().map(|item| self.type_name(*item));
                format!("[{}]", join(items, ", "))
            }
            TypeDefKind::Enum(cases) => {
                let names = cases.cases.iter().map(|case| format!("{:?}", case.name));
                join(names, " | ")
            }
            _ => "unknown".into(),
        }
    }
}

impl Display for Declarations {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let free = &FunctionKind::Freestanding;
        writeln!(
            out,
            "// `crawlhost plugin build` writes this file from plugin.wit.\n"
        )?;
        writeln!(out, "declare module \"{TYPES_MODULE}\" {{")?;
        for (name, interface) in self.interfaces() {
            for id in interface.types.values() {
                self.write_type(out, interface, *id)?;
            }
            if functions(interface, free).next().is_some() {
                self.write_object(out, &camel_case(name), interface, free)?;
            }
        }
        writeln!(out, "}}\n\ndeclare module \"{}\" {{", self.host_module())?;
        writeln!(out, "  import type {{ Host }} from \"{TYPES_MODULE}\";")?;
        for name in self.function_names("host") {
            writeln!(out, "  export const {name}: Host[\"{name}\"];")?;
        }
        writeln!(out, "}}")
    }
}

fn functions<'a>(
    interface: &'a Interface,
    kind: &'a FunctionKind,
) -> impl Iterator<Item = &'a Function> {
    let all = interface.functions.values();
    all.filter(move |function| function.kind == *kind)
}

fn write_docs(out: &mut Formatter, indent: &str, docs: &Docs) -> fmt::Result {
    let Some(text) = &docs.contents else {
        return Ok(());
    };
    let text = text.trim().replace("*/", "*\\/");
    let text = text.replace('\n', &format!("\n{indent} * "));
    writeln!(out, "{indent}/** {text} */")
}

fn join(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::authoring::sdk::WIT;

    #[test]
    fn every_type_of_the_interface_is_declared() {
        let text = Declarations::parse(WIT).unwrap().to_string();
        for line in [
            "export interface UrlFilter {\n",
            "filter(urls: Batch): Array<string | null | undefined>;",
            "read(offset: bigint, length: bigint): Uint8Array;",
            "init(settings: Array<[string, string]>): void;",
            "export const save: Host[\"save\"];",
        ] {
            assert!(text.contains(line), "no '{line}' in:\n{text}");
        }
        assert_eq!(text.matches("export interface Page ").count(), 1);
        assert!(!text.contains(": unknown") && !text.contains("= unknown"));
    }
}
