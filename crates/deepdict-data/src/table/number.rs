//! Numbers as spreadsheets write them, with either decimal mark.

/// How a table writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marks {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
    /// `1.234` is a fraction, and nothing tells what `1,234` is.
    PointAssumed,
    /// Nothing tells what `1.234` or `1,234` is.
    Unknown,
}

impl Marks {
    /// The marks that a cell proves, if it can be read in one way only.
    pub fn proved_by(cell: &str) -> Option<Self> {
        if !cell.contains(['.', ',']) {
            return None;
        }
        match (Self::Point.parse(cell), Self::Comma.parse(cell)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    pub fn parse(self, cell: &str) -> Option<f64> {
        match self {
            Self::Point => cell.parse().ok().or_else(|| parse_grouped(cell, '.', ',')),
            Self::Comma if cell.contains('.') => parse_grouped(cell, ',', '.'),
            Self::Comma => cell.parse().ok().or_else(|| parse_grouped(cell, ',', '.')),
            Self::PointAssumed if !cell.contains(',') => Self::Point.parse(cell),
            Self::Unknown if !cell.contains(['.', ',']) => Self::Point.parse(cell),
            _ => None,
        }
    }
}

/// Whether a cell is a number with either mark.
pub fn is_number(cell: &str) -> bool {
    Marks::Point.parse(cell).or_else(|| Marks::Comma.parse(cell)).is_some()
}

fn parse_grouped(cell: &str, decimal: char, thousands: char) -> Option<f64> {
    let cell = cell.replace('−', "-");
    let digits = cell.strip_prefix(['-', '+']).unwrap_or(&cell);
    let sign = &cell[..cell.len() - digits.len()];
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((digits, ""));
    let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first = groups.next()?;
    let rest: Vec<&str> = groups.collect();
    let is_group = |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
    let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if !(rest.is_empty() || leads && rest.iter().all(is_group)) {
        return None;
    }
    let point = if digits.contains(decimal) { "." } else { "" };
    format!("{sign}{first}{}{point}{fraction}", rest.concat()).parse().ok()
}
