//! Expressions as text, with no more parentheses than WGSL's grammar needs.

use std::fmt;

/// When an expression is evaluated. Before run time, one that overflows or is undefined is an error,
/// even in code that never runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Time {
    Constant,
    Override,
    #[default]
    Run,
}

/// How tightly an expression binds, from most to least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    #[default]
    Primary,
    Unary,
    Product,
    Sum,
    Shift,
    Comparison,
    /// A chain of one bitwise or logical operator.
    Chain(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Expr {
    pub text: String,
    pub time: Time,
    rank: Rank,
    /// The same value as one of WGSL's abstract numbers, for a place that gives it its type.
    pub bare: Option<Box<Expr>>,
    /// For a binary operation: its left operand, its operator and its right operand.
    pub parts: Option<Box<(String, &'static str, String)>>,
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Expr {
    /// A name, a call or anything else that needs no parentheses.
    pub fn primary(text: impl Into<String>, time: Time) -> Expr {
        Expr { text: text.into(), time, ..Expr::default() }
    }

    pub fn name(text: impl Into<String>) -> Expr {
        Expr::primary(text, Time::Run)
    }

    pub fn literal(text: impl Into<String>) -> Expr {
        let text = text.into();
        let rank = if text.starts_with('-') { Rank::Unary } else { Rank::Primary };
        Expr { rank, ..Expr::primary(text, Time::Constant) }
    }

    /// A call, or a constructor.
    pub fn call<'a>(callee: &str, arguments: impl IntoIterator<Item = &'a Expr>) -> Expr {
        let (mut time, mut texts) = (Time::Constant, Vec::new());
        for argument in arguments {
            time = time.max(argument.time);
            // `a < b, c > d` would be read as a template.
            texts
                .push(argument.wrapped_if(
                    argument.rank >= Rank::Comparison && argument.text.contains(" < "),
                ));
        }
        Expr::primary(format!("{callee}({})", texts.join(", ")), time)
    }

    /// Fills a formula that is a call or is in parentheses, in which `$0` is the first operand.
    pub fn formula(formula: &str, operands: &[Expr]) -> Expr {
        let filled =
            operands.iter().enumerate().fold(formula.to_owned(), |text, (nth, operand)| {
                text.replace(&format!("${nth}"), &operand.wrapped_if(operand.rank > Rank::Primary))
            });
        Expr::primary(filled, operands.iter().map(|it| it.time).max().unwrap_or(Time::Constant))
    }

    fn wrapped_if(&self, is_needed: bool) -> String {
        if is_needed { format!("({self})") } else { self.text.clone() }
    }

    /// A member, a swizzle or a constant index.
    pub fn then(&self, suffix: impl fmt::Display) -> Expr {
        Expr::primary(format!("{}{suffix}", self.wrapped_if(self.rank > Rank::Primary)), self.time)
    }

    pub fn index(&self, index: &Expr) -> Expr {
        Expr { time: self.time.max(index.time), ..self.then(format_args!("[{index}]")) }
    }

    pub fn unary(&self, operator: &str) -> Expr {
        let text = format!("{operator}{}", self.wrapped_if(self.rank > Rank::Primary));
        Expr { rank: Rank::Unary, ..Expr::primary(text, self.time) }
    }

    pub fn binary(&self, operator: &'static str, right: &Expr) -> Expr {
        use Rank::*;
        let (rank, loosest) = match operator {
            "*" | "/" | "%" => (Product, [Product, Unary]),
            "+" | "-" => (Sum, [Sum, Product]),
            "<<" | ">>" => (Shift, [Unary, Unary]),
            "&" | "|" | "^" => (Chain(operator), [Unary, Unary]),
            "&&" | "||" => (Chain(operator), [Comparison, Comparison]),
            // `a < b >> c` would be read as a template.
            "<" => (Comparison, [Shift, Sum]),
            _ => (Comparison, [Shift, Shift]),
        };
        let left = self.wrapped_if(self.rank > loosest[0] && self.rank != Chain(operator));
        let text = format!("{left} {operator} {}", right.wrapped_if(right.rank > loosest[1]));
        let parts = Some(Box::new((self.text.clone(), operator, right.text.clone())));
        Expr { text, time: self.time.max(right.time), rank, bare: None, parts }
    }

    /// The abstract form if there is one.
    pub fn loose(&self) -> &Expr {
        self.bare.as_deref().unwrap_or(self)
    }
}
