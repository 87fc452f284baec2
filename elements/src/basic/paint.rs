//! Setting and testing a one-byte annotation.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Batch, Context, Effect, Element, Packet, Ports, Reason, Verdict, element};

use crate::support::annotation::Annotation;
use crate::support::copies::{push_copies, push_everywhere};
use crate::support::settings;

const WRONG_PAINT: Reason = Reason(&"wrong_paint");

type Anno = Annotation<1>;

struct Color {
    value: Cell<u8>,
    anno: Cell<Anno>,
}

impl Color {
    fn new(value: u8, anno: Anno) -> Self {
        Self { value: value.into(), anno: anno.into() }
    }

    #[inline]
    fn is_on(&self, packet: &Packet) -> bool {
        self.anno.get().of(packet) == [self.value.get()]
    }

    /// None if it is for another annotation than the paint.
    fn as_paint(&self) -> Option<u8> {
        (self.anno.get() == Anno::PAINT).then(|| self.value.get())
    }
}

element! {
    /// Sets the paint annotation of packets.
    pub static PAINT = "Paint" for Paint {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// From 0 to 255.
            required color: u8;
            /// Another one-byte annotation to use, by name or offset.
            optional anno: Anno = Anno::PAINT;
        },
        new: |_| Ok(Paint(Color::new(color, anno))),
        handlers: {
            /// The COLOR argument.
            cell color: |paint| &paint.0.value;
        },
    }
}

struct Paint(Color);

impl Paint {
    #[inline]
    fn paint(&self, packets: &mut [Packet]) {
        let (anno, color) = (self.0.anno.get(), self.0.value.get());
        packets.iter_mut().for_each(|packet| anno.set(packet, [color]));
    }
}

impl Element for Paint {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        effect.paint = self.0.as_paint()?;
        Some(0)
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.paint(batch);
        cx.push(0, batch);
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        cx.pull(0, limit, batch);
        self.paint(&mut batch[start..]);
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let Self(fresh) = settings::fresh(fresh)?;
        self.0.value.swap(&fresh.value);
        self.0.anno.swap(&fresh.anno);
        Ok(())
    }
}

element! {
    /// Passes packets of one color. The others go to output 1, or are dropped.
    pub static CHECK_PAINT = "CheckPaint" for CheckPaint {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// From 0 to 255.
            required color: u8;
            /// Another one-byte annotation to use, by name or offset.
            optional anno: Anno = Anno::PAINT;
        },
        new: |setup| Ok(CheckPaint { color: Color::new(color, anno), has_rejects: setup.outputs() > 1 }),
        handlers: {
            /// The COLOR argument.
            cell color: |check| &check.color.value;
        },
    }
}

struct CheckPaint {
    color: Color,
    has_rejects: bool,
}

impl Element for CheckPaint {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        Some(usize::from(effect.paint != self.color.as_paint()?))
    }

    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        // A router's transit traffic takes output 1, and a batch stays whole only under `Verdict::To`.
        match self.color.is_on(packet) {
            true => Verdict::PASS,
            false if self.has_rejects => Verdict::To(1),
            false => Verdict::Drop(WRONG_PAINT),
        }
    }
}

element! {
    /// Passes every packet to output 0. Of one that has the given color, it first sends a copy to output 1.
    ///
    /// A router uses it to notice a packet that leaves by the interface that it came in on.
    pub static PAINT_TEE = "PaintTee" for PaintTee {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.between(2, 2).then_push(),
        args: {
            /// From 0 to 255.
            required color: u8;
            /// Another one-byte annotation to use, by name or offset.
            optional anno: Anno = Anno::PAINT;
        },
        new: |_| Ok(PaintTee(Color::new(color, anno))),
        handlers: {
            /// The COLOR argument.
            cell color: |tee| &tee.0.value;
        },
    }
}

struct PaintTee(Color);

impl PaintTee {
    fn copy_matches(&self, cx: &mut Context, packets: &[Packet]) {
        push_copies(cx, 1, packets.iter().filter(|packet| self.0.is_on(packet)));
    }

    #[cold]
    fn push_with_copies(&self, cx: &mut Context, batch: &mut Batch) {
        if !cx.outputs_meet() {
            self.copy_matches(cx, batch);
            return cx.push(0, batch);
        }
        push_around(
            cx,
            batch,
            |packet| self.0.is_on(packet),
            |cx, run| cx.push(0, run),
            |cx, packet| {
                push_copies(cx, 1, [&packet]);
                cx.push_one(0, packet);
            },
        );
    }
}

impl Element for PaintTee {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        (effect.paint != self.0.as_paint()?).then_some(0)
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        if batch.iter().any(|packet| self.0.is_on(packet)) {
            self.push_with_copies(cx, batch);
        } else {
            cx.push(0, batch);
        }
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        cx.pull(0, limit, batch);
        self.copy_matches(cx, &batch[start..]);
    }
}

element! {
    /// Sends each packet to the output that its paint annotation names, and discards it if there is none. A packet
    /// painted 255 goes to every output.
    pub static PAINT_SWITCH = "PaintSwitch" for PaintSwitch {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Another one-byte annotation to use, by name or offset.
            optional anno: Anno = Anno::PAINT;
        },
        new: |_| Ok(PaintSwitch(anno)),
    }
}

struct PaintSwitch(Anno);

impl Element for PaintSwitch {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let is_for_all = |packet: &Packet| self.0.of(packet) == [u8::MAX];
        let switch = |cx: &mut Context, run: &mut Batch| {
            cx.dispatch(run, |_, packet| Verdict::To(self.0.of(packet)[0].into()))
        };
        if batch.iter().any(is_for_all) {
            push_around(cx, batch, is_for_all, switch, push_everywhere);
        } else {
            switch(cx, batch);
        }
    }
}

/// Empties `batch` in order: each packet that `is_copied` picks goes to `push_copied`, and each run of others to
/// `push_run`.
fn push_around(
    cx: &mut Context,
    batch: &mut Batch,
    is_copied: impl Fn(&Packet) -> bool,
    push_run: impl Fn(&mut Context, &mut Batch),
    push_copied: impl Fn(&mut Context, Packet),
) {
    let mut run = cx.pool().batch();
    let mut packets = batch.drain().peekable();
    while packets.peek().is_some() {
        run.extend(core::iter::from_fn(|| packets.next_if(|packet| !is_copied(packet))));
        if !run.is_empty() {
            push_run(cx, &mut run);
        }
        if let Some(packet) = packets.next() {
            push_copied(cx, packet);
        }
    }
    cx.pool().recycle(run);
}
