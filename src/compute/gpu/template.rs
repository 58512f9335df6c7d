//! Expands the `#` directives of a shader file into plain WGSL. docs/kernels.md lists them.

use super::capabilities::Capabilities;
use super::kernel::{BLOCK_QUADS, Format, GRID_WIDTH, Kernel, SOURCES};

/// A storage buffer that a shader declares. Its position is its binding number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub name: String,
    pub writable: bool,
}

/// A kernel's WGSL, and what the host must supply to it.
#[derive(Debug, Default)]
pub struct Shader {
    pub wgsl: String,
    /// Without immediates, the parameters' uniform buffer is bound after these.
    pub bindings: Vec<Binding>,
    /// The names of the 32-bit fields of `p`, in order.
    pub parameters: Vec<String>,
}

/// Fails only on a mistake in a shader file or in the code that chose its constants.
pub fn expand(kernel: &Kernel, capabilities: &Capabilities) -> Result<Shader, String> {
    let kernel = kernel
        .clone()
        .with("F16", capabilities.f16)
        .with("SUBGROUPS", capabilities.subgroups.is_some())
        .with("COOPERATIVE", !capabilities.cooperative_sides.is_empty())
        .with("GRID_WIDTH", GRID_WIDTH)
        .with("BLOCK_QUADS", BLOCK_QUADS);
    let mut expansion = Expansion { kernel, shader: Shader::default(), fields: String::new() };
    expansion.include("prelude")?;
    expansion.include(expansion.kernel.file)?;

    let Expansion { kernel, mut shader, fields } = expansion;
    for (name, value) in kernel.constants {
        shader.wgsl += &format!("const {name} = {value}u;\n");
    }
    let space = match capabilities.immediates {
        true => "var<immediate>".into(),
        false => format!("@group(0) @binding({}) var<uniform>", shader.bindings.len()),
    };
    shader.wgsl += &format!("struct Parameters {{ {fields}}}\n{space} p: Parameters;\n");
    Ok(shader)
}

struct Expansion {
    kernel: Kernel,
    shader: Shader,
    fields: String,
}

impl Expansion {
    fn include(&mut self, file: &str) -> Result<(), String> {
        let found = SOURCES.iter().find(|(name, _)| *name == file);
        let (_, source) = found.ok_or_else(|| format!("no shader is called {file}"))?;
        self.block(&source.lines().collect::<Vec<_>>())
    }

    fn block(&mut self, mut lines: &[&str]) -> Result<(), String> {
        while let Some((line, rest)) = lines.split_first() {
            lines = rest;
            let Some(directive) = line.strip_prefix('#') else {
                self.shader.wgsl.extend([line, "\n"]);
                continue;
            };
            match *directive.split_whitespace().collect::<Vec<_>>() {
                ["if", condition] => {
                    let [then, otherwise] = take_branches(&mut lines)?;
                    let name = condition.trim_start_matches('!');
                    let holds = (self.number(name)? != 0) == (name == condition);
                    self.block(if holds { then } else { otherwise })?;
                }
                ["for", variable, count] => {
                    let [body, _] = take_branches(&mut lines)?;
                    let (body, variable) = (body.join("\n"), format!("${variable}"));
                    for index in 0..self.number(count)? {
                        let copy = body.replace(&variable, &index.to_string());
                        self.block(&copy.lines().collect::<Vec<_>>())?;
                    }
                }
                ["include", file] => self.include(file)?,
                ["param", name, scalar] => {
                    self.fields += &format!("{name}: {scalar}, ");
                    self.shader.parameters.push(name.into());
                }
                [access @ ("read" | "write"), name] => self.declare_quads(name, access == "write"),
                [access @ ("read" | "write"), name, element] => {
                    self.declare(name, access == "write", element);
                }
                _ => return Err(format!("unknown directive `{line}`")),
            }
        }
        Ok(())
    }

    /// The value of a literal, a constant, or a test of a buffer's format such as `input_f16`.
    fn number(&self, name: &str) -> Result<u32, String> {
        let format_test = || {
            let (buffer, suffix) = name.rsplit_once('_')?;
            Some(u32::from(spelling(*self.kernel.formats.get(buffer)?).0 == suffix))
        };
        let constant = self.kernel.constants.get(name).copied();
        let number = constant.or_else(|| name.parse().ok()).or_else(format_test);
        number.ok_or_else(|| format!("{name} is not defined"))
    }

    fn declare(&mut self, name: &str, writable: bool, element: &str) {
        let binding = self.shader.bindings.len();
        let access = if writable { "read_write" } else { "read" };
        self.shader.wgsl += &format!(
            "@group(0) @binding({binding}) var<storage, {access}> {name}: array<{element}>;\n"
        );
        self.shader.bindings.push(Binding { name: name.into(), writable });
    }

    fn declare_quads(&mut self, name: &str, writable: bool) {
        let format = self.kernel.formats.get(name).copied().unwrap_or(Format::F32);
        let (suffix, element) = spelling(format);
        self.declare(name, writable, element);
        self.shader.wgsl += &format!(
            "alias {name}_quad = {element};\n\
             fn decode_{name}(quad: {element}) -> vec4<f32> {{ return decode_{suffix}(quad); }}\n\
             fn load_{name}(at: u32) -> vec4<f32> {{ return decode_{suffix}({name}[at]); }}\n"
        );
        if writable {
            self.shader.wgsl += &format!(
                "fn store_{name}(at: u32, quad: vec4f) {{ {name}[at] = encode_{suffix}(quad); }}\n"
            );
        }
    }
}

/// A format's suffix in the prelude's function names, and the WGSL type of its quad.
fn spelling(format: Format) -> (&'static str, &'static str) {
    match format {
        Format::F32 => ("f32", "vec4<f32>"),
        Format::F16 => ("f16", "Half4"),
        Format::I8 => ("i8", "u32"),
    }
}

/// Takes the lines up to the matching `#end`, split at its `#else`.
fn take_branches<'a, 'b>(lines: &mut &'a [&'b str]) -> Result<[&'a [&'b str]; 2], String> {
    let all = *lines;
    let (mut depth, mut otherwise) = (0, None);
    for (at, line) in all.iter().enumerate() {
        match line.split(' ').next() {
            Some("#if" | "#for") => depth += 1,
            Some("#else") if depth == 0 => otherwise = Some(at),
            Some("#end") if depth > 0 => depth -= 1,
            Some("#end") => {
                *lines = &all[at + 1..];
                return Ok(match otherwise {
                    Some(middle) => [&all[..middle], &all[middle + 1..at]],
                    None => [&all[..at], &[]],
                });
            }
            _ => {}
        }
    }
    Err("an #end is missing".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(source: &str) -> Result<String, String> {
        let kernel = Kernel::new("").with("ON", true).with("OFF", false).with("TWO", 2u32);
        let mut expansion = Expansion { kernel, shader: Shader::default(), fields: String::new() };
        expansion.block(&source.split(';').collect::<Vec<_>>())?;
        Ok(expansion.shader.wgsl.replace('\n', " "))
    }

    #[test]
    fn loops_and_conditions_nest() {
        let source = "#for i TWO;#if OFF;no;#else;#for j 2;$i$j;#end;#end;#end;#if !ON;no;#end;end";
        assert_eq!(expanded(source).unwrap(), "00 01 10 11 end ");
    }

    #[test]
    fn mistakes_are_reported() {
        for source in ["#if TYPO;#end", "#if ON;text", "#end", "#include nothing"] {
            assert!(expanded(source).is_err(), "{source}");
        }
    }
}
