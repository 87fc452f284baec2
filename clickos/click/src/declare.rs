//! The macro that declares an element class.

/// Declares an element class: its manual, ports, arguments and handlers, in one place.
///
/// ```
/// use core::cell::Cell;
/// use click::{Context, Element, Packet, Ports, Reason, Verdict, element};
///
/// struct Sieve {
///     longest: Cell<usize>,
///     drops: Cell<u64>,
/// }
///
/// element! {
///     /// Passes short packets. The others go to output 1, or are dropped.
///     pub static SIEVE = "Sieve" for Sieve {
///         inputs: Ports::AGNOSTIC,
///         outputs: Ports::AGNOSTIC.with_rejects(),
///         args: {
///             /// The longest packet to pass, in bytes.
///             optional longest: usize = 1500;
///         },
///         new: |_| Ok(Sieve { longest: Cell::new(longest), drops: Cell::new(0) }),
///         handlers: {
///             /// The LONGEST argument.
///             cell longest: |sieve| &sieve.longest;
///             /// How many packets were too long.
///             read drops: |sieve, _| sieve.drops.get();
///             /// Sets `drops` to zero.
///             write reset: |sieve, _, ()| sieve.drops.set(0);
///         },
///     }
/// }
///
/// impl Element for Sieve {
///     #[inline]
///     fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
///         if packet.len() <= self.longest.get() {
///             return Verdict::PASS;
///         }
///         self.drops.set(self.drops.get() + 1);
///         Verdict::Reject(Reason(&"too_long"))
///     }
/// }
/// ```
///
/// `traits: [Stateful]` may follow `outputs`; see [`Trait`](crate::Trait). `args` and `handlers` may be left out.
///
/// An argument's keyword is its name in capitals, less any leading `r#` or `_`, and `new` sees it as a variable of any
/// [`FromArg`](crate::args::FromArg) type:
///
/// | Form | Given by |
/// |---|---|
/// | `required name: T;` | position or keyword |
/// | `optional name: T = default;` | position or keyword; use `Option<T> = None` for no default |
/// | `keyword name: T = default;` | keyword |
/// | `rest name: Vec<T>;` | all other arguments |
///
/// | Handler | Closure |
/// |---|---|
/// | `read` | `\|element, cx\|`, giving anything printable |
/// | `query` | `\|element, cx, parameter: T\|`, giving a `Result` of anything printable |
/// | `write` | `\|element, cx, value: T\|`, giving `()` or `Result<(), String>` |
/// | `cell` | `\|element\|`, giving a `&Cell<T>` to read and write |
#[macro_export]
macro_rules! element {
    (
        $(#[doc = $manual:literal])+
        $visibility:vis static $id:ident = $name:literal for $element:ty {
            inputs: $inputs:expr,
            outputs: $outputs:expr,
            $(traits: [$($trait:ident),*],)?
            $(args: {$(
                $(#[doc = $arg_manual:literal])+
                $form:ident $arg:ident: $type:ty $(= $default:expr)?;
            )*},)?
            new: |$setup:pat_param| $new:expr,
            $(handlers: {$(
                $(#[doc = $handler_manual:literal])+
                $access:ident $handler:ident: $closure:expr;
            )*},)?
        }
    ) => {
        $(#[doc = $manual])+
        $visibility static $id: $crate::Class = $crate::Class {
            name: $name,
            manual: $crate::manual!($($manual)+),
            inputs: $inputs,
            outputs: $outputs,
            traits: &[$($($crate::Trait::$trait),*)?],
            args: &[$($($crate::args::ArgSpec {
                name: stringify!($arg),
                form: $crate::element!(@form $form),
                default: concat!($(stringify!($default))?),
                manual: $crate::manual!($($arg_manual)+),
            }),*)?],
            handlers: &[$($($crate::Handler {
                name: stringify!($handler),
                manual: $crate::manual!($($handler_manual)+),
                read: $crate::element!(@read $access $element, $closure),
                write: $crate::element!(@write $access $element, $closure),
            }),*)?],
            construct: |_arguments, setup| {
                $($(let $arg: $type =
                    $crate::element!(@value $form _arguments, stringify!($arg), &setup.scope() $(, $default)?);)*)?
                let $setup = setup;
                $crate::adapt::boxed::<$element>($new)
            },
        };
    };

    (@form required) => { $crate::args::Form::Required };
    (@form optional) => { $crate::args::Form::Optional };
    (@form keyword) => { $crate::args::Form::Keyword };
    (@form rest) => { $crate::args::Form::Rest };

    (@value required $all:ident, $name:expr, $scope:expr) => { $all.required($name, $scope)? };
    (@value rest $all:ident, $name:expr, $scope:expr) => { $all.rest($scope)? };
    (@value $form:ident $all:ident, $name:expr, $scope:expr, $default:expr) => {
        match $all.get($name, $scope)? {
            Some(value) => value,
            None => $default,
        }
    };

    (@read read $element:ty, $closure:expr) => {
        Some(|element, cx, _| $crate::adapt::read($crate::adapt::concrete::<$element>(element), cx, $closure))
    };
    (@read query $element:ty, $closure:expr) => {
        Some(|element, cx, text| {
            $crate::adapt::call($crate::adapt::concrete::<$element>(element), cx, text, $closure)?
                .and_then($crate::adapt::show)
        })
    };
    (@read cell $element:ty, $closure:expr) => {
        Some(|element, _, _| {
            $crate::adapt::show($crate::adapt::cell($crate::adapt::concrete::<$element>(element), $closure).get())
        })
    };
    (@read write $element:ty, $closure:expr) => { None };

    (@write write $element:ty, $closure:expr) => {
        Some(|element, cx, text| {
            $crate::adapt::call($crate::adapt::concrete::<$element>(element), cx, text, $closure)
                .and_then($crate::adapt::Outcome::into_result)
        })
    };
    (@write cell $element:ty, $closure:expr) => {
        Some(|element, cx, text| {
            let cell = $crate::adapt::cell($crate::adapt::concrete::<$element>(element), $closure);
            $crate::adapt::call(cell, cx, text, |cell, _, value| cell.set(value))
        })
    };
    (@write $access:ident $element:ty, $closure:expr) => { None };
}

/// A declaration's comment. A guest's image leaves these out, since they would take a tenth of it.
#[cfg(feature = "manual")]
#[doc(hidden)]
#[macro_export]
macro_rules! manual {
    ($($line:literal)+) => { concat!($($line, "\n"),+) };
}

#[cfg(not(feature = "manual"))]
#[doc(hidden)]
#[macro_export]
macro_rules! manual {
    ($($line:literal)+) => {
        ""
    };
}
