//! The command line of `click(1)`.

use std::ffi::OsString;
use std::path::PathBuf;

use lexopt::prelude::*;

const USAGE: &str = "\
usage: clicknet click [OPTION]... [NAME=VALUE]... [FILE]

Runs one Click configuration on its own, as Click's user-level driver does.

  -f, --file FILE           read the configuration from FILE; the default is standard input
  -e, --expression TEXT     run TEXT as the configuration
  -h, --handler ELEMENT.H   print a handler at the end; ELEMENT may be a class, or hold * ? [...]
  -x, --exit-handler E.H    exit with that handler's value
  -o, --output FILE         write the flattened configuration
  -q, --quit                check the configuration, and do not run it
  -p, --port PORT           serve the ControlSocket protocol on this loopback port
  -u, --unix-socket FILE    serve it on this Unix socket
  -R, --allow-reconfigure   provide the handler hotconfig
      --simtime[=START]     run on a virtual clock, from the time 1000000000
  -t, --time                print how long the run took
  -C, --clickpath PATH      look for libraries along PATH
  -w, --no-warnings         accepted, and without effect
  -j, --threads N           accepted; one thread runs the configuration
      --help, --version
";

pub enum Source {
    File(PathBuf),
    Expression(String),
}

#[derive(Default)]
pub struct Options {
    pub source: Option<Source>,
    pub params: Vec<(String, String)>,
    pub handlers: Vec<String>,
    pub exit_handler: Option<String>,
    pub output: Option<PathBuf>,
    pub quit: bool,
    /// The arguments of the ControlSocket elements to add.
    pub sockets: Vec<String>,
    pub allow_reconfigure: bool,
    /// Where the virtual clock starts.
    pub simtime: Option<click::Nanos>,
    pub time: bool,
    pub clickpath: Option<OsString>,
    /// What to print in place of running.
    pub notice: Option<&'static str>,
}

impl Options {
    pub fn parse(arguments: &[OsString]) -> Result<Self, lexopt::Error> {
        let mut options = Self::default();
        let mut parser = lexopt::Parser::from_args(arguments);
        while let Some(argument) = parser.next()? {
            match argument {
                Short('f') | Long("file") => options.read_from(Source::File(parser.value()?.into()))?,
                Short('e') | Long("expression") => options
                    .read_from(Source::Expression(click::text::decode(parser.value()?.as_encoded_bytes())))?,
                Short('h') | Long("handler") => options.handlers.push(parser.value()?.string()?),
                Short('x') | Long("exit-handler") => options.exit_handler = Some(parser.value()?.string()?),
                Short('o') | Long("output") => options.output = Some(parser.value()?.into()),
                Short('q') | Long("quit") => options.quit = true,
                Short('p') | Long("port") => options.add_socket("TCP", parser.value()?),
                Short('u') | Long("unix-socket") => options.add_socket("UNIX", parser.value()?),
                Short('R') | Long("allow-reconfigure") => options.allow_reconfigure = true,
                Long("simtime" | "simulation-time") => {
                    let start = parser.optional_value().map_or(Ok("1000000000".into()), ValueExt::string)?;
                    options.simtime = Some(click::value::duration(&start).ok_or("--simtime takes a time")?);
                }
                Short('t') | Long("time") => options.time = true,
                Short('C') | Long("clickpath") => options.clickpath = Some(parser.value()?),
                Short('w') | Long("no-warnings" | "warnings") => {}
                Short('j') | Long("threads") => _ = parser.value()?.parse::<u32>()?,
                Long("help") => options.notice = Some(USAGE),
                Short('v') | Long("version") => {
                    options.notice = Some(concat!("click (clicknet ", env!("CARGO_PKG_VERSION"), ") 2.1\n"))
                }
                Value(word) => match word.to_str().and_then(definition) {
                    Some(param) => options.params.push(param),
                    None => options.read_from(Source::File(word.into()))?,
                },
                other => return Err(other.unexpected()),
            }
        }
        Ok(options)
    }

    fn read_from(&mut self, source: Source) -> Result<(), &'static str> {
        self.source.replace(source).map_or(Ok(()), |_| Err("the configuration is given twice"))
    }

    fn add_socket(&mut self, kind: &str, address: OsString) {
        self.sockets.push(format!("{kind}, {}", click::text::quote(address.as_encoded_bytes())));
    }
}

fn definition(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name.then(|| (name.into(), value.into()))
}
