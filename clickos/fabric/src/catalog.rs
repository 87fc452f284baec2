//! What `clicknet elements` shows: each class's declaration, as JSON.

use click::args::{ArgSpec, Form};
use click::{Class, Handler, Mode, Ports, Registry};
use serde_json::{Value, json};

/// In the order of the manual, with the user's own classes last.
pub fn describe(registry: &Registry) -> Value {
    let family_of = |class: &Class| {
        elements::FAMILIES
            .iter()
            .position(|(_, members)| members.iter().any(|&member| std::ptr::eq(member, class)))
    };
    let mut classes: Vec<_> = registry.classes().map(|class| (family_of(class), class)).collect();
    classes.sort_by_key(|&(family, _)| family.unwrap_or(usize::MAX));
    let describe = |(family, class): (Option<usize>, &Class)| {
        let handlers = class.handlers.iter().filter(|handler| !handler.name.starts_with('_'));
        json!({
            "name": class.name,
            "family": family.map_or("Your own", |family| elements::FAMILIES[family].0),
            "manual": prose(class.manual),
            "inputs": ports(class.inputs),
            "outputs": ports(class.outputs),
            "arguments": class.args.iter().map(argument).collect::<Value>(),
            "handlers": handlers.map(handler).collect::<Value>(),
        })
    };
    classes.into_iter().map(describe).collect()
}

/// A comment without the space after each `///`.
fn prose(comment: &str) -> String {
    comment.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

fn ports(ports: Ports) -> Value {
    let [first, others] = [0, 1].map(|port| match ports.mode(port) {
        Mode::Push => "push",
        Mode::Pull => "pull",
        Mode::Agnostic => "agnostic",
    });
    json!({"min": ports.min, "max": (ports.max < usize::MAX).then_some(ports.max), "first": first, "others": others})
}

fn argument(spec: &ArgSpec) -> Value {
    let form = match spec.form {
        Form::Required => "required",
        Form::Optional => "optional",
        Form::Keyword => "keyword",
        Form::Rest => "repeated",
    };
    // Any other default is Rust, and the comment says what it is.
    let default = spec.default.replace(['_', ' '], "");
    let is_literal = matches!(&*default, "true" | "false") || click::value::real(&default).is_some();
    json!({"name": spec.keyword(), "form": form, "default": is_literal.then_some(default), "manual": prose(spec.manual)})
}

fn handler(handler: &Handler) -> Value {
    let (read, write) = (handler.read.is_some(), handler.write.is_some());
    json!({"name": handler.name, "read": read, "write": write, "manual": prose(handler.manual)})
}
