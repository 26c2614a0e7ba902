//! Fitting a config's windows to the shape of its samples.

use deepdict_core::{Result, Shape, Sides, Span, Window, check};

/// The axes that a single number spans.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Axes {
    /// Those along which a sample of this shape is longer than one.
    Of(Shape),
    /// Both: before the shape is known, and in a run that version 0.1.0 began.
    Both,
}

/// The keys of one window or pool.
pub(super) struct WindowKeys {
    pub size: Span,
    pub stride: Option<Span>,
    pub padding: Option<Span>,
}

impl Axes {
    /// A layer's window, which by default has stride 1 and keeps an odd window's input size.
    pub(super) fn window(self, keys: WindowKeys) -> Result<Window> {
        let size = self.sliding("window", keys.size)?;
        Ok(self.complete(Window::centred(size), &keys))
    }

    /// A pool, whose regions by default neither overlap nor leave the codes.
    pub(super) fn pool(self, keys: WindowKeys) -> Result<Window> {
        let size = self.sliding("pool", keys.size)?;
        Ok(self.complete(Window { size, stride: size, ..Window::POINT }, &keys))
    }

    fn complete(self, default: Window, keys: &WindowKeys) -> Window {
        let size = default.size;
        let padding = keys.padding.map_or(default.padding, |span| match span {
            Span::Single(zeros) if size.area() > 1 => {
                size.map(|side| zeros * usize::from(side > 1))
            }
            _ => span.into(),
        });
        Window { size, stride: keys.stride.map_or(default.stride, |it| self.sides(it)), padding }
    }

    fn sides(self, span: Span) -> Sides {
        match (self, span) {
            // A flat sample has no axis to prefer, and `sliding` must see what was asked for.
            (Self::Of(shape), Span::Single(length)) if shape.is_series() => {
                shape.sides().map(|side| if side > 1 { length } else { 1 })
            }
            _ => span.into(),
        }
    }

    /// The sides of a window, unless it has nowhere to slide.
    fn sliding(self, key: &'static str, span: Span) -> Result<Sides> {
        let size = self.sides(span);
        let Self::Of(shape) = self else { return Ok(size) };
        if shape.positions() == 1 {
            let features = shape.channels;
            let flat = format_args!(
                "1, as it cannot slide over a flat signal of {features} values; if those are a \
                 series, set input.shape = [1, {features}, 1]"
            );
            check::that(size.area() <= 1, key, span, flat)?;
        } else if shape.is_series() {
            let fits = format_args!("at most {} to slide along a series of {shape}", shape.sides());
            check::that(size.within(shape.sides()), key, span, fits)?;
        }
        Ok(size)
    }
}
