//! The names that arguments may use for addresses and ports.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use crate::{Graph, Interface, NodeInfo};

/// Values by `COMPOUND/NAME:KIND`, as AddressInfo and PortInfo define them.
pub(crate) type Names = BTreeMap<String, String>;

/// The names that one element sees: those of its compound and the enclosing ones, then the node's interfaces.
pub struct Scope<'a> {
    pub(crate) names: &'a Names,
    pub(crate) node: &'a NodeInfo,
    pub(crate) element: &'a str,
    pub(crate) graph: &'a Graph,
}

impl Scope<'_> {
    /// The text of `word`, which is `NAME` or `NAME:KIND`, as a value of `kind`. Interfaces have the kinds `ip`,
    /// `ips` (all addresses), `ipnet`, `bcast`, `gw`, `eth`, `ip6` and `ip6net`.
    pub fn lookup(&self, word: &str, kind: &str) -> Option<String> {
        let name = match word.split_once(':') {
            Some((name, suffix)) => (suffix == kind).then_some(name)?,
            None => word,
        };
        let defined = || {
            enclosing_compounds(self.element)
                .find_map(|compound| self.names.get(&format!("{compound}{name}:{kind}")))
        };
        if let Some(value) = (!self.names.is_empty()).then(defined).flatten() {
            return Some(value.clone());
        }
        describe(&self.node.interfaces[self.device(name)?], kind)
    }

    /// The names outside all compounds, where an element is found by its full name.
    pub fn outermost(&self) -> Scope<'_> {
        Scope { element: "", ..*self }
    }

    /// The element called `name`, looked for from this one's compound outwards.
    pub(crate) fn find_element(&self, name: &str) -> Result<usize, String> {
        let mut compounds = enclosing_compounds(self.element);
        compounds.find_map(|compound| self.graph.find(&format!("{compound}{name}"))).ok_or_else(|| {
            match crate::text::nearest(name, self.graph.elements().map(|(name, _)| name)) {
                Some(meant) => format!("no element '{name}'; did you mean '{meant}'?"),
                None => format!("no element '{name}'; the handler 'list' names them"),
            }
        })
    }

    /// The number of the interface called `name`.
    pub(crate) fn device(&self, name: &str) -> Option<usize> {
        let is_named = |interface: &Interface| interface.name == name;
        // Trying the number in the name first keeps a node with thousands of ports linear.
        let likely = name.trim_start_matches(char::is_alphabetic).parse().ok();
        let likely = likely.filter(|&number: &usize| self.node.interfaces.get(number).is_some_and(is_named));
        likely.or_else(|| self.node.interfaces.iter().position(is_named))
    }
}

/// For `a/b/c`: `a/b/`, `a/` and the empty prefix.
pub(crate) fn enclosing_compounds(element: &str) -> impl Iterator<Item = &str> {
    element.rmatch_indices('/').map(|(slash, _)| &element[..=slash]).chain([""])
}

fn describe(interface: &Interface, kind: &str) -> Option<String> {
    match kind {
        "eth" => return Some(interface.mac.to_string()),
        "ip6" => return Some(interface.addresses6.first()?.address.to_string()),
        "ip6net" => return Some(interface.addresses6.first()?.to_string()),
        _ => {}
    }
    let first = interface.addresses.first()?;
    match kind {
        "ip" => Some(first.address.to_string()),
        "ips" => {
            Some(interface.addresses.iter().map(|own| own.address.to_string()).collect::<Vec<_>>().join(" "))
        }
        "ipnet" => Some(first.to_string()),
        "bcast" => Some(first.last_address().to_string()),
        "gw" => Some(first.first_host().to_string()),
        _ => None,
    }
}
