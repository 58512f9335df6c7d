//! The `Plural-Forms` header: a C expression that maps a number to a form.

use std::sync::LazyLock;

use regex::Regex;

/// Arabic has six.
pub(super) const MAX_FORMS: usize = 16;
/// Also bounds the depth of the recursion.
const MAX_TOKENS: usize = 300;
/// Binary operators, loosest first.
const LEVELS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<", ">", "<=", ">="], &["+", "-"], &["*", "/", "%"]];

static HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"nplurals\s*=\s*([0-9]+)\s*;\s*plural\s*=([^;]+)").expect("a valid pattern")
});
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+|\|\||&&|[=!<>]=|\S").expect("a valid pattern"));

/// What a language's forms are for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plurals {
    pub count: usize,
    /// The form for 1, unless 2 shares it.
    pub singular: Option<usize>,
    /// That form also serves larger numbers, as for 21 in Russian.
    pub singular_recurs: bool,
}

impl Plurals {
    /// What gettext assumes without a rule.
    pub const DEFAULT: Self = Self { count: 2, singular: Some(0), singular_recurs: false };

    /// None if the rule is malformed.
    pub fn parse(header: &str) -> Option<Self> {
        let (_, [count, rule]) = HEADER.captures(header)?.extract();
        let count = count.parse().ok().filter(|count| (1..=MAX_FORMS).contains(count))?;
        let tokens: Vec<_> = TOKEN.find_iter(rule).map(|token| token.as_str()).collect();
        let form = |n| {
            let mut expression = Expression { tokens: &tokens, n };
            expression.conditional().filter(|_| expression.tokens.is_empty())
        };
        let one = if tokens.len() <= MAX_TOKENS { form(1)? } else { return None };
        Some(Self {
            count,
            singular: (form(2)? != one).then_some(one as usize),
            singular_recurs: (3..=201).any(|n| form(n) == Some(one)),
        })
    }
}

/// Evaluates as it parses.
struct Expression<'a> {
    tokens: &'a [&'a str],
    n: u64,
}

impl<'a> Expression<'a> {
    fn accept(&mut self, wanted: &[&str]) -> Option<&'a str> {
        self.tokens.first().filter(|token| wanted.contains(token))?;
        self.tokens.split_off_first().copied()
    }

    fn conditional(&mut self) -> Option<u64> {
        let condition = self.binary(0)?;
        if self.accept(&["?"]).is_none() {
            return Some(condition);
        }
        let then = self.conditional()?;
        self.accept(&[":"])?;
        let otherwise = self.conditional()?;
        Some(if condition != 0 { then } else { otherwise })
    }

    fn binary(&mut self, level: usize) -> Option<u64> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.accept(operators) {
            let right = self.binary(level + 1)?;
            left = match operator {
                "||" => u64::from(left != 0 || right != 0),
                "&&" => u64::from(left != 0 && right != 0),
                "==" => u64::from(left == right),
                "!=" => u64::from(left != right),
                "<" => u64::from(left < right),
                ">" => u64::from(left > right),
                "<=" => u64::from(left <= right),
                ">=" => u64::from(left >= right),
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "*" => left.wrapping_mul(right),
                "/" => left.checked_div(right)?,
                _ => left.checked_rem(right)?,
            };
        }
        Some(left)
    }

    fn operand(&mut self) -> Option<u64> {
        match *self.tokens.split_off_first()? {
            "n" => Some(self.n),
            "!" => Some(u64::from(self.operand()? == 0)),
            "(" => self.conditional().filter(|_| self.accept(&[")"]).is_some()),
            number => number.parse().ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_from_the_gettext_manual_name_their_singular() {
        let singular =
            |rule| Plurals::parse(rule).map(|rule| (rule.singular, rule.singular_recurs));
        assert_eq!(singular("nplurals=2; plural=n != 1;"), Some((Some(0), false)));
        assert_eq!(singular("nplurals=1; plural=0;"), Some((None, true)));
        let russian = "nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : \
                       n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;";
        assert_eq!(singular(russian), Some((Some(0), true)));
        let arabic = "nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : \
                      n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5;";
        assert_eq!(singular(arabic), Some((Some(1), false)));
        assert_eq!(singular("nplurals=2; plural=(n % 0;"), None);
    }
}
