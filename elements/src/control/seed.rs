use alloc::string::{String, ToString};
use core::any::Any;
use core::cell::Cell;

use click::args::{FromArg, Raw};
use click::{Context, Element, Ports, element};

use crate::support::settings;

element! {
    /// Makes the router's random choices depend on SEED alone, and not on the seed of its lab or run. Scripts then
    /// draw the numbers that they do in Click; other elements have streams of their own.
    pub static RANDOM_SEED = "RandomSeed" for RandomSeed {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        traits: [DefinesNames],
        args: {
            /// Without it, nothing changes.
            optional seed: Option<u32> = None;
        },
        new: |setup| {
            seed.into_iter().for_each(|seed| setup.reseed(seed));
            Ok(RandomSeed { seed: seed.into() })
        },
        handlers: {
            /// The last seed that was given.
            read seed: |element, _| element.seed.get().map(|seed| seed.to_string()).unwrap_or_default();
            /// Starts the numbers that Scripts draw again from a seed, or with no value from a random one.
            write seed: |element, cx, Raw(seed)| element.reseed(cx, &seed);
        },
    }
}

struct RandomSeed {
    seed: Cell<Option<u32>>,
}

impl RandomSeed {
    fn reseed(&self, cx: &mut Context, text: &str) -> Result<(), String> {
        let seed =
            if text.is_empty() { cx.shared_random().draw() } else { u32::from_arg(text, &cx.scope())? };
        *cx.shared_random() = click::LibcRandom::new(seed);
        self.seed.set(Some(seed));
        cx.note_argument("SEED", seed);
        Ok(())
    }
}

impl Element for RandomSeed {
    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.seed.swap(&settings::fresh::<Self>(fresh)?.seed);
        Ok(())
    }
}
