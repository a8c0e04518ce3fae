//! Fills in the format strings of `DebugPrintf`.

use std::iter::Peekable;
use std::str::Chars;

/// Larger widths and precisions are taken as this.
const MAX_WIDTH: usize = 64;

/// How a plain `%f` is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Floats {
    /// With six decimals.
    AsInC,
    /// With the fewest digits that identify the value. The backend turns a panic's `{}` into `%f`.
    AsInRust,
}

/// `%`, and what follows it.
struct Specifier {
    pads_with_zeros: bool,
    width: usize,
    precision: Option<usize>,
    components: usize,
    is_64_bit: bool,
    conversion: char,
}

/// `format` with its `values`, of which a 64-bit one takes two words. A missing value shows as `?`.
pub(crate) fn render(format: &str, values: &[u32], floats: Floats) -> String {
    let (mut text, mut values) = (String::new(), values.iter().copied());
    let mut chars = format.chars().peekable();
    while let Some(char) = chars.next() {
        if char != '%' || chars.next_if_eq(&'%').is_some() {
            text.push(char);
        } else if let Some(specifier) = Specifier::parse(&mut chars) {
            let components = (0..specifier.components).map(|_| {
                let low = u64::from(values.next()?);
                let high = if specifier.is_64_bit {
                    values.next()?
                } else {
                    0
                };
                Some(specifier.pad(specifier.convert(low | u64::from(high) << 32, floats)))
            });
            let components = components.map(|text| text.unwrap_or_else(|| "?".to_owned()));
            text += &components.collect::<Vec<_>>().join(", ");
        }
    }
    text
}

impl Specifier {
    fn parse(chars: &mut Peekable<Chars<'_>>) -> Option<Self> {
        fn number(chars: &mut Peekable<Chars<'_>>) -> usize {
            let digits = std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)?.to_digit(10));
            digits.fold(0, |sum, digit| (sum * 10 + digit as usize).min(MAX_WIDTH))
        }
        let pads_with_zeros = chars.peek() == Some(&'0');
        let width = number(chars);
        let precision = chars.next_if_eq(&'.').map(|_| number(chars));
        let components = chars.next_if_eq(&'v').map_or(1, |_| number(chars).min(4));
        let has_prefix = chars.next_if_eq(&'l').is_some();
        let conversion = chars.next()?;
        Some(Self {
            pads_with_zeros,
            width,
            precision,
            components,
            is_64_bit: has_prefix || (conversion == 'u' && chars.next_if_eq(&'l').is_some()),
            conversion,
        })
    }

    fn convert(&self, bits: u64, floats: Floats) -> String {
        let float = f32::from_bits(bits as u32);
        let precision = self.precision.unwrap_or(6);
        let text = match self.conversion.to_ascii_lowercase() {
            'd' | 'i' if self.is_64_bit => (bits as i64).to_string(),
            'g' if self.is_64_bit => format!("{:?}", f64::from_bits(bits)),
            'd' | 'i' => (bits as i32).to_string(),
            'c' => char::from(bits as u8).to_string(),
            'o' => format!("{bits:o}"),
            'x' => format!("{bits:x}"),
            'f' if floats == Floats::AsInRust => float.to_string(),
            'f' => format!("{float:.precision$}"),
            'e' => format!("{float:.precision$e}"),
            'a' | 'g' => format!("{float:?}"),
            _ => bits.to_string(),
        };
        if self.conversion.is_ascii_uppercase() {
            text.to_uppercase()
        } else {
            text
        }
    }

    fn pad(&self, text: String) -> String {
        let width = self.width;
        match (self.pads_with_zeros, text.strip_prefix('-')) {
            (false, _) => format!("{text:>width$}"),
            (true, None) => format!("{text:0>width$}"),
            (true, Some(digits)) => format!("-{digits:0>0$}", width.saturating_sub(1)),
        }
    }
}
