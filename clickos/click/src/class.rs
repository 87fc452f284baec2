//! What is known about an element class without an instance: ports, arguments, handlers and manual.

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::any::Any;
use core::cell::Cell;
use core::fmt::Display;

use crate::args::{ArgSpec, Arguments, FromArg};
use crate::lang::Environment;
use crate::{Context, Element, Setup};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Push,
    Pull,
    /// Push or pull, as the neighbours require; the same for all such ports of an element.
    Agnostic,
}

/// How many inputs or outputs a class has, and of what mode.
#[derive(Clone, Copy, Debug)]
pub struct Ports {
    pub min: usize,
    pub max: usize,
    first: Mode,
    rest: Mode,
}

impl Ports {
    pub const NONE: Self = Self::PUSH.between(0, 0);
    pub const PUSH: Self = Self::one(Mode::Push);
    pub const PULL: Self = Self::one(Mode::Pull);
    pub const AGNOSTIC: Self = Self::one(Mode::Agnostic);

    const fn one(mode: Mode) -> Self {
        Self { min: 1, max: 1, first: mode, rest: mode }
    }

    pub const fn between(self, min: usize, max: usize) -> Self {
        Self { min, max, ..self }
    }

    pub const fn at_least(self, min: usize) -> Self {
        self.between(min, usize::MAX)
    }

    /// Port 0 keeps its mode, and the others push.
    pub const fn then_push(self) -> Self {
        Self { rest: Mode::Push, ..self }
    }

    /// Adds an optional push port, for rejected packets.
    pub const fn with_rejects(self) -> Self {
        self.between(self.min, 2).then_push()
    }

    pub fn mode(&self, port: usize) -> Mode {
        if port == 0 { self.first } else { self.rest }
    }
}

/// Something about a class that the engine must know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// What it does to a packet depends on the packets before it. On a cycle of the graph it gets packets one
    /// at a time, since one may come round again before the next.
    Stateful,
    /// It defines names, and is configured before the other elements.
    DefinesNames,
    /// With `DefinesNames`: its definitions use other names, so it is configured after those that define them.
    UsesNames,
    /// Its agnostic ports need not agree with each other.
    SeparatePorts,
    /// Input N leads to output N, and only those two need agree on push or pull.
    PairedPorts,
    /// It asks `cx.downstream_full()`, and its task is woken when there is room again.
    WaitsForRoom,
    /// It needs a device or a socket of the machine, which a Xen guest cannot have.
    NeedsMachine,
}

type Construct = fn(&Arguments, &mut Setup) -> Result<Box<dyn Element>, String>;

/// An element class. Declare one with [`element!`](crate::element!).
pub struct Class {
    pub name: &'static str,
    pub manual: &'static str,
    pub inputs: Ports,
    pub outputs: Ports,
    pub traits: &'static [Trait],
    pub args: &'static [ArgSpec],
    pub handlers: &'static [Handler],
    pub construct: Construct,
}

impl Class {
    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }
}

pub(crate) type Read = fn(&dyn Element, &mut Context, &str) -> Result<String, String>;
pub(crate) type Write = fn(&dyn Element, &mut Context, &str) -> Result<(), String>;

/// A named way to read or change an element. A name may have one entry for each direction.
pub struct Handler {
    pub name: &'static str,
    pub manual: &'static str,
    pub read: Option<Read>,
    pub write: Option<Write>,
}

/// What may be done with a handler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub read: bool,
    pub write: bool,
}

impl Access {
    pub const NONE: Self = Self { read: false, write: false };
    pub const READ: Self = Self { read: true, write: false };
    pub const WRITE: Self = Self { read: false, write: true };
    pub const BOTH: Self = Self { read: true, write: true };
}

/// The classes that a configuration may use. The host makes one, so users can add their own.
#[derive(Clone, Default)]
pub struct Registry(Vec<&'static Class>);

impl Registry {
    /// Adds classes, replacing any of the same name.
    pub fn add(&mut self, classes: &[&'static Class]) {
        for &class in classes {
            match self.place_of(class.name) {
                Ok(place) => self.0[place] = class,
                Err(place) => self.0.insert(place, class),
            }
        }
    }

    pub fn get(&self, name: &str) -> Option<&'static Class> {
        self.place_of(name).ok().map(|place| self.0[place])
    }

    fn place_of(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by_key(&name, |class| class.name)
    }

    /// All classes, by name.
    pub fn classes(&self) -> impl Iterator<Item = &'static Class> + '_ {
        self.0.iter().copied()
    }
}

/// For a configuration that can require no library.
impl Environment for Registry {
    fn is_class(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    fn class_names(&self) -> Vec<&str> {
        self.classes().map(|class| class.name).collect()
    }

    fn library(&self, _name: &str, _from: &str) -> Result<(String, String), String> {
        Err("there are no files here".into())
    }
}

/// What [`element!`](crate::element!) turns typed handlers into untyped ones with.
#[doc(hidden)]
pub mod adapt {
    use super::*;

    /// What a write handler may return.
    pub trait Outcome {
        fn into_result(self) -> Result<(), String>;
    }

    impl Outcome for () {
        fn into_result(self) -> Result<(), String> {
            Ok(())
        }
    }

    impl Outcome for Result<(), String> {
        fn into_result(self) -> Self {
            self
        }
    }

    pub fn boxed<E: Element>(element: Result<E, String>) -> Result<Box<dyn Element>, String> {
        Ok(Box::new(element?))
    }

    pub fn concrete<E: Element>(element: &dyn Element) -> &E {
        (element as &dyn Any).downcast_ref().expect("a handler is called on its own class")
    }

    pub fn read<E, R: Display>(
        element: &E,
        cx: &mut Context,
        handler: impl FnOnce(&E, &mut Context) -> R,
    ) -> Result<String, String> {
        Ok(handler(element, cx).to_string())
    }

    pub fn call<E, T: FromArg, R>(
        element: &E,
        cx: &mut Context,
        text: &str,
        handler: impl FnOnce(&E, &mut Context, T) -> R,
    ) -> Result<R, String> {
        let value = T::from_arg(text.trim(), &cx.scope())?;
        Ok(handler(element, cx, value))
    }

    pub fn cell<E, T>(element: &E, field: impl FnOnce(&E) -> &Cell<T>) -> &Cell<T> {
        field(element)
    }

    pub fn show(value: impl Display) -> Result<String, String> {
        Ok(value.to_string())
    }
}
